"""Decides what on a page needs OCR, and reads it: a scan, text in a font with a wrong map, or a pasted picture.

Typed text is exact already, so it is painted out first, and is neither read twice nor replaced.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
from PIL import Image
from pypdfium2 import PdfPage

from h2o_pipeline.documents.pdf.fonts import LIGATURE, MEANINGLESS, UNKNOWN
from h2o_pipeline.documents.pdf.geometry import Frame, Layer, Span, holds
from h2o_pipeline.documents.types import Box

Warn = Callable[[str], None]

_FULL_PAGE = 2000  # characters, beyond which there is no room for a scan
_STAMP = 200  # characters that may be typed over a scan, such as a date or "Scanned with ..."
_LARGE_PICTURE = 0.25  # of the page
_OUTLINED_TEXT = 20  # shapes, on a page with no text
_DOTS_PER_INCH = 200
_SMALLEST_PICTURE = (90, 12)  # points
_LETTERHEAD, _WIDEST_LOGO = 0.15, 0.4  # of the page's height, and of its width
_FEWEST_STROKES = 12  # that a line of text cuts


def is_meaningless(layers: list[Layer]) -> bool:
    """Where many signs have no meaning, the rest are not to be trusted either, nor where they seem to stand."""
    text = "".join(span.text for _, spans in layers for span in spans)
    return len(MEANINGLESS.findall(text)) > 0.3 * len(text)


def is_garbled(layers: list[Layer]) -> bool:
    return any(_is_doubtful(span) for _, spans in layers for span in spans)


def is_scan(layers: list[Layer], pictures: list[Box], objects: int) -> bool:
    """A large picture with next to no text over it, or no text at all where something is drawn."""
    if not layers:
        return bool(pictures) or objects >= _OUTLINED_TEXT
    if sum((right - left) * (bottom - top) for left, top, right, bottom in pictures) < _LARGE_PICTURE:
        return False
    typed = sum(len(span.text) for _, spans in layers for span in spans)
    return typed <= _FULL_PAGE and _typed_over(layers, pictures) < _STAMP


def pictures_of_text(page: PdfPage, layers: list[Layer], pictures: list[Box]) -> list[Box]:
    """Leaves out icons, a letterhead's logo, backgrounds, and what does not look like writing."""
    width, height = page.get_size()
    found = []
    for box in _joined(pictures):
        sides = sorted([(box[2] - box[0]) * width, (box[3] - box[1]) * height], reverse=True)
        is_logo = (box[3] < _LETTERHEAD or box[1] > 1 - _LETTERHEAD) and box[2] - box[0] < _WIDEST_LOGO
        is_large = all(np.greater(sides, _SMALLEST_PICTURE))
        if is_large and not is_logo and _typed_over(layers, [box]) < min(_STAMP, sides[0] * sides[1] / 500):
            found.append(box)
    if not found:
        return []
    shown = _without(page.render(scale=min(2, 1600 / max(width, height))).to_pil().convert("L"), _boxes(layers))
    return [box for box in found if _looks_written(np.asarray(shown.crop(_pixels(box, shown)), int))]


def recognised(page: PdfPage, typed: list[Layer], warn: Warn, only: list[Box] | None = None) -> Layer:
    """What the page shows besides `typed`, or what some boxes of it do."""
    from h2o_pipeline.documents.pdf.ocr.recognition import LONGEST_SIDE, recognise

    width, height = page.get_size()
    scale = min(max(_DOTS_PER_INCH / 72, 1000 / max(width, height)), LONGEST_SIDE / max(width, height))
    picture = page.render(scale=scale).to_pil().convert("RGB")
    if only is not None:
        whole, picture = picture, Image.new("RGB", picture.size, "white")
        for box in only:
            picture.paste(whole.crop(_pixels(box, whole, rim=3)), _pixels(box, whole, rim=3))
    return recognise(_without(picture, _boxes(typed)), warn)


def mended(page: PdfPage, layers: list[Layer], warn: Warn) -> Iterator[Layer]:
    """Garbled spans are replaced by what OCR reads there. Of a word with a lost ligature, only that is."""
    for frame, spans in layers:
        doubtful = list(filter(_is_doubtful, spans))
        if not doubtful:
            yield frame, spans
            continue
        # A glyph whose code is that of a space has no place in its span, so the boxes are widened.
        boxes = [frame.box([replace(s, left=s.left - 4 * s.size, right=s.right + 4 * s.size)]) for s in doubtful]
        sound = [(other, [span for span in own if not _is_doubtful(span)]) for other, own in layers]
        seen = moved(recognised(page, sound, warn, boxes), frame)
        seen = [replace(line, text=text) for line in seen if (text := line.text.strip("| "))]  # a table's rules
        garbled = [span for span in doubtful if span.is_garbled]
        kept = [
            _with_ligatures(span, seen, warn) if _is_doubtful(span) else span for span in spans if not span.is_garbled
        ]
        read = [
            replace(line, top=span.top, bottom=span.bottom, size=span.size, bold=span.bold, order=span.order)
            for line in seen
            if (span := max(doubtful, key=lambda span, line=line: _overlap(span, line))).is_garbled  # type: ignore[misc]
        ]
        if garbled and not read:
            warn("has text in a font that does not name its letters, which OCR could not read")
        yield frame, kept + [span for same in {s.size for s in garbled} for span in _either(garbled, read, same)]


def moved(layer: Layer, to: Frame) -> list[Span]:
    """The spans where they stand in another frame of the same page."""
    frame, spans = layer
    scale = max(to.width, to.height) / max(frame.width, frame.height)
    return [Span(span.text, *to.edges(frame.box([span])), span.size * scale) for span in spans]


def _is_doubtful(span: Span) -> bool:
    return span.is_garbled or (UNKNOWN in span.text and bool(LIGATURE.search(span.text)))


def _either(typed: list[Span], read: list[Span], size: float) -> list[Span]:
    """An ornate font may only seem garbled. If OCR agrees with it, its own text is the more exact."""
    typed, read = ([span for span in spans if span.size == size] for spans in (typed, read))
    own, seen = (" ".join(span.text for span in spans).lower() for spans in (typed, read))
    agrees = SequenceMatcher(None, re.findall(r"\w+", own), re.findall(r"\w+", seen)).quick_ratio() > 0.6
    return typed if own and seen and agrees else read


def _with_ligatures(span: Span, seen: list[Span], warn: Warn) -> Span:
    line = " ".join(other.text for other in sorted(seen, key=lambda other: other.left) if _overlap(span, other) > 0)

    def mend(word: re.Match[str]) -> str:
        if not LIGATURE.search(word[0]):
            return word[0]
        pieces = map(re.escape, word[0].split(UNKNOWN))
        if found := re.search(r"(?<![^\W\d])" + r"(?:ff[il]|\S{1,3}?)".join(pieces) + r"(?![^\W\d])", line):
            return found[0]
        warn(f"has letters that its font does not name and OCR could not read, which are shown as {UNKNOWN}")
        return word[0]

    return replace(span, text=re.sub(rf"(?:[^\W\d]|{UNKNOWN})+", mend, span.text))


def _overlap(span: Span, other: Span) -> float:
    """Negative if they are on different lines, or apart."""
    across = min(span.right, other.right) - max(span.left, other.left)
    off_line = abs(span.middle - other.middle) - 0.6 * span.size
    return across if off_line < 0 else min(across, 0) - off_line


def _joined(pictures: list[Box]) -> list[Box]:
    """Printer drivers cut a picture into strips."""
    whole: list[Box] = []
    for box in sorted(pictures, key=lambda box: (round(box[0], 2), round(box[2], 2), box[1])):
        if whole and np.allclose((box[0], box[1], box[2]), (whole[-1][0], whole[-1][3], whole[-1][2]), atol=0.002):
            box = (box[0], whole.pop()[1], box[2], box[3])
        whole.append(box)
    return whole


def _looks_written(grey: np.ndarray) -> bool:
    """It has a plain ground, unlike a photograph, and rows that cut many strokes, unlike an emblem."""
    if not grey.size:
        return False
    contrast = np.abs(grey - np.median(grey))
    strokes = np.count_nonzero(np.diff(contrast > 50, axis=1), axis=1) / 2
    return bool((contrast < 30).mean() > 0.45 and np.count_nonzero(strokes >= _FEWEST_STROKES) >= 4)


def _typed_over(layers: list[Layer], pictures: list[Box]) -> int:
    count = 0
    for frame, spans in layers:
        edges = [frame.edges(box) for box in pictures]
        count += sum(len(s.text) for s in spans if any(holds(box, (s.left, s.top, s.right, s.bottom)) for box in edges))
    return count


def _boxes(layers: list[Layer]) -> Iterator[Box]:
    return (frame.box([span]) for frame, spans in layers for span in spans)


def _without(picture: Image.Image, boxes: Iterable[Box]) -> Image.Image:
    for box in boxes:
        picture.paste("white", _pixels(box, picture, rim=1))
    return picture


def _pixels(box: Box, picture: Image.Image, rim: int = 0) -> tuple[int, int, int, int]:
    left, top, right, bottom = (round(edge * side) for edge, side in zip(box, picture.size * 2, strict=True))
    return left - rim, top - rim, right + rim, bottom + rim
