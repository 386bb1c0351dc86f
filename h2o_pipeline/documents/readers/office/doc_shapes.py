"""The pictures and floating shapes of a Word 97-2003 file."""

from collections.abc import Iterator

from h2o_pipeline.documents.readers.office.doc_file import WordFile, integer
from h2o_pipeline.documents.readers.office.office_art import (
    FILL_PICTURE,
    GROUP,
    PICTURE,
    PICTURE_ENTRY,
    SHAPE,
    Record,
    options_of,
    picture_at,
    records,
)

_ANCHORS, _DRAWINGS = {"body": 40, "margin": 41}, 50
_SHAPE_ID = 0xF00A
_NAMES_ITS_FILE = 0x66


class Shapes:
    def __init__(self, file: WordFile) -> None:
        self._file, shapes = file, {}
        self._pictures: list[Record] = []
        data = memoryview(file.part(_DRAWINGS))
        while drawing := next(records(data), None):
            self._pictures += drawing.within(PICTURE_ENTRY)
            for shape in (shape for group in drawing.within(GROUP) for shape in group):
                if key := next(shape.within(_SHAPE_ID), None):  # a group has that of its first shape
                    shapes[key.number()] = [shape] if shape.kind == SHAPE else list(shape.within(SHAPE))
            data = data[8 + len(drawing.data) + 1 :]  # a byte says whose the next one is
        self.anchored: dict[int, list[Record]] = {
            file.stories[story].start + position: shapes.get(integer(entry), [])
            for story, index in _ANCHORS.items()
            for position, _, entry in file.entries(index, 26)
        }

    def pictures_of(self, shape: Record) -> list[Record]:
        options = options_of(shape)
        link = options.get(PICTURE) or options.get(FILL_PICTURE)
        return self._pictures[link.number() - 1 : link.number()] if link else []

    def inline(self, offset: int) -> Iterator[Record]:
        """A shape in the line of text, and then the entry of its picture."""
        data = self._file.data[offset : offset + integer(self._file.data, offset)]
        start = integer(data, 4, 2)
        start += 1 + data[start] if integer(data, 6, 2) == _NAMES_ITS_FILE else 0
        return records(memoryview(data)[start:])

    def picture(self, entry: Record) -> bytes:
        """It follows its entry, or is in the main stream."""
        return picture_at(entry.data[36 + entry.number(33, 1) :] or memoryview(self._file.main)[entry.number(28) :])
