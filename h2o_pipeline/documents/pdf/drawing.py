"""The process that draws a page: a pickled `Picture` comes in on standard input, and a JPEG goes out."""

import pickle
import sys
import unicodedata
from collections.abc import Iterator, Sequence

from PIL import Image, ImageChops, ImageDraw
from pypdfium2 import PdfDocument, PdfPage, raw

from h2o_pipeline.documents.pdf.geometry import turn
from h2o_pipeline.documents.preview import Picture
from h2o_pipeline.documents.processes import forbid_core_dumps, take_over_pipes
from h2o_pipeline.documents.source import MEGABYTE
from h2o_pipeline.documents.types import Box

HIGHLIGHT = (255, 226, 110)
_WIDTH, _MOST_HEIGHT = 1200, 4000  # pixels
_RIM = 3


def main() -> None:
    incoming, channel = take_over_pipes()
    picture: Picture = pickle.load(incoming)
    forbid_core_dumps()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (picture.limits.max_read_memory_mb * MEGABYTE,) * 2)
    image, boxes = _pdf_page(picture) if picture.format == "pdf" else (_frame(picture), picture.boxes)
    with channel:
        _highlighted(image, boxes).save(channel, "JPEG", quality=88, subsampling=0)


def _pdf_page(picture: Picture) -> tuple[Image.Image, Sequence[Box]]:
    document = PdfDocument(picture.path)
    document.init_forms()
    page = document.get_page(picture.page - 1)
    width, height = page.get_size()
    image = page.render(scale=min(_WIDTH / width, _MOST_HEIGHT / height)).to_pil().convert("RGB")
    # The same words may stand twice on a page. The stored boxes tell which were read.
    found = [lines for lines in _occurrences(page, picture.quote) if _within(lines[0], picture.boxes)]
    return image, found[0] if found else picture.boxes


def _frame(picture: Picture) -> Image.Image:
    from h2o_pipeline.documents.readers.image import as_shown, open_picture

    image = open_picture(picture.path)
    if picture.page > 1:
        image.seek(picture.page - 1)
    shown = as_shown(image)
    shown.thumbnail((_WIDTH, _MOST_HEIGHT))
    return shown


def _letters(text: str) -> str:
    """Reading mends hyphens, ligatures and spaces, so only letters and digits are compared."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _occurrences(page: PdfPage, quote: str) -> Iterator[list[Box]]:
    """Each as one box a line."""
    text_page, wanted = page.get_textpage(), _letters(quote)
    codes = (raw.FPDFText_GetUnicode(text_page, index) for index in range(text_page.count_chars()))
    letters = [(letter, index) for index, code in enumerate(codes) for letter in _letters(chr(min(code, 0x10FFFF)))]
    text = "".join(letter for letter, _ in letters)
    left, bottom, right, top = page.get_bbox()
    at = text.find(wanted) if wanted else -1
    while at >= 0:
        lines: list[Box] = []
        for _, index in letters[at : at + len(wanted)]:
            x0, y0, x1, y1 = text_page.get_charbox(index, loose=True)
            xs = (x0 - left) / (right - left), (x1 - left) / (right - left)
            _extend(lines, (xs[0], (top - y1) / (top - bottom), xs[1], (top - y0) / (top - bottom)))
        yield [turn(line, page.get_rotation() // 90) for line in lines]
        at = text.find(wanted, at + len(wanted))


def _extend(lines: list[Box], box: Box) -> None:
    if lines and lines[-1][1] <= (box[1] + box[3]) / 2 <= lines[-1][3]:
        line = lines.pop()
        box = min(line[0], box[0]), min(line[1], box[1]), max(line[2], box[2]), max(line[3], box[3])
    lines.append(box)


def _within(line: Box, boxes: Sequence[Box]) -> bool:
    x, y = (line[0] + line[2]) / 2, (line[1] + line[3]) / 2
    return not boxes or any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in boxes)


def _highlighted(image: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    """As with a marker pen. The bar beside each line shows on a dark page too."""
    corners = [
        (left * image.width - _RIM, top * image.height - _RIM, right * image.width + _RIM, bottom * image.height + _RIM)
        for left, top, right, bottom in boxes
    ]
    ink = Image.new("RGB", image.size, "white")
    for box in corners:
        ImageDraw.Draw(ink).rounded_rectangle(box, _RIM, HIGHLIGHT)
    image = ImageChops.multiply(image, ink)
    for _, top, _, bottom in corners:
        ImageDraw.Draw(image).rectangle((0, top, 3 * _RIM, bottom), (217, 140, 0))
    return image
