"""Reads one page: its own text, what was added to it, and by OCR whatever needs that."""

from dataclasses import dataclass, field
from textwrap import shorten

from pypdfium2 import PdfPage

from h2o_pipeline.documents.pdf import scans
from h2o_pipeline.documents.pdf.annotations import Annotations, Entry
from h2o_pipeline.documents.pdf.geometry import Layer
from h2o_pipeline.documents.pdf.graphics import read_graphics
from h2o_pipeline.documents.pdf.layout import Grid, Paragraph, inserted, lay_out
from h2o_pipeline.documents.pdf.native import fractions
from h2o_pipeline.documents.pdf.text_layer import read_text
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Box


@dataclass
class Page:
    items: list[Paragraph | Grid] = field(default_factory=list)
    struck: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # each follows the page's name in a sentence
    waits: bool = False  # for OCR


def read_page(page: PdfPage, annotations: Annotations, source: Source, seen: set[object], is_held: bool) -> Page:
    """A pass without OCR and a pass over its unread pages together give each thing once.

    A scan or a garbled page waits whole, as does one that `is_held`. Of a typed page, only the pictures wait.
    `seen` gathers the pictures of the document, as one that comes on page after page is read once.
    """
    graphics = read_graphics(page)
    typed = read_text(page, graphics, annotations)
    layers, pictures = typed.layers, _shown(page, graphics.pictures)
    if is_meaningless := scans.is_meaningless(layers):
        layers, typed.struck = [], []
    is_garbled = scans.is_garbled(layers)
    is_scan = is_meaningless or (not typed.struck and scans.is_scan(layers, pictures, graphics.count))
    waits_whole = is_garbled or is_scan or is_held
    if waits_whole and not source.ocr:
        return Page(waits=True)
    found = Page(struck=typed.struck)
    fresh = [box for box, key in zip(pictures, graphics.picture_keys, strict=True) if (box, key) not in seen]
    seen.update(zip(pictures, graphics.picture_keys, strict=True))
    pasted = scans.pictures_of_text(page, layers, fresh) if fresh and not is_scan else []
    found.waits = bool(pasted) and not source.ocr
    scanned: list[Layer] = []
    if is_scan or (pasted and source.ocr):
        scanned = [scans.recognised(page, layers, found.doubts.append, pasted or None)]
    if pasted and source.only_pages is not None and not waits_whole:
        return Page(lay_out(scanned, has_headings=False), doubts=found.doubts)
    if is_garbled:
        layers = list(scans.mended(page, layers, found.doubts.append))
    if is_scan and layers and annotations.entries and (layers[0][0].turns - scanned[0][0].turns) % 4 == 0:
        scanned[0][1].extend(scans.moved(layers.pop(0), scanned[0][0]))  # the labels are in the picture
    found.items = inserted(lay_out(layers), lay_out(scanned, has_headings=is_scan))
    if is_scan and not found.items and not found.doubts:
        found.doubts.append("is a picture in which OCR found no text")
    found.items += (_comment(page, entry, marked) for entry, marked in typed.comments)
    return found


def _comment(page: PdfPage, entry: Entry, marked: str) -> Paragraph:
    author = f" by {entry.author}" if entry.author else ""
    about = f" on “{shorten(marked, 100, placeholder='…')}”" if marked.strip() else ""
    boxes = tuple(_shown(page, [entry.box]))
    return Paragraph(f"Comment{author}{about}: {entry.text}", boxes, 0, bold=False, in_margin=False, is_comment=True)


def _shown(page: PdfPage, boxes: list[list[float]]) -> list[Box]:
    if not boxes:
        return []
    return list(map(tuple, fractions(page.get_bbox(), boxes, page.get_rotation() // 90).clip(0, 1).round(4).tolist()))
