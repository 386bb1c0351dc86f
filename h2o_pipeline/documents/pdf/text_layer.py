"""Takes the spans out of a PDF page's own text, through PDFium.

A page has thousands of characters, so only the first and last of each word are located, and numpy does the rest.
"""

import ctypes
import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfPage, PdfTextPage, raw

from h2o_pipeline.documents.pdf.geometry import RIGHT_TO_LEFT, Frame, Layer, Span, turn
from h2o_pipeline.documents.pdf.right_to_left import logical_text, marks_after_letters, mend_ligatures

_LINE_END_HYPHEN = "\ufffe"  # PDFium puts this for the hyphen and the line break together
_WORD = re.compile(r"[^\s\ufffe]+\ufffe?|\ufffe")
_WORD_OF_ONE_DIRECTION = re.compile(rf"[{RIGHT_TO_LEFT}]+|[^\W{RIGHT_TO_LEFT}]+(?:\S[^\W{RIGHT_TO_LEFT}]+)*|\S")
_HAS_RIGHT_TO_LEFT = re.compile(f"[{RIGHT_TO_LEFT}]")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi\b|cmbx|sfbx", re.IGNORECASE)
_NARROW_GAP, _WIDE_GAP = 0.5, 0.8  # in heights of the text
_NO_SPACE = "\u200b"

# With plain integers for pointers, a call costs a fraction of what it does through the typed bindings.
_char_box = ctypes.cast(
    raw.FPDFText_GetLooseCharBox, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
)
_char_angle = ctypes.cast(raw.FPDFText_GetCharAngle, ctypes.PYFUNCTYPE(ctypes.c_float, ctypes.c_void_p, ctypes.c_int))


def read_layers(page: PdfPage) -> list[Layer]:
    """One layer for each direction that text runs in, the fullest first."""
    text_page = page.get_textpage()
    try:
        return sorted(_Characters(page, text_page).layers(), key=lambda layer: -sum(len(s.text) for s in layer[1]))
    finally:
        text_page.close()


class _Characters:
    def __init__(self, page: PdfPage, text_page: PdfTextPage) -> None:
        self._page = page
        self._handle = text_page.raw
        self._address = ctypes.cast(text_page.raw, ctypes.c_void_p).value
        self._font_name = ctypes.create_string_buffer(256)
        self._matrix = raw.FS_MATRIX()
        self._text = self._read_text(text_page.count_chars())
        self._order = np.arange(len(self._text))  # PDFium's index of each character
        self._two_directions = bool(_HAS_RIGHT_TO_LEFT.search(self._text))
        if self._two_directions:
            boxes = self._boxes(range(len(self._text))).tolist()
            mended = mend_ligatures(self._text, boxes)
            self._order[:] = marks_after_letters(mended, boxes)
            self._text = "".join(mended[index] for index in self._order)
        # Korean breaks lines inside words too. Spaces at the ends of lines, if the file has them, tell where.
        self._keeps_end_spaces = bool(re.search("[가-힣] \r", self._text))

    def layers(self) -> Iterator[Layer]:
        pattern = _WORD_OF_ONE_DIRECTION if self._two_directions else _WORD
        words = np.fromiter(chain.from_iterable(map(re.Match.span, pattern.finditer(self._text))), int).reshape(-1, 2)
        if not len(words):
            return
        first, last = (self._boxes(self._order[at].tolist()) for at in (words[:, 0], words[:, 1] - 1))
        left, bottom, right, top = self._page.get_bbox()
        width, height = max(right - left, 1), max(top - bottom, 1)
        edges = (
            (np.minimum(first[:, 0], last[:, 0]) - left) / width,
            (top - np.maximum(first[:, 1], last[:, 1])) / height,
            (np.maximum(first[:, 2], last[:, 2]) - left) / width,
            (top - np.minimum(first[:, 3], last[:, 3])) / height,
        )
        directions = self._directions(words, first, last)
        for quarters in set(directions.tolist()):
            size = (height, width) if quarters % 2 else (width, height)
            frame = Frame(*size, turns=self._page.get_rotation() // 90 - quarters)
            boxes = np.stack(turn(edges, quarters), axis=1) * (size * 2)
            chosen = directions == quarters
            yield frame, list(self._spans(words[chosen], boxes[chosen]))

    def _read_text(self, count: int) -> str:
        """One character for each that PDFium counts, so that the indices agree."""
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        written = raw.FPDFText_GetText(self._handle, 0, count, buffer) if count > 0 else 1
        text = bytes(buffer)[: 2 * (written - 1)].decode("utf-16-le", "surrogatepass")
        if len(text) != count:
            text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, at), 0x10FFFF)) for at in range(count))
        return text.replace("\2", _LINE_END_HYPHEN)

    def _boxes(self, indices: Sequence[int]) -> NDArray[np.float32]:
        """Left, top, right and bottom, in the file's coordinates, where up is more."""
        boxes = np.zeros((len(indices), 4), np.float32)
        addresses = range(boxes.ctypes.data, boxes.ctypes.data + boxes.nbytes, boxes.strides[0])
        deque(map(_char_box, repeat(self._address), indices, addresses), maxlen=0)
        return np.nan_to_num(boxes, posinf=0, neginf=0)

    def _directions(self, words: NDArray, first: NDArray, last: NDArray) -> NDArray:
        """The quarter turns clockwise that would set each word upright."""
        angles = np.fromiter(map(_char_angle, repeat(self._address), words[:, 0].tolist()), float, len(words))
        directions = -np.rint(np.nan_to_num(angles) / (math.pi / 2)).astype(int) % 4
        for index in np.flatnonzero(directions == 2):  # a negative size turns the letters back
            directions[index] *= raw.FPDFText_GetFontSize(self._handle, int(words[index, 0])) > 0
        # Chinese and Japanese may be written downwards, in upright characters.
        downwards = (np.abs(first[:, 0] - last[:, 0]) < 1) & (first[:, 3] - last[:, 1] > first[:, 1] - first[:, 3])
        directions[downwards & (directions == 0)] = 3
        return directions

    def _spans(self, words: NDArray, boxes: NDArray) -> Iterator[Span]:
        before, after = boxes[:-1].T, boxes[1:].T
        height = np.minimum(before[3] - before[1], after[3] - after[1])
        shared_height = np.minimum(before[3], after[3]) - np.maximum(before[1], after[1])
        gap = np.maximum(after[0] - before[2], before[0] - after[2])
        apart = (shared_height < 0.5 * height) | (gap > _WIDE_GAP * height)
        # A full cell may stand closer than that to the next, which then starts where others of its column do.
        starts_of_spans = np.sort(after[0][apart])
        aligned = np.searchsorted(starts_of_spans, after[0] + 0.2) - np.searchsorted(starts_of_spans, after[0] - 0.2)
        apart |= (gap > _NARROW_GAP * height) & (aligned >= 2)
        bounds = [0, *(np.flatnonzero(apart) + 1).tolist(), len(words)]
        corners = np.minimum.reduceat(boxes[:, :2], bounds[:-1]), np.maximum.reduceat(boxes[:, 2:], bounds[:-1])
        starts, ends = words.T.tolist()
        for (low, high), (left, top, right, bottom) in zip(pairwise(bounds), np.hstack(corners).tolist(), strict=True):
            start, end = starts[low], ends[high - 1]
            text = self._text[start:end]
            if self._two_directions and _HAS_RIGHT_TO_LEFT.search(text):
                pieces = [self._text[starts[at] : ends[at]] for at in range(low, high)]
                text = logical_text(pieces, boxes[low:high].tolist())
            text = " ".join(text.replace(_LINE_END_HYPHEN, "-").split())
            if not text.isascii():
                text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
            if self._keeps_end_spaces and "가" <= text[-1] <= "힣" and self._text.startswith("\r", end):
                text += _NO_SPACE
            middle = starts[(low + high) // 2]
            bold = self._is_bold(middle) and self._is_bold(start) and self._is_bold(starts[high - 1])
            yield Span(text, left, top, right, bottom, self._size(middle) or bottom - top or 1, bold, start)

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        size = abs(raw.FPDFText_GetFontSize(self._handle, index)) * math.hypot(self._matrix.c, self._matrix.d)
        return round(size, 1) if size > 2 else 0  # bitmap fonts keep their scale elsewhere

    def _is_bold(self, index: int) -> bool:
        found = raw.FPDFText_GetFontInfo(self._handle, index, self._font_name, len(self._font_name), None)
        return bool(found and _BOLD_FONT.search(self._font_name.value))
