"""The records in which Word and PowerPoint 97-2003 keep shapes and pictures: [MS-ODRAW]. Slides use them too."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

GROUP, SHAPE, PICTURE_ENTRY, TEXT_BOX = 0xF003, 0xF004, 0xF007, 0xF00D
WORD_ART, PICTURE, FILL_PICTURE = 0xC0, 0x104, 0x186  # a shape's options
_OPTIONS = (0xF00B, 0xF122)
_TAG_DATA = 5003


@dataclass(frozen=True)
class Record:
    kind: int
    instance: int
    data: memoryview
    is_container: bool = False

    def __iter__(self) -> Iterator["Record"]:
        return records(self.data if self.is_container else self.data[:0])

    def within(self, *kinds: int) -> Iterator["Record"]:
        """The outermost records of these kinds, at any depth."""
        for child in self:
            yield from [child] if child.kind in kinds else child.within(*kinds)

    def number(self, at: int = 0, size: int = 4) -> int:
        return int.from_bytes(self.data[at : at + size], "little")

    @property
    def text(self) -> str:
        return str(self.data, "utf-16-le", "replace").partition("\0")[0]


def records(data: memoryview) -> Iterator[Record]:
    while len(data) >= 8:
        version, kind, size = struct.unpack_from("<HHI", data)
        yield Record(kind, version >> 4, data[8 : 8 + size], version & 0xF == 0xF or kind == _TAG_DATA)
        data = data[8 + size :]


def options_of(shape: Record) -> dict[int, Record]:
    """Each has a number, which for a long one is the size of its data after the table."""
    options = {}
    for table in (each for each in shape if each.kind in _OPTIONS):
        entries = list(struct.iter_unpack("<HI", table.data[: 6 * table.instance]))
        ends = accumulate((size * (key >> 15) for key, size in entries), initial=6 * len(entries))
        for at, ((key, _), (start, end)) in enumerate(zip(entries, pairwise(ends), strict=True)):
            options[key & 0x3FFF] = Record(key, 0, table.data[start:end] if key >> 15 else table.data[6 * at + 2 :][:4])
    return options


def picture_at(data: memoryview) -> bytes:
    """The picture's own file, which follows one or two checksums."""
    picture = next(records(data), None)
    return bytes(picture.data[17 + 16 * (picture.instance % 2) :]) if picture else b""
