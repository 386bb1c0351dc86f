"""Word documents, with tracked changes as if accepted. Text boxes, notes and comments follow their paragraph."""

import re
from collections import Counter
from collections.abc import Iterator

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, Package, attribute, name_of, number, open_package
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

# A fallback repeats its neighbour for older programs, and "rt" is the reading above a Japanese word.
_LEFT_OUT = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_KINDS = ("footnote", "endnote", "comment")
_BODY_LEVEL = 9  # the outline level that means "no heading"
_WIDEST_TABLE = 63  # Word's own limit


def read(source: Source) -> Reading:
    with open_package(source) as package:
        main = package.main_part()
        document = _Document(package, main)
        document.add_blocks(package.xml(main))
        document.add_unanchored_notes()
        margins = [*package.related_xml(main, "header"), *package.related_xml(main, "footer")]
        for text in dict.fromkeys(map(document.flat_text, margins)):
            if not text.isdecimal():
                document.outline.paragraph(text)
        for diagram in package.related_xml(main, "diagramData"):
            document.outline.paragraph("\n".join(text.text or "" for text in diagram.iter("{*}t")))
    return document.outline.reading()


def _find_all(element: Element, *names: str) -> Iterator[Element]:
    """The outermost descendants with these names, through content controls and other wrappers."""
    for child in element:
        if (name := name_of(child)) in names:
            yield child
        elif name not in _LEFT_OUT:
            yield from _find_all(child, *names)


def _value(element: Element | None, path: str) -> str:
    found = None if element is None else element.find("/".join("{*}" + step for step in path.split("/")))
    return attribute(found, "val")


class _Document:
    def __init__(self, package: Package, main: str) -> None:
        def parts(kind: str, name: str) -> list[Element]:
            return [found for part in package.related_xml(main, kind) for found in part.iterchildren("{*}" + name)]

        self.outline = Outline()
        self._styles = {attribute(style, "styleId"): style for style in parts("styles", "style")}
        self._notes = {(kind, attribute(note, "id")): note for kind in _NOTE_KINDS for note in parts(kind + "s", kind)}
        schemes = {attribute(scheme, "abstractNumId"): scheme for scheme in parts("numbering", "abstractNum")}
        self._lists = {
            attribute(entry, "numId"): scheme.findall("{*}lvl")
            for entry in parts("numbering", "num")
            if (scheme := schemes.get(_value(entry, "abstractNumId"))) is not None
        }
        self._counts: dict[str, Counter[int]] = {key: Counter() for key in self._lists}
        self._asides: list[Element | str] = []  # met inside the current paragraph or table

    def add_blocks(self, container: Element) -> None:
        for element in _find_all(container, "p", "tbl"):
            if name_of(element) == "tbl":
                self._add_table(element)
            elif text := self._text(element).strip():
                level = self._heading_level(element)
                if level is None:
                    self.outline.paragraph(self._list_marker(element) + text)
                else:
                    self.outline.heading(self._list_marker(element) + text, level)
            asides, self._asides = self._asides, []
            for aside in asides:
                if isinstance(aside, str):
                    self.outline.paragraph(aside)
                else:
                    self.add_blocks(aside)

    def add_unanchored_notes(self) -> None:
        """Replies to comments need no anchor."""
        for kind, key in list(self._notes):
            if kind == "comment":
                self.outline.paragraph(self._take_note(kind, key))

    def flat_text(self, container: Element) -> str:
        waiting = len(self._asides)
        texts = [self._text(paragraph) for paragraph in _find_all(container, "p")]
        boxes = [aside for aside in self._asides[waiting:] if not isinstance(aside, str)]
        self._asides[waiting:] = [aside for aside in self._asides[waiting:] if isinstance(aside, str)]
        return " ".join(" ".join([*texts, *map(self.flat_text, boxes)]).split())

    def _text(self, element: Element) -> str:
        pieces = []
        for child in element:
            name = name_of(child)
            if name == "t":
                pieces.append(child.text or "")
            elif name in _CHARACTERS:
                pieces.append(_CHARACTERS[name])
            elif name == "txbxContent":
                self._asides.append(child)
            elif (kind := name.removesuffix("Reference")) in _NOTE_KINDS:
                note = self._take_note(kind, attribute(child, "id"))
                self._asides.append(note)
            elif name not in _LEFT_OUT:
                pieces.append(self._text(child))
        return "".join(pieces)

    def _take_note(self, kind: str, key: str) -> str:
        note = self._notes.pop((kind, key), None)
        if note is None or not (text := self.flat_text(note)):
            return ""
        author = attribute(note, "author")
        return f"{kind.capitalize()}{f' by {author}' if author else ''}: {text}"

    def _add_table(self, table: Element) -> None:
        rows = [row for row in _find_all(table, "tr") if row.find("{*}trPr/{*}del") is None]
        if all(len(list(_find_all(row, "tc"))) == 1 for row in rows):  # a frame around ordinary text
            for row in rows:
                self.add_blocks(row)
            return
        grid: list[list[str]] = []
        for row in rows:
            cells = [""] * min(number(row.find("{*}trPr/{*}gridBefore"), "val", 0), _WIDEST_TABLE)
            for cell in _find_all(row, "tc"):
                text, merge = self.flat_text(cell), cell.find("{*}tcPr/{*}vMerge")
                if not text and merge is not None and attribute(merge, "val") != "restart" and grid:
                    text = "".join(grid[-1][len(cells) : len(cells) + 1])
                cells += [text] + [""] * (min(number(cell.find("{*}tcPr/{*}gridSpan"), "val"), _WIDEST_TABLE) - 1)
            grid.append(cells)
        self.outline.grid(grid, has_header=True if rows[0].find("{*}trPr/{*}tblHeader") is not None else None)

    def _with_styles(self, paragraph: Element) -> list[Element]:
        """The paragraph, its style, and the styles that this is based on."""
        chain = [paragraph]
        key = _value(paragraph, "pPr/pStyle")
        while (style := self._styles.get(key)) is not None and style not in chain:
            chain.append(style)
            key = _value(style, "basedOn")
        return chain

    def _heading_level(self, paragraph: Element) -> int | None:
        for holder in self._with_styles(paragraph):
            if named := re.fullmatch(r"title|heading (\d)", _value(holder, "name").lower()):
                return int(named[1] or 0)
            if (level := _value(holder, "pPr/outlineLvl")).isdecimal():
                return int(level) + 1 if int(level) < _BODY_LEVEL else None
        return None

    def _list_marker(self, paragraph: Element) -> str:
        """Word stores no numbers, but people ask about "clause 4.2"."""
        holder = next((each for each in self._with_styles(paragraph) if _value(each, "pPr/numPr/numId")), None)
        key, written_depth = _value(holder, "pPr/numPr/numId"), _value(holder, "pPr/numPr/ilvl")
        levels, depth = self._lists.get(key, []), int(written_depth) if written_depth.isdecimal() else 0
        if depth >= len(levels) or _value(levels[depth], "numFmt") == "none":
            return ""
        if _value(levels[depth], "numFmt") == "bullet":
            return "- "
        counts = self._counts[key]
        counts[depth] += 1
        for deeper in range(depth + 1, len(levels)):
            counts[deeper] = 0

        def numeral(placeholder: re.Match[str]) -> str:
            index = min(int(placeholder[1]) - 1, depth)
            value = number(levels[index].find("{*}start"), "val") + max(counts[index], 1) - 1
            return _numeral(value, _value(levels[index], "numFmt"))

        return (re.sub(r"%([1-9])", numeral, _value(levels[depth], "lvlText")) + " ").lstrip()


def _numeral(value: int, style: str) -> str:
    if style.endswith("Letter") and 0 < value < 100:
        text = chr(ord("a") + (value - 1) % 26) * ((value + 25) // 26)
    elif style.endswith("Roman") and 0 < value < 40:
        text = "x" * (value // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[value % 10]
    else:
        return str(value)
    return text.upper() if style.startswith("upper") else text
