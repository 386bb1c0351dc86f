"""WordprocessingML as Word shows it, with tracked changes as if accepted.

Text boxes, pictures, notes and comments follow their paragraph or table.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from h2o_pipeline.documents.readers.office.drawingml import LINKS
from h2o_pipeline.documents.readers.office.equations import equation
from h2o_pipeline.documents.readers.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.readers.office.symbols import GAP, in_font, line
from h2o_pipeline.documents.readers.office.word_fields import UNSAVED_NUMBER, content_control, drawn_by, form_field
from h2o_pipeline.documents.readers.office.word_lists import Lists
from h2o_pipeline.documents.readers.package import Element, attribute, find, is_on, name_of, number, value
from h2o_pipeline.documents.typography import Look, Run

NOTE_KINDS = ("footnote", "endnote", "comment")
# A fallback repeats its neighbour for older programs, and "rt" is the reading above a Japanese word.
_LEFT_OUT = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt", "background"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SHIFTS: dict[str, Look] = {"superscript": "raised", "subscript": "lowered"}
_UNCOUNTED = ("rPr/del", "rPr/moveFrom", "rPr/vanish", "sectPr")  # an empty paragraph with one of these is not shown
_BODY_LEVEL = 9  # the outline level that means "no heading"
_LEAST_SHIFT = 4  # half-points: less only lines text up with its neighbours
_LONGEST_SHIFTED = 12  # characters

Properties = dict[str, Element]


@dataclass
class WordParts:
    body: Element
    add_linked: Callable[[Element], None]  # a picture, chart or diagram
    styles: dict[str, Element] = field(default_factory=dict)
    numbering: list[Element] = field(default_factory=list)
    notes: dict[tuple[str, str], Element] = field(default_factory=dict)  # by kind and id
    margins: list[Element] = field(default_factory=list)  # headers and footers
    prompts: dict[str, str] = field(default_factory=dict)


def add_document(outline: OfficeOutline, parts: WordParts) -> None:
    document = _Document(outline, parts)
    document.add_blocks(parts.body)
    for kind, key in list(parts.notes):
        if kind == "comment":  # replies need no anchor
            document.add_note(kind, key)
    for text in dict.fromkeys(document.flat_text(margin, f"margin {at}") for at, margin in enumerate(parts.margins)):
        if not text.isdecimal():
            outline.paragraph(text)


def _find_all(element: Element, *names: str) -> Iterator[Element]:
    """The outermost descendants with these names, through content controls and other wrappers."""
    for child in element:
        if (name := name_of(child)) in names:
            yield child
        elif name not in _LEFT_OUT:
            yield from _find_all(child, *names)


class _Document:
    def __init__(self, outline: OfficeOutline, parts: WordParts) -> None:
        self._outline, self._parts = outline, parts
        self._lists = Lists(parts.numbering, parts.styles)
        self._chains: dict[str, list[Element]] = {}
        self._asides: list[Element] = []  # met inside the current paragraph or table
        self._instruction = ""  # of the field that is open

    def add_blocks(self, container: Element, story: str = "body") -> None:
        for element in _find_all(container, "p", "tbl", "altChunk"):
            with self._own_asides() as asides:
                if name_of(element) == "altChunk":
                    self._outline.leave_unread("insert")
                elif name_of(element) == "tbl":
                    self._add_table(element, story)
                elif (level := self._heading_level(element)) is not None:
                    self._outline.heading(self._line(element, story, is_alone=True), level)
                else:
                    self._outline.paragraph(self._line(element, story, is_alone=True))
            self._add_asides(asides)

    def add_note(self, kind: str, key: str) -> None:
        if (note := self._parts.notes.pop((kind, key), None)) is None:
            return
        with self._own_asides() as asides:
            text, author = self.flat_text(note, kind), attribute(note, "author")
        self._outline.paragraph(text and f"{kind.capitalize()}{f' by {author}' if author else ''}: {text}")
        self._add_asides(asides)

    def flat_text(self, container: Element, story: str) -> str:
        with self._own_asides() as asides:
            texts = [self._line(paragraph, story) for paragraph in _find_all(container, "p")]
        self._asides += [aside for aside in asides if name_of(aside) != "txbxContent"]
        texts += [self.flat_text(aside, "boxes") for aside in asides if name_of(aside) == "txbxContent"]
        return " ".join(" ".join(texts).split())

    @contextmanager
    def _own_asides(self) -> Iterator[list[Element]]:
        outer, self._asides = self._asides, []
        yield self._asides
        self._asides = outer

    def _add_asides(self, asides: Sequence[Element]) -> None:
        for aside in asides:
            if (name := name_of(aside)) == "txbxContent":
                self.add_blocks(aside, "boxes")
            elif name in LINKS:
                self._parts.add_linked(aside)
            else:
                self.add_note(name.removesuffix("Reference"), attribute(aside, "id"))

    def _add_table(self, table: Element, story: str) -> None:
        rows = [row for row in _find_all(table, "tr") if find(row, "trPr/del") is None]
        if all(len(list(_find_all(row, "tc"))) == 1 for row in rows):  # a frame around ordinary text
            for row in rows:
                self.add_blocks(row, story)
        else:
            has_header = is_on(find(rows[0], "trPr/tblHeader")) or None
            self._outline.merged_table([self._spans(row, story) for row in rows], has_header)

    def _spans(self, row: Element, story: str) -> list[Span]:
        spans = [Span("", skipped)] if (skipped := number(find(row, "trPr/gridBefore"), "val", 0)) else []
        for cell in _find_all(row, "tc"):
            columns = number(find(cell, "tcPr/gridSpan"), "val")
            text = self.flat_text(cell, story)
            if _continues(find(cell, "tcPr/hMerge")) and spans and not text:
                spans[-1] = Span(spans[-1].text, spans[-1].columns + columns, spans[-1].is_continued)
            else:
                spans.append(Span(text, columns, _continues(find(cell, "tcPr/vMerge"))))
        return spans

    def _line(self, paragraph: Element, story: str, is_alone: bool = False) -> str:
        """An empty paragraph uses up a number, which is all that there is in a table's column of numbers."""
        chain = [paragraph, *self._styles(value(paragraph, "pPr/pStyle"))]
        runs = list(self._runs(paragraph, _properties(chain[1:])))
        for control in paragraph.iterancestors("{*}sdt"):
            if (instead := content_control(control, self._parts.prompts)) and len(control.findall(".//{*}p")) == 1:
                runs = [instead]
        text = line(runs, self._outline.struck)
        if not text and any(is_on(find(paragraph, f"pPr/{mark}")) for mark in _UNCOUNTED):
            return ""
        marker = self._lists.marker(chain, story) or value(paragraph, "pPr/listText")
        is_unnumbered = is_alone or marker == "- " or any(run.look == "struck" for run in runs)
        return "" if is_unnumbered and not text else marker + text

    def _runs(self, element: Element, looks: Properties) -> Iterator[Run]:
        for child in element:
            name = name_of(child)
            if name == "r":
                yield from self._run(child, looks)
            elif name in ("oMath", "oMathPara"):
                yield from (GAP, Run(equation(child)), GAP)
            elif name == "sdt" and (instead := content_control(child, self._parts.prompts)):
                yield instead
            elif name == "fldSimple" and not len(child):
                yield Run(self._without_result(attribute(child, "instr")))
            elif name == "txbxContent" or name in LINKS:
                self._asides.append(child)
            elif name == "symEx":  # an emoji
                yield Run(chr(int(attribute(child, "char"), 16)))
            elif name == "object":
                self._outline.leave_unread("object" if find(child, "control") is None else "control")
                yield GAP
            elif name not in _LEFT_OUT:
                yield from self._runs(child, looks)

    def _run(self, run: Element, inherited: Properties) -> Iterator[Run]:
        looks = inherited
        if (own := find(run, "rPr")) is not None:
            looks = inherited | _properties([run, *self._styles(value(own, "rStyle"))])
        if is_on(looks.get("vanish")) and "specVanish" not in looks and (run.findtext("{*}t") or "").strip():
            self._outline.leave_unread("hidden")
            yield GAP
            return
        for child in run:
            if name_of(child).removesuffix("Reference") in NOTE_KINDS:
                self._asides.append(child)
                yield GAP
                if attribute(child, "customMarkFollows") in ("1", "true", "on"):
                    break
            elif text := self._text(child, looks):
                yield Run(text, _look(looks, text))
        yield from self._runs(run, inherited)

    def _text(self, element: Element, looks: Properties) -> str:
        match name := name_of(element):
            case "t":
                return in_font(element.text or "", attribute(looks.get("rFonts"), "ascii"))
            case "sym":
                return in_font(chr(int(attribute(element, "char") or "20", 16)), attribute(element, "font"))
            case "instrText":
                self._instruction += element.text or ""
            case "fldChar":
                instruction, self._instruction = self._instruction, ""
                if (data := find(element, "ffData")) is not None:
                    return form_field(data)
                return self._without_result(instruction) if attribute(element, "fldCharType") == "end" else ""
        return _CHARACTERS.get(name, "")

    def _without_result(self, instruction: str) -> str:
        if UNSAVED_NUMBER.match(instruction):
            self._outline.leave_unread("numbers")
        return drawn_by(instruction)

    def _styles(self, key: str) -> list[Element]:
        """A style, and those that it is based on."""
        if key not in self._chains:
            chain = self._chains[key] = []
            style = self._parts.styles.get(key)
            while style is not None and style not in chain:
                chain.append(style)
                style = self._parts.styles.get(value(style, "basedOn"))
        return self._chains[key]

    def _heading_level(self, paragraph: Element) -> int | None:
        for holder in (paragraph, *self._styles(value(paragraph, "pPr/pStyle"))):
            if named := re.fullmatch(r"title|heading (\d)", value(holder, "name").lower()):
                return int(named[1] or 0)
            if (level := value(holder, "pPr/outlineLvl")).isdecimal():
                return int(level) + 1 if int(level) < _BODY_LEVEL else None
        return None


def _continues(merge: Element | None) -> bool:
    return merge is not None and attribute(merge, "val") != "restart"


def _properties(chain: Sequence[Element]) -> Properties:
    """Of characters. The first in the chain that sets one decides."""
    return {name_of(each): each for holder in reversed(chain) for each in holder.iterfind("{*}rPr/*")}


def _look(looks: Properties, text: str) -> Look:
    if is_on(looks.get("strike")) or is_on(looks.get("dstrike")):
        return "struck"
    if shift := _SHIFTS.get(attribute(looks.get("vertAlign"), "val")):
        return shift
    # Converters from PDF move whole lines in the way that people raise a digit by hand.
    position = attribute(looks.get("position"), "val")
    if re.fullmatch(r"-?\d+", position) and abs(int(position)) >= _LEAST_SHIFT and len(text) <= _LONGEST_SHIFTED:
        return "raised" if int(position) > 0 else "lowered"
    return "plain"
