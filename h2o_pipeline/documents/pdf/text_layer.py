"""Takes the spans out of a PDF page's own text, through PDFium.

A page has thousands of characters, so only the first and last of each word are located, and numpy does the rest.
"""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pypdfium2 import PdfPage, PdfTextPage, raw

from h2o_pipeline.documents.pdf import fonts, native
from h2o_pipeline.documents.pdf.annotations import Annotations, Entry
from h2o_pipeline.documents.pdf.flow import page_text
from h2o_pipeline.documents.pdf.forms import TICKS, covers_words, fill_blank, with_entries
from h2o_pipeline.documents.pdf.geometry import NO_SPACE, RIGHT_TO_LEFT, Frame, Layer, Rule, Span
from h2o_pipeline.documents.pdf.graphics import Graphics, rules_of
from h2o_pipeline.documents.pdf.notation import Glyph, Spelling, apply_rules
from h2o_pipeline.documents.pdf.right_to_left import logical_order, logical_text, marks_after_letters, mend_ligatures
from h2o_pipeline.documents.pdf.tick_boxes import drawn_ticks

_LINE_END_HYPHEN = "\ufffe"  # PDFium puts this for the hyphen and the line break together
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # there is none beyond
_WORD_OF_ONE_DIRECTION = re.compile(rf"[{RIGHT_TO_LEFT}]+|[^\W{RIGHT_TO_LEFT}]+(?:\S[^\W{RIGHT_TO_LEFT}]+)*|\S")
_HAS_RIGHT_TO_LEFT = re.compile(f"[{RIGHT_TO_LEFT}]")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi\b|cmbx|sfbx", re.IGNORECASE)
_NARROW_GAP, _WIDE_GAP = 0.5, 0.8  # in heights of the text
_FEWEST_CELLS = 4  # that start at one place, to make a column
_SYMBOL = re.compile("[\uf020-\uf0ff]")


@dataclass
class TypedText:
    layers: list[Layer] = field(default_factory=list)  # one for each direction that text runs in, the fullest first
    struck: list[str] = field(default_factory=list)
    comments: list[tuple[Entry, str]] = field(default_factory=list)  # each with the text that it marks


def read_text(page: PdfPage, graphics: Graphics, annotations: Annotations) -> TypedText:
    typed = TypedText()
    with page_text(page) as (text_page, text):
        for comment in annotations.comments:
            marked = (text_page.get_text_bounded(box[0], box[3], box[2], box[1]) for box in _narrowed(comment.about))
            typed.comments.append((comment, " ".join(marked)))
        characters, entries = _Characters(page, text_page, text), annotations.entries
        shapes = [] if any(entry.text in TICKS for entry in entries) else graphics.shapes
        for quarters, words, boxes in characters.directions(bool(entries)):
            frame = characters.frame(quarters, graphics.lines + annotations.lines)
            spelling = characters.spelling(words, boxes, frame, quarters)
            frame = replace(frame, levels=apply_rules(spelling, frame.levels))
            loose = []
            for entry, box in zip(
                entries, characters.upright([e.box for e in entries], quarters).tolist(), strict=True
            ):
                span = Span(entry.text, box[0], box[1], box[2], box[3], size=10, order=0)
                if not entry.is_field and covers_words(spelling, span):
                    typed.comments.append((entry, ""))
                elif not fill_blank(spelling, span):
                    loose.append(span)
            spans = list(spelling.spans(typed.struck))
            if shapes:
                placed = characters.upright([box for box, _ in shapes], quarters).tolist()
                ticks, spans = drawn_ticks([(box, kind) for box, (_, kind) in zip(placed, shapes, strict=True)], spans)
                loose += ticks
            if spans := with_entries(spans, loose):
                typed.layers.append((frame, spans))
            entries, shapes = [], []
    return typed


def _narrowed(boxes: list[list[float]]) -> Iterator[list[float]]:
    """A highlight reaches into the letters around it."""
    for left, top, right, bottom in boxes:
        yield [left + 1, top - (top - bottom) / 3, right - 1, bottom + (top - bottom) / 4]


class _Characters:
    def __init__(self, page: PdfPage, text_page: PdfTextPage, text: str) -> None:
        self._page = page
        left, bottom, right, top = self._bounds = page.get_bbox()
        self._sides = max(right - left, 1), max(top - bottom, 1)
        self._handle = text_page.raw
        self._address = native.address(text_page.raw)
        self._font_name = ctypes.create_string_buffer(256)
        self._matrix = raw.FS_MATRIX()
        self._matrix_address = ctypes.addressof(self._matrix)
        self._text = fonts.with_ligatures_marked(text.replace("\2", _LINE_END_HYPHEN), self._address, self._font)
        self._text = _SYMBOL.sub(lambda sign: fonts.symbol(sign[0], self._font(sign.start())), self._text)
        self._order = np.arange(len(self._text))  # PDFium's index of each character
        self._two_directions = bool(_HAS_RIGHT_TO_LEFT.search(self._text))
        if self._two_directions:
            boxes = native.loose_boxes(self._address, range(len(self._text))).tolist()
            mended = mend_ligatures(self._text, boxes)
            self._order[:] = marks_after_letters(mended, boxes)
            self._text = "".join(mended[index] for index in self._order)
        self._codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        # Korean breaks lines inside words too. Spaces at the ends of lines, if the file has them, tell where.
        self._keeps_end_spaces = bool(re.search("[가-힣] \r", self._text))

    def directions(self, at_least_one: bool) -> Iterator[tuple[int, NDArray, NDArray]]:
        """The quarter turns that set some words upright, with their indices and boxes. The fullest comes first."""
        words = self._words()
        first, last = (
            native.loose_boxes(self._address, self._order[at].tolist()) for at in (words[:, 0], words[:, 1] - 1)
        )
        boxes = np.where([True, False, False, True], np.minimum(first, last), np.maximum(first, last))
        directions = self._directions(words, first, last)
        lengths = np.bincount(directions, words[:, 1] - words[:, 0] + 1, minlength=4)
        found = sorted(np.flatnonzero(lengths).tolist(), key=lambda quarters: -lengths[quarters])
        for quarters in found or [self._page.get_rotation() // 90] * at_least_one:
            yield quarters, words[directions == quarters], self.upright(boxes[directions == quarters], quarters)

    def upright(self, boxes: ArrayLike, quarters: int) -> NDArray:
        return native.fractions(self._bounds, boxes, quarters) * (self._sides[:: -1 if quarters % 2 else 1] * 2)

    def frame(self, quarters: int, lines: list[list[float]]) -> Frame:
        width, height = self._sides[:: -1 if quarters % 2 else 1]
        levels, uprights = rules_of(self.upright(lines, quarters)) if lines else ((), ())
        return Frame(width, height, self._page.get_rotation() // 90 - quarters, levels=levels, uprights=uprights)

    def spelling(self, words: NDArray, boxes: NDArray, frame: Frame, quarters: int) -> Spelling:
        if not len(words):
            return Spelling([], boxes, lambda _: [])
        bounds = _bounds_of_spans(boxes, frame.uprights)
        if not quarters and not self._two_directions:
            words, boxes = self._overprints_parted(words, boxes, bounds)
            bounds = bounds if bounds[-1] == len(words) else _bounds_of_spans(boxes, frame.uprights)
        spans = self._spans(words, boxes, bounds, quarters)

        def locate(index: int) -> list[Glyph]:
            low, high = bounds[index : index + 2]
            return self._glyphs(words[low:high].tolist(), boxes[low:high].tolist(), spans[index], quarters)

        points = native.origins(self._address, self._order[words[bounds[:-1], 0]].tolist() if frame.levels else [])
        spelling = Spelling(spans, self.upright(np.hstack([points] * 2), quarters)[:, 1], locate)
        for index in self._with_shifted_digits(words, boxes, bounds, spans, quarters):
            spelling.glyphs(index)
        return spelling

    def _overprints_parted(self, words: NDArray, boxes: NDArray, bounds: list[int]) -> tuple[NDArray, NDArray]:
        """A cell that is too full runs under the next, and PDFium makes one word of the two that meet."""
        firsts = boxes[bounds[:-1]]
        in_row = np.abs(np.diff(firsts[:, 3])) < 1  # another span follows on its line
        if in_row.sum() < _FEWEST_CELLS:
            return words, boxes
        starts, counts = np.unique(firsts[1:, 0][in_row].round(1), return_counts=True)
        starts = starts[counts >= _FEWEST_CELLS]
        crosses = (boxes[:, :1] < starts - 2) & (boxes[:, 2:3] > starts + 2)
        crosses &= np.repeat(np.append(in_row, False), np.diff(bounds))[:, None]
        for index in np.flatnonzero(crosses.any(axis=1))[::-1]:
            start, end = words[index].tolist()
            letters = self.upright(native.loose_boxes(self._address, range(start, end)), 0)
            height, lefts = boxes[index, 3] - boxes[index, 1], letters[1:, 0]
            steps_back = (letters[:-1, 2] - lefts > 0.2 * height) & (np.abs(letters[:-1, 0] - lefts) > 0.01)
            if len(cuts := np.flatnonzero(steps_back & (np.abs(lefts[:, None] - starts).min(axis=1) < 0.1))):
                words, boxes = (np.insert(table, index, table[index], axis=0) for table in (words, boxes))
                words[index, 1] = words[index + 1, 0] = start + cuts[0] + 1
                boxes[index, 2], boxes[index + 1, 0] = lefts[cuts[0]] - height, lefts[cuts[0]]
        return words, boxes

    def _words(self) -> NDArray:
        """Where each starts and ends. A hyphen at a line's end ends its word."""
        if self._two_directions:
            found = map(re.Match.span, _WORD_OF_ONE_DIRECTION.finditer(self._text))
            return np.fromiter(chain.from_iterable(found), int).reshape(-1, 2)
        is_space = _IS_SPACE.take(self._codes, mode="clip")
        is_hyphen = self._codes == ord(_LINE_END_HYPHEN)
        starts = ~is_space & np.append(True, (is_space | is_hyphen)[:-1])
        ends = ~is_space & (is_hyphen | np.append(is_space[1:], True))
        return np.stack([np.flatnonzero(starts), np.flatnonzero(ends) + 1], axis=1)

    def _directions(self, words: NDArray, first: NDArray, last: NDArray) -> NDArray:
        """The quarter turns clockwise that would set each word upright. Most show by their ends that they are."""
        unsure = (last[:, 0] <= first[:, 0]) | (last[:, 3] != first[:, 3]) | self._two_directions
        angles = np.zeros(len(words))
        angles[unsure] = list(map(native.char_angle, repeat(self._address), words[unsure, 0].tolist()))
        directions = -np.rint(np.nan_to_num(angles) / (math.pi / 2)).astype(int) % 4
        for index in np.flatnonzero(directions == 2):  # a negative size turns the letters back
            directions[index] *= raw.FPDFText_GetFontSize(self._handle, int(words[index, 0])) > 0
        # Chinese and Japanese may be written downwards, in upright characters.
        downwards = (np.abs(first[:, 0] - last[:, 0]) < 1) & (first[:, 3] - last[:, 1] > first[:, 1] - first[:, 3])
        directions[downwards & (directions == 0)] = 3
        return directions

    def _spans(self, words: NDArray, boxes: NDArray, bounds: list[int], quarters: int) -> list[Span]:
        by_font = defaultdict(list)
        spans = []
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
                text = _paired(text)
            if self._keeps_end_spaces and "가" <= text[-1] <= "힣" and self._text.startswith("\r", end):
                text += NO_SPACE
            middle = starts[(low + high) // 2]
            font = self._font(middle)
            names = (font if at == middle else self._font(at) for at in (middle, start, starts[high - 1]))
            if len(text) == 1:
                text = fonts.symbol(text, font)
            elif text[1:2] == " ":
                text = fonts.bullet(text[0], self._font(start)) + text[1:]
            spans.append(
                Span(
                    text,
                    left,
                    top,
                    right,
                    bottom,
                    self._size(middle) or bottom - top or 1,
                    all(map(_BOLD_FONT.search, names)),
                    start,
                )
            )
            spans[-1].is_garbled = fonts.is_mostly_codes(text)
            by_font[font].append((spans[-1], (start, end)))
        for found in by_font.values():
            if fonts.is_misnamed(self._text, (stretch for _, stretch in found), self._address, quarters % 2 == 1):
                for span, _ in found:
                    span.is_garbled = True
        return spans

    def _with_shifted_digits(
        self, words: NDArray, boxes: NDArray, bounds: list[int], spans: list[Span], quarters: int
    ) -> list[int]:
        """The spans in which a digit is small, or stands higher or lower than another or than the words around it."""
        digits = np.flatnonzero((self._codes >= ord("0")) & (self._codes <= ord("9")))
        owners = np.searchsorted(words[:, 0], digits, "right") - 1
        own = (owners >= 0) & (digits < words[owners, 1])
        if not own.any():
            return []
        ink = self.upright(native.ink_boxes(self._address, self._order[digits[own]].tolist()), quarters)
        indices, firsts = np.unique(np.searchsorted(bounds, owners[own], "right") - 1, return_index=True)
        sizes = np.array([spans[index].size for index in indices.tolist()])
        is_small = np.minimum.reduceat(ink[:, 3] - ink[:, 1], firsts) < 0.56 * sizes
        unevenness = np.maximum(_ranges(ink[:, 3], firsts), _ranges(boxes[:, 3], bounds[:-1])[indices])
        heights = np.maximum.reduceat(boxes[:, 3] - boxes[:, 1], bounds[:-1])[indices]
        usual = sorted((span.bottom - span.top) / span.size for span in spans)[len(spans) // 2]
        is_tall = heights > 1.25 * min(usual, 1.3) * sizes
        return indices[is_small | (unevenness > 0.1 * sizes) | is_tall].tolist()

    def _glyphs(self, words: list[list[int]], boxes: list[list[float]], span: Span, quarters: int) -> list[Glyph]:
        """In the order of reading, which for a raised figure is not always that of drawing."""
        if self._two_directions and _HAS_RIGHT_TO_LEFT.search(span.text):
            order = logical_order([self._text[start:end] for start, end in words], boxes)
            spaced = {words[at][0] for (_, space), (at, _) in pairwise(order) if space}
            words = [words[at] for at, _ in order]
        else:
            spaced = {start for start, _ in words if self._text[start - 1].isspace()}
            words = [word for _, word in sorted(zip((box[0] for box in boxes), words, strict=True))]
        indices = [index for start, end in words for index in range(start, end)]
        own = self._order[indices].tolist()
        points = native.origins(self._address, own)
        found = [native.loose_boxes(self._address, own), native.ink_boxes(self._address, own), np.hstack([points] * 2)]
        loose, inks, origins = self.upright(np.vstack(found), quarters).reshape(3, -1, 4).tolist()
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._handle, own[0]))
        is_layer = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        native.char_matrix(self._address, own[0], self._matrix_address)
        slope = math.tan(quarters * math.pi / 2 - math.atan2(self._matrix.b, self._matrix.a))
        glyphs: list[Glyph] = []
        size, last = span.size, None
        for index, at, box, ink, (x, y, _, _) in zip(indices, own, loose, inks, origins, strict=True):
            letter = self._text[index].replace(_LINE_END_HYPHEN, "-")
            if "\udc00" <= letter <= "\udfff" and glyphs:
                glyphs[-1].text = _paired(glyphs[-1].text + letter)
                continue
            if (box[1], box[3]) != last:
                size, last = self._size(at) or span.size, (box[1], box[3])
            glyph = Glyph(
                letter,
                box[0],
                box[1],
                box[2],
                box[3],
                size,
                baseline=y - slope * (x - span.centre),
                after_space=index in spaced,
            )
            if is_layer or abs(slope) > 1:  # another program's OCR, or vertical writing: neither keeps to a baseline
                glyph.size, glyph.baseline = span.size, span.bottom - 0.2 * span.size
            elif "0" <= letter <= "9" and _is_small_figure((y - ink[1]) / size, (y - ink[3]) / size):
                glyph.size, glyph.baseline = 0.6 * size, glyph.baseline + ink[3] - y
            glyphs.append(glyph)
        return glyphs

    def _size(self, index: int) -> float:
        native.char_matrix(self._address, index, self._matrix_address)
        size = abs(native.font_size(self._address, index)) * math.hypot(self._matrix.c, self._matrix.d)
        return round(size, 1) if size > 2 else 0  # bitmap fonts keep their scale elsewhere

    def _font(self, index: int) -> bytes:
        found = native.font_name(self._address, index, self._font_name, len(self._font_name), None)
        return self._font_name.value if found else b""


def _bounds_of_spans(boxes: NDArray, uprights: tuple[Rule, ...]) -> list[int]:
    """The index of each span's first word, and then the number of words."""
    before, after = boxes[:-1].T, boxes[1:].T
    height = np.minimum(before[3] - before[1], after[3] - after[1])
    shared_height = np.minimum(before[3], after[3]) - np.maximum(before[1], after[1])
    gap = np.maximum(after[0] - before[2], before[0] - after[2])
    apart = (shared_height < 0.5 * height) | (gap > _WIDE_GAP * height)
    # A full cell may stand closer than that to the next, which then starts where others of its column do.
    starts_of_spans = np.sort(after[0][apart])
    aligned = np.searchsorted(starts_of_spans, after[0] + 0.2) - np.searchsorted(starts_of_spans, after[0] - 0.2)
    apart |= (gap > _NARROW_GAP * height) & (aligned >= 2)
    if uprights:
        at, start, end = np.array(uprights).T[:, :, None]
        middle = (after[1] + after[3]) / 2
        apart |= (
            (at > before[2] - 1) & (at < after[0] + 1) & (start < middle - height / 3) & (end > middle + height / 3)
        ).any(axis=0)
    return [0, *(np.flatnonzero(apart) + 1).tolist(), len(boxes)]


def _is_small_figure(top: float, bottom: float) -> bool:
    """A font's own raised or lowered figure has the size and baseline of any other. Its ink, in sizes, tells."""
    return 0 < top - bottom < 0.52 and (bottom > 0.2 or (top < 0.38 and bottom < -0.08))


def _ranges(values: NDArray, firsts: NDArray | list[int]) -> NDArray:
    return np.maximum.reduceat(values, firsts) - np.minimum.reduceat(values, firsts)


def _paired(text: str) -> str:
    """Joins surrogate pairs."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
