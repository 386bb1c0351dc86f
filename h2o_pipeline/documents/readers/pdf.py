"""PDF. Each page is read from its own text, by OCR, or both, as that page needs."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import pypdfium2
from pypdfium2 import PdfDocument, PdfPage, raw

from h2o_pipeline.documents.pdf.geometry import Layer, turn
from h2o_pipeline.documents.pdf.layout import Grid, Paragraph, lay_out
from h2o_pipeline.documents.pdf.structure import outline_of
from h2o_pipeline.documents.pdf.text_layer import read_layers
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Box, Reading, damaged, locked
from h2o_pipeline.errors import DocumentError

_FULL_PAGE = 2000  # characters, beyond which there is no room for a scan
_STAMP = 200  # characters that may be typed over a scan, such as a date or "Scanned with ..."
_LARGE_PICTURE = 0.25  # of the page
_OUTLINED_TEXT = 20  # shapes, on a page with no text
_DOTS_PER_INCH = 200
_MEANINGLESS = re.compile("[\x00-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")  # from a font that does not name its letters
_MACHINE_TITLE = re.compile(r"\.\w{2,4}$|^(?:microsoft \w+ -|untitled|\w+:\S|powerpoint presentation|slide \d)", re.I)


def read(source: Source) -> Reading:
    pages: dict[int, list[Paragraph | Grid]] = {}
    unread, warnings = [], []
    with closing(_open(source)) as document:
        count = len(document)
        source.check_pages(count)
        numbers = range(1, count + 1) if source.only_pages is None else source.only_pages
        for done, number in enumerate(numbers, 1):
            if not 1 <= number <= count:
                raise DocumentError(f"{source.name} has no page {number}. Its pages are 1 to {count}.")
            try:
                items, is_scan = _read_page(document, number, source.ocr)
            except pypdfium2.PdfiumError:
                warnings.append(f"Page {number} of {source.name} is damaged, and was left out.")
            else:
                pages[number] = items
                if is_scan and not source.ocr:
                    unread.append(number)
                elif is_scan and not items:
                    warnings.append(f"Page {number} of {source.name} is a picture in which OCR found no text.")
            source.progress(done, len(numbers))
        title = document.get_metadata_value("Title").strip()
    outline = outline_of(pages)
    if len(re.findall(r"[^\W\d]{2,}", title)) > 1 and not _MACHINE_TITLE.search(title):
        outline.title = title
    return replace(outline.reading(count, warnings), unread_pages=tuple(unread))


def _open(source: Source) -> PdfDocument:
    try:
        return PdfDocument(source.content)  # first without: one password may be given for a whole folder
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise DocumentError(
                f"{source.name} is protected by DRM or a certificate. Print it to a new PDF."
            ) from error
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise damaged(source.name, "it is not a whole PDF") from error
    try:
        return PdfDocument(source.content, password=source.password)
    except pypdfium2.PdfiumError as error:
        raise locked(source.name, source.password) from error


def _read_page(document: PdfDocument, number: int, ocr: bool) -> tuple[list[Paragraph | Grid], bool]:
    """Its content, and whether it is a scan. Without `ocr`, all of such a page waits."""
    if document.get_formtype() != raw.FORMTYPE_NONE:
        with closing(document[number - 1]) as page:  # what was filled in becomes the page's text, in memory only
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[number - 1]) as page:
        layers = read_layers(page)
        text = "".join(span.text for _, spans in layers for span in spans)
        garbled = len(_MEANINGLESS.findall(text)) > 0.3 * len(text)
        if not garbled and (len(text) > _FULL_PAGE or not _has_scan(page, layers)):
            return lay_out(layers), False
        if not ocr:
            return [], True
        typed = [] if garbled else layers
        scanned = lay_out([_recognise(page, typed)])
    items = lay_out(typed)
    above = [item for item in items if scanned and _top(item) < _top(scanned[0])]
    return [*above, *scanned, *(item for item in items if item not in above)], True


def _top(item: Paragraph | Grid) -> float:
    box = item.boxes[0] if isinstance(item, Paragraph) else item.rows[0].box
    return box[1] if box else 0


def _has_scan(page: PdfPage, layers: list[Layer]) -> bool:
    """A large picture with next to no text over it, or no text at all where something is drawn."""
    pictures = list(_pictures(page))
    if not layers:
        return bool(pictures) or sum(1 for _ in page.get_objects()) >= _OUTLINED_TEXT
    if sum((right - left) * (bottom - top) for left, top, right, bottom in pictures) < _LARGE_PICTURE:
        return False
    typed_over = 0
    for frame, spans in layers:
        for span in spans:
            x, y, _, _ = frame.box([span])
            typed_over += len(span.text) * any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for box in pictures)
    return typed_over < _STAMP


def _pictures(page: PdfPage) -> Iterator[Box]:
    page_left, page_bottom, page_right, page_top = page.get_bbox()
    width, height = max(page_right - page_left, 1), max(page_top - page_bottom, 1)
    for drawn in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM], max_depth=1):
        if drawn.type == raw.FPDF_PAGEOBJ_IMAGE or any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], form=drawn.raw)):
            left, bottom, right, top = drawn.get_bounds()
            xs = ((left - page_left) / width, (right - page_left) / width)
            box = xs[0], (page_top - top) / height, xs[1], (page_top - bottom) / height
            yield turn(box, page.get_rotation() // 90)


def _recognise(page: PdfPage, typed: list[Layer]) -> Layer:
    """The typed text is exact already, so it is painted out."""
    from h2o_pipeline.documents.pdf.ocr import LONGEST_SIDE, recognise

    width, height = page.get_size()
    scale = min(max(_DOTS_PER_INCH / 72, 1000 / max(width, height)), LONGEST_SIDE / max(width, height))
    picture = page.render(scale=scale).to_pil().convert("RGB")
    for frame, spans in typed:
        for span in spans:
            left, top, right, bottom = (round(a * b) for a, b in zip(frame.box([span]), picture.size * 2, strict=True))
            picture.paste("white", (left - 1, top - 1, right + 1, bottom + 1))
    return recognise(picture)
