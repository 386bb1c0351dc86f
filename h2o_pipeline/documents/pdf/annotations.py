"""Reads what was added to a page: the fields of a form, typed text, comments, strike-outs and attached files."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from html import unescape
from typing import Any

from pypdfium2 import PdfAttachment, PdfDocument, PdfPage, raw

from h2o_pipeline.documents.encoding import tidy_line

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_WITHOUT_WORDS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)  # a popup shows its parent's text
_MARKUP = (raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_SQUIGGLY)
_DRAWS_TEXT = re.compile(r"[^(<\s][)>][\s\d.\]-]*T[jJ]")
_PASSWORD = 1 << 13  # among a text field's flags
_FLAT = 8  # points, the most that a line drawn by hand strays


@dataclass(frozen=True)
class Entry:
    """Its box is left, top, right and bottom, in the file's coordinates."""

    text: str
    box: list[float]
    is_field: bool = False
    author: str = ""
    about: list[list[float]] = field(default_factory=list)  # the text that a comment marks


@dataclass
class Annotations:
    entries: list[Entry] = field(default_factory=list)  # what was filled in, or typed onto the page
    comments: list[Entry] = field(default_factory=list)
    lines: list[list[float]] = field(default_factory=list)
    files: list[PdfAttachment] = field(default_factory=list)
    has_appearances: bool = False  # some are best read from how they look


@contextmanager
def form_of(document: PdfDocument) -> Iterator[Any]:
    """PDFium's handle for fields. Pypdfium2 gives none for a file that lost its list of them, as merged files do."""
    settings = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(document, settings)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


@contextmanager
def annotated_page(document: PdfDocument, form: Any, number: int) -> Iterator[tuple[PdfPage, Annotations]]:
    """Stamps, signatures and formatted values become the page's own text, in memory only."""
    found = Annotations()
    with closing(document[number - 1]) as page:
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            if raw.FPDFAnnot_GetSubtype(annotation) in _WITHOUT_WORDS or not _note(found, annotation, page, form):
                raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
            else:
                found.has_appearances = True
            raw.FPDFPage_CloseAnnot(annotation)
        if not found.has_appearances:
            yield page, found
            return
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[number - 1]) as page:
        yield page, found


def _note(found: Annotations, annotation: Any, page: PdfPage, form: Any) -> bool:
    """True if its appearance is to be read."""
    if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
        return False
    kind, rect = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    box = _box([rect.left, rect.right], [rect.top, rect.bottom])
    if kind == raw.FPDF_ANNOT_WIDGET:
        value = _value(annotation, page, form)
        if value and box[0] < box[2]:
            found.entries.append(Entry(value, box, is_field=True))
        return value is None
    text, author = _string(annotation, b"Contents") or _rich_text(annotation), _string(annotation, b"T")
    if kind == raw.FPDF_ANNOT_FREETEXT and text:
        found.entries.append(Entry(text, box, author=author))
    elif kind == raw.FPDF_ANNOT_FILEATTACHMENT and (file := raw.FPDFAnnot_GetFileAttachment(annotation)):
        found.files.append(PdfAttachment(file, page.pdf))
    elif text and not raw.FPDFAnnot_HasKey(annotation, b"StateModel"):  # which only sets another's status
        found.comments.append(Entry(text, box, author=author, about=_quads(annotation) if kind in _MARKUP else []))
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        for left, top, right, bottom in _quads(annotation) or [box]:  # both ways, as the text may run either
            x, y = (left + right) / 2, (top + bottom) / 2
            found.lines += [[left, y, right, y], [x, top, x, bottom]]
    elif kind in (raw.FPDF_ANNOT_LINE, raw.FPDF_ANNOT_INK) and min(box[2] - box[0], box[1] - box[3]) < _FLAT:
        found.lines.append(box)
    return kind in (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK) or (kind == raw.FPDF_ANNOT_FREETEXT and not text)


def _value(widget: Any, page: PdfPage, form: Any) -> str | None:
    """None where the appearance tells more: a signature, or 0.125 that a script shows as 12.5%."""
    if raw.FPDFAnnot_GetFormFieldType(form, widget) < 0:  # not in the file's list; loading its page adds it
        raw.FORM_OnAfterLoadPage(page, form)
        raw.FORM_OnBeforeClosePage(page, form)
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    value = _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if _is_ticked(widget, form) else "☐"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index)]
        return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen) or value
    if kind == raw.FPDF_FORMFIELD_PUSHBUTTON or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return ""
    script = _text(raw.FPDFAnnot_GetFormAdditionalActionJavaScript, form, widget, raw.FPDF_ANNOT_AACTION_FORMAT)
    if kind != raw.FPDF_FORMFIELD_TEXTFIELD or ((script or not value) and _DRAWS_TEXT.search(_look(widget))):
        return None
    return value


def _look(annotation: Any) -> str:
    return _text(raw.FPDFAnnot_GetAP, annotation, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL)


def _is_ticked(widget: Any, form: Any) -> bool:
    """By the state that it is shown in. A program that fills a form may set only the value."""
    if _string(widget, b"AS") not in ("", "Off"):
        return True
    own = _string(widget, b"V")
    if not _string(widget, b"AS") and not raw.FPDFAnnot_HasKey(widget, b"AP"):
        return own not in ("", "Off")
    return own not in ("", "Off") and own == _text(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)


def _quads(annotation: Any) -> list[list[float]]:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        boxes.append(_box([quad.x1, quad.x2, quad.x3, quad.x4], [quad.y1, quad.y2, quad.y3, quad.y4]))
    return boxes


def _box(xs: list[float], ys: list[float]) -> list[float]:
    return [min(xs), max(ys), max(xs), min(ys)]


def _rich_text(annotation: Any) -> str:
    return tidy_line(unescape(re.sub("<[^>]*>", "", _string(annotation, b"RC").replace("</p>", " "))))


def _string(annotation: Any, key: bytes) -> str:
    return _text(raw.FPDFAnnot_GetStringValue, annotation, key)


def _text(function: Callable[..., int], *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    function(*arguments, buffer, size)
    return tidy_line(bytes(buffer).decode("utf-16-le", "replace"))
