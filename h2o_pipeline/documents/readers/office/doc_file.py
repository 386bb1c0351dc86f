"""The text of a Word 97-2003 file, and the properties of its characters and paragraphs. Names are those of [MS-DOC].

A position counts characters through the body, the notes, the headers and the text boxes, which are one text.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

# The properties that are read. The format calls a property with its value a sprm.
DELETED, STRIKE, DOUBLE_STRIKE, HIDDEN, SHIFT, POSITION = 0x0800, 0x0837, 0x2A53, 0x083C, 0x2A48, 0x4845
CHARACTER_STYLE, FONT, SYMBOL, DATA, IS_FORM_FIELD, STYLE_SEPARATOR = 0x4A30, 0x4A4F, 0x6A09, 0x6A03, 0x0806, 0x0818
STYLE, LIST, LIST_LEVEL, OUTLINE_LEVEL = 0x4600, 0x460B, 0x260A, 0x2640
IN_TABLE, DEPTH, ENDS_ROW, ENDS_INNER_CELL, ENDS_INNER_ROW = 0x2416, 0x6649, 0x2417, 0x244B, 0x244C
CELLS, IS_HEADER = 0xD608, 0x3404
_TABS, _KEPT_IN_DATA = 0xC615, 0x6646
_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)  # of a value, by the top bits of its property; 0 where the value starts with its size
# A fast save may put one property on a piece, under a shorter name.
_SHORT = {0x0C: LIST_LEVEL, 0x18: IN_TABLE, 0x19: ENDS_ROW, 0x41: DELETED, 0x57: STRIKE, 0x5C: HIDDEN, 0x68: SHIFT}
_SHORT |= {0x73: DOUBLE_STRIKE, 0x78: OUTLINE_LEVEL}

_CHARACTER_PAGES, _PARAGRAPH_PAGES, _FONTS, _PIECES = 12, 13, 15, 33  # parts, by their place in the FIB
_STORIES = ("body", "footnote", "margin", "macro", "comment", "endnote", "box", "margin box")
_PAGE = 512
_NARROW = 1 << 30

Properties = dict[int, bytes]


def integer(data: bytes, at: int = 0, size: int = 4, signed: bool = False) -> int:
    return int.from_bytes(data[at : at + size], "little", signed=signed)


def setting(properties: Properties, key: int) -> int:
    return integer(properties.get(key, b""), signed=True)


def string(data: bytes, at: int) -> tuple[str, int]:
    """One that starts with its length, and where it ends."""
    end = at + 2 + 2 * integer(data, at, 2)
    return data[at + 2 : end].decode("utf-16-le", "replace"), end


def properties_of(data: bytes) -> Properties:
    found, at = {}, 0
    while at + 2 < len(data):
        key, at = integer(data, at, 2), at + 2
        if key == CELLS:
            size, at = max(integer(data, at, 2) - 1, 0), at + 2
        elif key == _TABS and data[at] == 255:
            removed = 2 + 4 * integer(data, at + 1, 1)
            size = removed + 1 + 3 * integer(data, at + removed, 1)
        elif not (size := _SIZES[key >> 13]):
            size, at = data[at], at + 1
        found[key], at = data[at : at + size], at + size
    return found


def _entries(data: bytes, size: int) -> list[tuple[int, int, bytes]]:
    """Of a PLC, which is a row of positions and then a value for each stretch between them."""
    count = (len(data) - 4) // (4 + size)
    values = data[4 * count + 4 :]
    return [
        (integer(data, 4 * at), integer(data, 4 * at + 4), values[size * at : size * at + size]) for at in range(count)
    ]


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    offset: int  # in the main stream
    width: int  # of a character, in bytes
    changes: Properties


class WordFile:
    def __init__(self, main: bytes, table: bytes, data: bytes) -> None:
        self.main, self.table, self.data = main, table, data
        ends = accumulate(struct.unpack_from("<8I", main, 0x4C), initial=0)
        self.stories = {name: range(*pair) for name, pair in zip(_STORIES, pairwise(ends), strict=True)}
        self._pieces = list(self._read_pieces())
        self.text = "".join(map(self._text_of, self._pieces))
        if len(self.text) < self.stories["body"].stop:
            raise ValueError("some of its text is missing")
        self.fonts = list(self._read_fonts())
        self._characters = sorted(self._read_pages(_CHARACTER_PAGES), key=lambda stretch: stretch[0])
        self._paragraphs = sorted(self._read_pages(_PARAGRAPH_PAGES), key=lambda stretch: stretch[0])

    def part(self, index: int, to_the_end: bool = False) -> bytes:
        start, size = struct.unpack_from("<II", self.main, 0x9A + 8 * index)
        return self.table[start : None if size and to_the_end else start + size]

    def entries(self, index: int, size: int = 0) -> list[tuple[int, int, bytes]]:
        return _entries(self.part(index), size)

    def character(self, position: int) -> tuple[Properties, int]:
        """Its own properties, and the position at which they may change."""
        return self._look_up(self._characters, position)

    def paragraph(self, mark: int) -> Properties:
        return self._look_up(self._paragraphs, mark)[0]

    def _look_up(self, stretches: list[tuple[int, int, Properties]], position: int) -> tuple[Properties, int]:
        piece = self._pieces[bisect_right(self._pieces, position, key=lambda piece: piece.start) - 1]
        offset = piece.offset + (position - piece.start) * piece.width
        at = bisect_right(stretches, offset, key=lambda stretch: stretch[0])
        if at and offset < stretches[at - 1][1]:
            _, end, found = stretches[at - 1]
        else:
            end, found = stretches[at][0] if at < len(stretches) else len(self.main), {}
        return found | piece.changes, max(min(position + (end - offset) // piece.width, piece.end), position + 1)

    def _read_pieces(self) -> Iterator[_Piece]:
        data, changes, at = self.part(_PIECES), [], 0
        while data[at] == 1:
            changes.append(properties_of(data[at + 3 : (at := at + 3 + integer(data, at + 1, 2))]))
        for start, end, entry in _entries(data[at + 5 :][: integer(data, at + 1)], 8):
            offset, change = struct.unpack_from("<IH", entry, 2)
            own = changes[change >> 1] if change & 1 else {_SHORT.get(entry[6] >> 1, 0): entry[7:]}
            if end > len(self.main):
                raise ValueError("some of its text is missing")
            yield _Piece(start, end, *((offset % _NARROW // 2, 1) if offset & _NARROW else (offset, 2)), own)

    def _text_of(self, piece: _Piece) -> str:
        """A character that takes two positions stays in its two halves."""
        count = piece.end - piece.start
        if piece.width == 1:
            return struct.unpack_from(f"{count}s", self.main, piece.offset)[0].decode("cp1252", "replace")
        return "".join(map(chr, struct.unpack_from(f"<{count}H", self.main, piece.offset)))

    def _read_fonts(self) -> Iterator[str]:
        data, at = self.part(_FONTS), 4
        while at < len(data):
            yield data[at + 40 : (at := at + 1 + data[at])].decode("utf-16-le", "replace").partition("\0")[0]

    def _read_pages(self, index: int) -> Iterator[tuple[int, int, Properties]]:
        """Stretches of the main stream, with their properties."""
        size = 1 if index == _CHARACTER_PAGES else 13
        for number in {integer(entry) % (1 << 22) for _, _, entry in self.entries(index, 4)}:
            page = self.main[number * _PAGE : (number + 1) * _PAGE]
            for start, end, entry in _entries(page[: 4 + page[_PAGE - 1] * (4 + size)], size):
                if not (at := 2 * entry[0]):
                    continue
                if index == _CHARACTER_PAGES:
                    yield start, end, properties_of(page[at + 1 :][: page[at]])
                    continue
                data = page[at + 1 :][: 2 * page[at] - 1] if page[at] else page[at + 2 :][: 2 * page[at + 1]]
                found = properties_of(data[2:])
                if _KEPT_IN_DATA in found:
                    at = integer(found[_KEPT_IN_DATA])
                    found |= properties_of(self.data[at + 2 : at + 2 + integer(self.data, at, 2)])
                yield start, end, {STYLE: data[:2]} | found
