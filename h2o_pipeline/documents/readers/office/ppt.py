"""The slides of PowerPoint 97-2003.

It has a reader of its own as no library gives the tables, raised text or comments.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from h2o_pipeline.documents.readers.office.drawingml import text_of
from h2o_pipeline.documents.readers.office.office_art import (
    FILL_PICTURE,
    GROUP,
    PICTURE,
    PICTURE_ENTRY,
    SHAPE,
    TEXT_BOX,
    WORD_ART,
    Record,
    options_of,
    picture_at,
    records,
)
from h2o_pipeline.documents.readers.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.readers.office.ppt_text import NUMBERING, TEXT_HEADER, text_body

_SLIDE_ATOM, _SLIDE_LIST, _LIST_ENTRY, _TEXT_LINK, _OUTLINE_NUMBERING = 1007, 4080, 1011, 3998, 4014
_OBJECT_LINK, _PLACEHOLDER, _FONT, _STRING, _COMMENT = 3009, 3011, 4023, 4026, 12000
_ANCHOR, _IS_TABLE = 0xF00F, 0x39F
_SLIDES, _NOTES = 0, 2  # the lists
_TITLES = (0, 6)  # kinds of text
_FURNITURE = (7, 8, 9, 10)  # kinds of placeholder: date, number, footer and header

Texts = list[list[Record]]


class Presentation:
    def __init__(self, stream: bytes, last_edit: int, pictures: bytes) -> None:
        self._stream, self._pictures = memoryview(stream), memoryview(pictures)
        self._offsets = dict(reversed(list(self._saved_objects(last_edit))))
        self._document = self._object(self._at(last_edit).number(16))
        self._fonts = {font.instance: font.text for font in self._document.within(_FONT)}
        self._picture_offsets = [entry.number(28) for entry in self._document.within(PICTURE_ENTRY)]
        self.slides, self._notes = self._listed(_SLIDES), self._listed(_NOTES)
        for numbering in self._document.within(_OUTLINE_NUMBERING):
            for header, atom in pairwise(numbering):
                if atom.kind == NUMBERING and header.number() in self.slides:
                    for atoms in self.slides[header.number()][1][header.instance :][:1]:
                        atoms.append(atom)

    def add_slide(self, outline: OfficeOutline, slide: Record, texts: Texts) -> None:
        for shape in sorted(_shapes(slide), key=lambda shape: not _is_title(_atoms(shape, texts))):
            if shape.kind == GROUP:
                outline.merged_table(self._cells(outline, shape))
            elif _is_title(_atoms(shape, texts)):
                outline.heading(self._text(outline, shape, texts), 1)
            else:
                outline.paragraph(self._text(outline, shape, texts))
                self._add_picture(outline, shape)
        if notes := self._notes.get(next(slide.within(_SLIDE_ATOM)).number(16)):
            said = "\n".join(self._text(outline, shape, notes[1]) for shape in _shapes(notes[0])).strip()
            outline.paragraph(said and f"Notes: {said}")
        for comment in slide.within(_COMMENT):
            strings = {each.instance: each.text for each in comment.within(_STRING)}
            outline.paragraph(f"Comment{f' by {strings[0]}' if strings.get(0) else ''}: {strings.get(1, '')}")

    def _at(self, offset: int) -> Record:
        return next(records(self._stream[offset:]))

    def _object(self, key: int) -> Record:
        return self._at(self._offsets[key])

    def _saved_objects(self, edit: int) -> Iterator[tuple[int, int]]:
        """Their keys and offsets, the newest first: a fast save leaves the old slides in the file."""
        while edit:
            words = (word for (word,) in struct.iter_unpack("<I", self._at(self._at(edit).number(12)).data))
            for word in words:
                count, first = divmod(word, 1 << 20)
                yield from zip(range(first, first + count), words, strict=False)
            edit = earlier if (earlier := self._at(edit).number(8)) < edit else 0

    def _listed(self, instance: int) -> dict[int, tuple[Record, Texts]]:
        """By id. The text of a slide's placeholders is kept here, and not with the slide."""
        listed: dict[int, tuple[Record, Texts]] = {}
        texts: Texts = []
        for atom in (atom for each in self._document.within(_SLIDE_LIST) if each.instance == instance for atom in each):
            if atom.kind == _LIST_ENTRY:
                listed[atom.number(12)] = self._object(atom.number()), (texts := [])
            elif atom.kind == TEXT_HEADER:
                texts.append([atom])
            elif texts:
                texts[-1].append(atom)
        return listed

    def _text(self, outline: OfficeOutline, shape: Record, texts: Texts) -> str:
        text = text_of(text_body(_atoms(shape, texts), self._fonts), outline.struck)
        if art := options_of(shape).get(WORD_ART):
            return art.text
        return "" if text == "*" else text  # which stands for a date or the slide's number

    def _add_picture(self, outline: OfficeOutline, shape: Record) -> None:
        options = options_of(shape)
        if any(True for _ in shape.within(_OBJECT_LINK)):
            outline.leave_unread("object")
        elif (link := options.get(PICTURE) or options.get(FILL_PICTURE)) and link.number():
            for offset in self._picture_offsets[link.number() - 1 :][:1]:
                outline.picture(picture_at(self._pictures[offset:]))

    def _cells(self, outline: OfficeOutline, table: Record) -> list[list[Span]]:
        """A table is a group of boxes, and of lines."""
        boxes = {struct.unpack("<4i", at.data): cell for cell in list(table)[1:] for at in cell.within(_ANCHOR)}
        boxes = {box: cell for box, cell in boxes.items() if box[0] < box[2] and box[1] < box[3]}
        lefts, tops = (sorted({box[side] for box in boxes}) for side in (0, 1))
        rows: list[dict[int, Span]] = [dict.fromkeys(range(len(lefts)), Span("")) for _ in tops]
        for (left, top, right, bottom), cell in boxes.items():
            first, end, row = lefts.index(left), bisect_left(lefts, right), tops.index(top)
            for at in range(row, bisect_left(tops, bottom)) if (text := self._text(outline, cell, [])) else ():
                rows[at] = {column: span for column, span in rows[at].items() if span.text or not first <= column < end}
                rows[at][first] = Span(text if at == row else "", end - first, is_continued=at > row)
        return [[row[column] for column in sorted(row)] for row in rows]


def _shapes(container: Record) -> Iterator[Record]:
    """A table counts as one."""
    for shape in container.within(GROUP, SHAPE):
        if shape.kind == GROUP and not ((flag := options_of(next(iter(shape))).get(_IS_TABLE)) and flag.number() & 1):
            yield from _shapes(shape)
        elif not any(each.number(4, 1) in _FURNITURE for each in shape.within(_PLACEHOLDER)):
            yield shape


def _atoms(shape: Record, texts: Texts) -> list[Record]:
    own = [atom for box in shape if box.kind == TEXT_BOX for atom in box]
    linked = [atom for link in own if link.kind == _TEXT_LINK for text in texts[link.number() :][:1] for atom in text]
    return [*linked, *own, *shape.within(NUMBERING)]


def _is_title(atoms: list[Record]) -> bool:
    return any(atom.kind == TEXT_HEADER and atom.number() in _TITLES for atom in atoms)
