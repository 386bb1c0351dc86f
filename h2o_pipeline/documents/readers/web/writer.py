"""Adds a page to an outline: its paragraphs, headings, lists, tables, and the text of its own pictures."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.web.fields import field_text, put_boxes_first
from h2o_pipeline.documents.readers.web.folds import unfold
from h2o_pipeline.documents.readers.web.grid import add_table, holds_data
from h2o_pipeline.documents.readers.web.lists import list_markers
from h2o_pipeline.documents.readers.web.looks import look_of, note_mark
from h2o_pipeline.documents.readers.web.mathml import formula
from h2o_pipeline.documents.readers.web.tree import HEADINGS, Element, Page, Parts, load, no_parts, parse_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.typography import Look, Run, shifted, written

_BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "nav", "blockquote", "address", "form"),
    *("figure", "figcaption", "ul", "ol", "li", "dl", "dt", "dd", "hr", "details", "summary", "center", "fieldset"),
    *("table", "caption", "tr", "td", "th", "pre", "legend", "hgroup", *HEADINGS),
}
_SET_APART = {"button", "label", "textarea", "text", "img", "svg"}  # `text` is a line of a drawing
_BLOCK_DISPLAYS = {"block", "flex", "grid", "list-item", "table", "table-row", "table-cell"}
_LONGEST_HEADING = 500  # a longer one was never closed
_SHORTEST_DESCRIPTION = 21  # shorter ones name icons

_Step = tuple[Element, Look] | Callable[[], None]


def add_html(outline: Outline, source: Source, text: str, parts: Parts = no_parts) -> None:
    """All that the text shows, as for a chapter or a message, which has no furniture."""
    page = parse_html(text, parts)
    unfold(page.root)
    add_page(outline, source, page)


def add_page(outline: Outline, source: Source, page: Page) -> None:
    put_boxes_first(page.root)
    writer = _Writer(outline, source, page)
    writer.write(page.root)
    writer.end_paragraph()


class _Writer:
    def __init__(self, outline: Outline, source: Source, page: Page) -> None:
        self._outline, self._source, self._parts = outline, source, page.parts
        self._markers = list_markers(page.root)
        self._marker = ""  # of the list item whose first text is still to come
        self._runs: list[Run] = []
        self._setting: tuple[str, ...] = ()  # of the last run
        self._pictures: list[str] = []  # their text follows the block that they stand in
        self._whole: Element | None = None  # the heading, cell or listing that is being gathered as one text

    def write(self, root: Element, look: Look = "plain") -> None:
        left: list[_Step] = [(root, look)]
        while left:
            step = left.pop()
            if callable(step):
                step()
            else:
                left += reversed(self._enter(*step))

    def end_paragraph(self) -> None:
        if self._whole:
            self._runs.append(Run("\n"))
            return
        if self._runs:
            self._outline.paragraphs("\n".join(" ".join(line.split()) for line in self._take().split("\n")).strip())
        pictures, self._pictures = self._pictures, []
        for address in pictures:
            if (data := load(address, self._parts)) and b"<svg" not in data[:1000]:
                from h2o_pipeline.documents.readers.image import add_picture

                add_picture(self._outline, self._source, data)

    def _enter(self, element: Element, around: Look) -> list[_Step]:
        """Returns what is left to do for it."""
        tag, own = element.tag, look_of(element)
        look = around if own == "plain" or around == "struck" else own
        if (text := self._stand_in(element)) is not None:
            self._add(text, "struck" if look == "struck" else "plain")
            return []
        if tag == "math":
            gap = " " * (element.get("display") == "block")
            self._add_text(gap + formula(element).strip() + gap, look, element)
            return []
        if {around, own} <= {"raised", "lowered"}:  # a power of a power
            self._add(shifted(element.text, own), around)
            return []
        edge: list[_Step] = []
        if tag in _BLOCKS:
            edge = [self.end_paragraph]
        elif (
            element.style.get("display") in _BLOCK_DISPLAYS
            or tag in _SET_APART
            or element.style.get("float") == "right"
        ):
            edge = [partial(self._add, " ", "plain")]
        steps: list[_Step] = [
            (child, look) if isinstance(child, Element) else partial(self._add_text, child, look, element)
            for child in element.children
        ]
        if element.style.get("display", "").endswith(("flex", "grid")):  # each child is a box of its own
            steps = [each for step in steps for each in (step, partial(self._add, " ", "plain"))]
        if tag in ("img", "image") and look != "struck":
            self._pictures.append(element.get("src") or element.get("href") or element.get("xlink:href"))
            if len(description := element.get("alt")) >= _SHORTEST_DESCRIPTION:
                steps = [partial(self._add, description, look)]
        elif element in self._markers:
            steps = [partial(self._mark, self._markers[element]), *steps, partial(self._mark, "")]
        elif not self._whole and tag == "table" and holds_data(element):
            steps = [partial(add_table, self._outline, element, partial(self._cell_text, look))]
        elif not self._whole and (tag == "pre" or (tag in HEADINGS and element.length < _LONGEST_HEADING)):
            steps = [partial(self._gather, element), *steps, partial(self._end_whole, element)]
        return [*edge, *steps, *edge]

    def _stand_in(self, element: Element) -> str | None:
        if element.tag == "br":
            return "\n"
        return note_mark(element) or field_text(element)

    def _add_text(self, text: str, look: Look, parent: Element) -> None:
        # Digits that meet in different type are two numbers, as in an old price and a new one, or pounds and pence.
        setting = (
            parent.get("class"),
            parent.style.get("font-size", ""),
            parent.tag * (parent.tag in ("a", "small", "math")),
        )
        last = self._runs[-1] if self._runs else Run("")
        if setting != self._setting and last.look == look and last.text[-1:].isdecimal() and text[:1].isdecimal():
            text = " " + text
        self._setting = setting
        keeps_lines = (self._whole and self._whole.tag == "pre") or parent.tag == "textarea"
        keeps_lines = keeps_lines or parent.style.get("white-space", "").startswith("pre")
        self._add(text if keeps_lines else text.replace("\n", " "), look)

    def _add(self, text: str, look: Look) -> None:
        if self._marker and look != "struck" and text.strip():
            self._runs.append(Run(self._marker))
            self._marker = ""
        if text:
            self._runs.append(Run(text, look))

    def _mark(self, marker: str) -> None:
        self._marker = self._marker.removesuffix("- ") + marker if marker else ""

    def _gather(self, element: Element) -> None:
        self._whole = element

    def _end_whole(self, element: Element) -> None:
        if element.tag == "pre":
            self._outline.paragraph(self._take())
        else:
            self._outline.heading(self._take().strip("¶\u200b \n"), int(element.tag[1]))

    def _cell_text(self, look: Look, cell: Element) -> str:
        is_struck = any(look_of(each) == "struck" for each in islice(cell.ancestors(), 2))
        self._gather(cell)
        self.write(cell, "struck" if is_struck else look)
        return " ".join(self._take().split())

    def _take(self) -> str:
        runs, self._runs, self._whole = self._runs, [], None
        return written(runs, self._outline.struck)
