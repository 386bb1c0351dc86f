"""OpenDocument text and presentations. Notes, comments and frames follow the paragraph or table that holds them."""

from collections.abc import Iterator
from dataclasses import replace

from h2o_pipeline.documents.readers.office.equations import equation
from h2o_pipeline.documents.readers.office.odf_objects import add_chart, control_text, field_text
from h2o_pipeline.documents.readers.office.odf_styles import Looks, Numbering, Styles
from h2o_pipeline.documents.readers.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.readers.office.symbols import BLANK, GAP, in_font, line
from h2o_pipeline.documents.readers.package import (
    Element,
    Package,
    attribute,
    find,
    name_of,
    number,
    open_package,
    resolve,
)
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, office_password
from h2o_pipeline.documents.typography import Run

_LEFT_OUT = {"tracked-changes", "note-citation", "creator", "date", "ruby-text", "binary-data", "forms", "title"}
_LEFT_OUT |= {"desc", "number", "creator-initials", "sender-initials", "date-string"}
_SHAPES = {"frame", "custom-shape", "g", "rect", "ellipse", "circle", "caption", "line", "polygon", "path", "connector"}
_FURNITURE = {"page-number", "date-time", "header", "footer"}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_MOST_REPEATS = 1000
_DEEPEST = 10
_MANIFEST = "META-INF/manifest.xml"


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    with open_package(source) as package:
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise office_password(source.name)
        content = package.xml("content.xml")
        document = _Document(outline, package, content)
        slides = content.findall("{*}body/{*}presentation/{*}page")
        source.check_pages(len(slides), "slides")
        for index, slide in enumerate(slides, 1):
            outline.turn_to(slide=index)
            document.add_blocks(slide)
        for text in content.iterfind("{*}body/{*}text"):
            document.add_blocks(text)
            document.add_margins()
    return outline.reading(len(slides) or None)


class _Document:
    def __init__(self, outline: OfficeOutline, package: Package, content: Element) -> None:
        self._outline, self._package = outline, package
        self._shared = [package.xml("styles.xml")] if "styles.xml" in package else []
        self._styles = Styles([*self._shared, content])
        self._controls = {attribute(each, "id"): each for form in content.iter("{*}form") for each in form}
        self._lists: dict[str, list[int]] = {}  # the counts, by a list's id and by its style's name
        self._headings: list[int] = []
        self._asides: list[Element] = []

    def add_blocks(self, container: Element) -> None:
        outer, self._asides = self._asides, []
        for element, marker in self._blocks(container, Numbering()):
            if name_of(element) == "table":
                self._outline.merged_table([list(self._spans(row)) for row in _rows(element)])
            elif name_of(element) not in ("p", "h"):
                self._asides.append(element)
            elif (text := self._text(element)) and (level := self._heading_level(element)) is not None:
                self._outline.heading(marker + text, level)
            else:
                self._outline.paragraph(text and marker + text)
            while self._asides:
                self._add_aside(self._asides.pop(0))
        self._asides = outer

    def add_margins(self) -> None:
        """Headers and footers, whose automatic styles are not those of the content."""
        self._styles = Styles(self._shared)
        margins = (margin for root in self._shared for page in root.iter("{*}master-page") for margin in page)
        for text in dict.fromkeys(map(self._flat_text, margins)):
            self._outline.paragraph("" if text.isdecimal() else text)

    def _add_aside(self, aside: Element) -> None:
        match name := name_of(aside):
            case "note" | "annotation" | "notes":
                kind = attribute(aside, "note-class") or {"note": "footnote", "annotation": "comment"}.get(name, name)
                text, author = self._flat_text(aside), aside.findtext("{*}creator")
                self._outline.paragraph(text and f"{kind.capitalize()}{f' by {author}' if author else ''}: {text}")
            case "control":
                self._outline.paragraph(self._control(aside))
            case "object" | "object-ole":
                content = self._object(aside)
                if content is not None and name_of(content) == "math":
                    self._outline.paragraph(equation(content))
                elif content is None or content.find(".//{*}chart") is None:
                    self._outline.leave_unread("object")
                elif not add_chart(self._outline, content):
                    self._outline.leave_unread("chart")
            case "image":
                # After a table, an object or another picture, it is their stand-in.
                if aside.getprevious() is None and (part := resolve("", attribute(aside, "href"))) in self._package:
                    self._outline.picture(self._package.read(part))
                self.add_blocks(aside)
            case _:
                self.add_blocks(aside)

    def _blocks(self, container: Element, within: Numbering) -> Iterator[tuple[Element, str]]:
        """Paragraphs with their numbers, tables and asides."""
        for element in container:
            name = name_of(element)
            if name == "list":
                yield from self._items(element, within)
            elif name == "h" and not within.depth and attribute(element, "is-list-header") != "true":
                yield element, self._heading_number(element)
            elif name in ("p", "h", "table", "annotation", "notes", "control", "object", "object-ole", "image"):
                yield element, ""
            elif name not in _LEFT_OUT and attribute(element, "class") not in _FURNITURE:
                yield from self._blocks(element, within)

    def _items(self, items: Element, within: Numbering) -> Iterator[tuple[Element, str]]:
        name = attribute(items, "style-name")
        style = self._styles.named("list-style", name) if name else within.style
        counts = within.counts
        if not within.depth:
            earlier = attribute(items, "continue-list") or name * (attribute(items, "continue-numbering") == "true")
            counts = self._lists.get(earlier, []) if earlier else []
            self._lists[name] = self._lists[attribute(items, "id")] = counts
            if style is None and self._styles.outline is not None and name == attribute(self._styles.outline, "name"):
                style, counts = self._styles.outline, self._headings
        here = Numbering(style, counts, min(within.depth + 1, _DEEPEST))
        for item in items:
            override = self._styles.named("list-style", attribute(item, "style-override"))
            own = here if override is None else replace(here, style=override)
            first = next(item.iterchildren("{*}p", "{*}h", "{*}list"), None)
            marker = ""
            if name_of(item) == "list-item" and first is not None and name_of(first) != "list":
                start = number(item, "start-value") if attribute(item, "start-value") else None
                marker = self._styles.marker(own.style, counts, own.depth, start)
            for element, inner in self._blocks(item, own):
                yield element, marker if element is first else inner

    def _heading_number(self, heading: Element) -> str:
        styles = self._styles.chain("paragraph", attribute(heading, "style-name"))
        lists = [text for style in styles for key, text in style.attrib.items() if key.endswith("}list-style-name")]
        if self._styles.outline is None or lists[:1] == [""]:
            return ""
        start = number(heading, "start-value") if attribute(heading, "restart-numbering") == "true" else None
        depth = min(max(number(heading, "outline-level"), 1), _DEEPEST)
        return self._styles.marker(self._styles.outline, self._headings, depth, start).removeprefix("- ")

    def _heading_level(self, paragraph: Element) -> int | None:
        if name_of(paragraph) == "h":
            return number(paragraph, "outline-level")
        if any(attribute(frame, "class") == "title" for frame in paragraph.iterancestors("{*}frame")):
            return 1
        name = attribute(paragraph, "style-name")
        names = [name, *(attribute(style, "name") for style in self._styles.chain("paragraph", name))]
        return 0 if "Title" in names else None

    def _spans(self, row: Element) -> Iterator[Span]:
        covered = 0
        for cell in row:
            is_covered, columns = name_of(cell) == "covered-table-cell", number(cell, "number-columns-spanned")
            text = "" if is_covered else self._flat_text(cell)
            for _ in range(min(number(cell, "number-columns-repeated"), _MOST_REPEATS)):
                if is_covered and covered:
                    covered -= 1
                else:
                    yield Span(text, columns, is_continued=is_covered)
                    covered = columns - 1

    def _flat_text(self, container: Element) -> str:
        texts = []
        for element, marker in self._blocks(container, Numbering()):
            if name_of(element) in ("p", "h"):
                text = self._text(element)
                texts.append(marker + text if text or marker != "- " else "")
            elif name_of(element) == "table":
                texts.append(self._flat_text(element))
            else:
                self._asides.append(element)
        return " ".join(" ".join(texts).split())

    def _text(self, paragraph: Element) -> str:
        return line(self._runs(paragraph, Looks()), self._outline.struck)

    def _runs(self, element: Element, outer: Looks) -> Iterator[Run]:
        looks = self._styles.looks(element, outer)
        yield self._run(element.text or "", looks)
        for child in element:
            if (instead := self._instead(child)) is not None:
                yield from (GAP, self._run(instead, replace(looks, font="", shift="plain")), GAP)
            elif (name := name_of(child)) in _CHARACTERS:
                yield self._run(_CHARACTERS[name] * min(number(child, "c"), _MOST_REPEATS), looks)
            elif name in ("note", "annotation", *_SHAPES):
                self._asides.append(child)
                yield GAP
            elif name not in _LEFT_OUT or (name in ("date", "title", "creator") and ":text:" in child.tag):
                yield from self._runs(child, looks)
            yield self._run(child.tail or "", looks)

    def _run(self, text: str, looks: Looks) -> Run:
        if looks.is_hidden and text.strip():
            self._outline.leave_unread("hidden")
            return GAP
        return Run(in_font(text, looks.font), "struck" if looks.is_struck else looks.shift)

    def _instead(self, element: Element) -> str | None:
        """What a control or an equation shows in its line."""
        name = name_of(element)
        if name == "placeholder" or attribute(element, "showing-place-holder") == "true":
            return BLANK.text
        if name in ("control", "fieldmark"):
            return self._control(element) if name == "control" else field_text(element)
        content = self._object(find(element, "object")) if name == "frame" else None
        return equation(content) if content is not None and name_of(content) == "math" else None

    def _control(self, shape: Element) -> str:
        control = self._controls.get(attribute(shape, "control"))
        return "" if control is None else control_text(control)

    def _object(self, link: Element | None) -> Element | None:
        if link is None or not (folder := attribute(link, "href")):
            return find(link, "math")
        part = resolve("", f"{folder}/content.xml")
        return self._package.xml(part) if part in self._package else None


def _rows(table: Element) -> list[Element]:
    return [row for row in table.iter("{*}table-row") if next(row.iterancestors("{*}table")) is table]
