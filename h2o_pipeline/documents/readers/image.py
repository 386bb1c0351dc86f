"""Pictures, read by OCR. Each page of a TIFF file is a page; of an animation, only the first frame is read."""

import hashlib
import io
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import BinaryIO
from weakref import WeakKeyDictionary

from pi_heif import register_heif_opener
from PIL import Image, ImageOps, UnidentifiedImageError

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.pdf.layout import BROKEN_WORD, Grid, Paragraph, lay_out
from h2o_pipeline.documents.pdf.structure import outline_of
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import LimitError, Reading, damaged

_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP", "DIB", "AVIF", "HEIF", "JPEG2000")
_ICON, _RULE = 128, 14  # pixels, of the longer and of the shorter side
_FEWEST_BYTES = 300  # of a picture that holds text
_FEWEST_LETTERS = 4  # OCR sees a letter or two in many a photograph
_LABEL = "Picture:"

Image.MAX_IMAGE_PIXELS = None  # the limit is the user's setting
register_heif_opener()
_seen: WeakKeyDictionary[Outline, set[bytes]] = WeakKeyDictionary()


def read(source: Source) -> Reading:
    pages = {}
    doubts: dict[str, list[str]] = {}
    with source.open() as stream:
        try:
            image = open_picture(stream)
        except UnidentifiedImageError as error:
            raise damaged(source.name, "it is not a whole picture") from error
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        source.check_pages(count)
        for number in range(1, count + 1):
            if count > 1:  # a HEIF file opens at its main picture, which need not be its first
                image.seek(number - 1)
            _check_pixels(image, source.name, source)
            if source.ocr:
                pages[number], clauses = _recognised(image)
                for clause in clauses:
                    doubts.setdefault(clause, []).append(str(number))
                source.progress(number, count)
    if not source.ocr:
        return Reading("", (), count, unread_pages=tuple(range(1, count + 1)))
    warnings = [
        f"{source.name} (page {', '.join(numbers)}) {clause}." if count > 1 else f"{source.name} {clause}."
        for clause, numbers in doubts.items()
    ]
    return outline_of(pages).reading(count, warnings)


def add_picture(outline: Outline, source: Source, data: bytes) -> None:
    """Adds the text of a picture that stands inside a document, at the outline's place. It never fails the document."""
    seen, digest = _seen.setdefault(outline, set()), hashlib.sha256(data).digest()
    if digest in seen or len(data) < _FEWEST_BYTES:
        return
    seen.add(digest)
    subject = f"A picture in {source.name}"
    try:
        image = open_picture(io.BytesIO(data))
        if max(image.size) <= _ICON or min(image.size) <= _RULE:
            return
        _check_pixels(image, subject, source)
        if not source.ocr:
            outline.unread_pages.add(1)
            return
        image.load()
    except LimitError as error:
        outline.warnings.append(str(error))
    except Exception:  # each decoder has errors of its own
        if _may_hold_text(data):
            cause = "is damaged, or is a drawing (EMF, WMF, SVG), and was not read"
            outline.warnings.append(f"{subject} {cause}. If it holds text, save the document as PDF and add that.")
    else:
        items, clauses = _recognised(image)
        outline.warnings += (f"{subject} {clause}." for clause in clauses)
        _write(outline, items)
        source.keep_alive()


def open_picture(content: Path | BinaryIO) -> Image.Image:
    return Image.open(content, formats=_FORMATS)


def as_shown(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits a pixel, which a plain conversion would clip to white
        image = image.convert("I").point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _check_pixels(image: Image.Image, name: str, source: Source) -> None:
    if image.width * image.height > (most := source.limits.max_image_megapixels) * 1_000_000:
        raise LimitError(f"{name} has more than {most:,} megapixels", "max_image_megapixels")


def _recognised(image: Image.Image) -> tuple[list[Paragraph | Grid], list[str]]:
    """What it holds, and what OCR warned of."""
    from h2o_pipeline.documents.pdf.ocr.recognition import recognise  # slow to load, and not needed to pass over a logo

    clauses: list[str] = []
    return lay_out([recognise(as_shown(image), clauses.append)]), clauses


def _may_hold_text(data: bytes) -> bool:
    return b"<svg" not in data[:1000] or b"<text" in data


def _write(outline: Outline, items: list[Paragraph | Grid]) -> None:
    """Its large text is no heading of the document, and its boxes are not the page's."""
    if all(isinstance(item, Paragraph) and sum(map(str.isalnum, item.text)) < _FEWEST_LETTERS for item in items):
        return
    if isinstance(items[0], Grid):
        outline.paragraph(_LABEL)
    for _, run in groupby(items, type):
        texts = []
        for item in run:
            if isinstance(item, Grid):
                outline.table([replace(row, box=None) for row in item.rows], item.has_header)
            else:
                texts.append(item.text.replace(BROKEN_WORD, ""))
        if texts:
            outline.paragraph(f"{_LABEL} " + "\n".join(texts))
