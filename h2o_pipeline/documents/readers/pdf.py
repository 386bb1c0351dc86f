"""PDF. Each page is read from its own text, by OCR, or both, as that page needs."""

import ctypes
import re
from collections import defaultdict
from contextlib import closing
from dataclasses import replace

import pypdfium2
from pypdfium2 import PdfAttachment, PdfDocument, raw

from h2o_pipeline.documents.pdf.annotations import annotated_page, form_of
from h2o_pipeline.documents.pdf.page import Page, read_page
from h2o_pipeline.documents.pdf.structure import outline_of
from h2o_pipeline.documents.readers.members import Member, with_members
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, UnpackingLimitError, damaged, locked
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.phrases import listed

_MACHINE_TITLE = re.compile(r"\.\w{2,4}$|^(?:microsoft \w+ -|untitled|\w+:\S|powerpoint presentation|slide \d)", re.I)
_NOTHING = Reading("", ())


def read(source: Source) -> Reading:
    pages: dict[int, Page] = {}
    attached: list[Reading] = []
    seen: set[object] = set()
    with closing(_open(source)) as document, form_of(document) as form:
        count = len(document)
        source.check_pages(count)
        numbers = range(1, count + 1) if source.only_pages is None else source.only_pages
        for done, number in enumerate(numbers, 1):
            if not 1 <= number <= count:
                raise DocumentError(f"{source.name} has no page {number}. Its pages are 1 to {count}.")
            try:
                with annotated_page(document, form, number) as (page, annotations):
                    own = range(document.count_attachments() if number == 1 else 0)
                    files = [*map(document.get_attachment, own), *annotations.files]
                    inner, is_held = _read_files(
                        files, replace(source, progress=lambda *_, at=done - 1: source.progress(at, len(numbers)))
                    )
                    attached.append(inner)
                    pages[number] = read_page(page, annotations, source, seen, is_held)
            except pypdfium2.PdfiumError:
                pages[number] = Page(doubts=["is damaged, and was left out"])
            source.progress(done, len(numbers))
        title = document.get_metadata_value("Title").strip()
        is_xfa = document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND)
    outline = outline_of({number: page.items for number, page in pages.items()})
    if len(re.findall(r"[^\W\d]{2,}", title)) > 1 and not _MACHINE_TITLE.search(title):
        outline.title = title
    outline.struck += (text for page in pages.values() for text in page.struck)
    outline.unread_pages.update(number for number, page in pages.items() if page.waits)
    outline.warnings += _warnings(pages, source.name)
    if is_xfa:
        outline.warnings.append(
            f"{source.name} is an XFA form, whose questions and answers may be missing. "
            "Print it to a new PDF from Adobe Reader, and add that."
        )
    for inner in attached:
        outline.blocks += inner.blocks
        outline.warnings += inner.warnings
    return outline.reading(count)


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


def _read_files(files: list[PdfAttachment], source: Source) -> tuple[Reading, bool]:
    """A page's attached files, and whether they need OCR. If so, they wait for it together with the page."""
    members = [
        _member(file, source) for file in files if not file.get_name().endswith(".joboptions")
    ]  # a printer's settings
    if not members:
        return _NOTHING, False
    whole = replace(source, only_pages=None)
    if source.only_pages is None:
        reading = _read_members(members, whole)
        return (_NOTHING, True) if reading.unread_pages else (reading, False)
    is_held = bool(_read_members(members, replace(whole, ocr=False, unpacked=replace(source.unpacked))).unread_pages)
    return _read_members(members, whole) if is_held else _NOTHING, is_held


def _read_members(members: list[Member], source: Source) -> Reading:
    try:
        return with_members(_NOTHING, members, source)
    except UnpackingLimitError:
        raise
    except DocumentError as error:  # such as a locked file, which is no reason to refuse the pages
        return replace(_NOTHING, warnings=(str(error),))


def _member(file: PdfAttachment, source: Source) -> Member:
    def load() -> bytes:
        try:
            return bytes(file.get_data())
        except pypdfium2.PdfiumError as error:
            name = f"{source.name}/{file.get_name()}"
            raise DocumentError(f"{name} could not be taken out. Save it from a PDF viewer, and add that.") from error

    size = ctypes.c_ulong()
    raw.FPDFAttachment_GetFile(file, None, 0, size)
    return Member(file.get_name(), size.value, load)


def _warnings(pages: dict[int, Page], name: str) -> list[str]:
    """One for each doubt, however many pages share it."""
    numbers = defaultdict(list)
    for number, page in pages.items():
        for doubt in dict.fromkeys(page.doubts):
            numbers[doubt].append(str(number))
    return [
        f"{'Each of pages' if found[1:] else 'Page'} {listed(found, 10)} of {name} {doubt}."
        for doubt, found in numbers.items()
    ]
