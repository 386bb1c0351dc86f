"""Opens a page's text so that its words are whole.

PDFium guesses which way lines run from how much of the page's width and height the text covers. It takes a sparse
table for vertical writing, and where glyphs are drawn one at a time, as browsers do, ends a line after each.
"""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pypdfium2 import PdfPage, PdfTextPage, raw

from h2o_pipeline.documents.pdf import native

_LONE_LETTER = re.compile(r"\n\S(?=\r\n\S)")
_FEWEST_BREAKS = 3


@contextmanager
def page_text(page: PdfPage) -> Iterator[tuple[PdfTextPage, str]]:
    """With one character for each that PDFium counts, so that the indices agree."""
    with closing(page.get_textpage()) as text_page:
        text = _text(text_page)
        if not _breaks_words(text_page, text):
            yield text_page, text
            return
    # The guess cannot be set, but one letter as wide as the page settles it.
    letter = raw.FPDFPageObj_NewTextObj(page.pdf, b"Helvetica", 4)
    raw.FPDFText_SetText(letter, (ctypes.c_ushort * 2)(ord("H"), 0))
    raw.FPDFPageObj_Transform(letter, max(page.get_size()), 0, 0, 1, -max(page.get_size()), 0)
    raw.FPDFPage_InsertObject(page, letter)
    try:
        with closing(page.get_textpage()) as text_page:
            text = _text(text_page)
            owners = (native.address(raw.FPDFText_GetTextObject(text_page, at)) for at in range(len(text)))
            own = native.address(letter)
            yield text_page, "".join(" " if owner == own else sign for sign, owner in zip(text, owners, strict=True))
    finally:
        if raw.FPDFPage_RemoveObject(page, letter):
            raw.FPDFPageObj_Destroy(letter)


def _text(text_page: PdfTextPage) -> str:
    count = text_page.count_chars()
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    written = raw.FPDFText_GetText(text_page, 0, count, buffer) if count > 0 else 1
    text = bytes(buffer)[: 2 * (written - 1)].decode("utf-16-le", "surrogatepass")
    if len(text) != count:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(text_page, at), 0x10FFFF)) for at in range(count))
    return text


def _breaks_words(text_page: PdfTextPage, text: str) -> bool:
    """Whether lines end between letters that stand side by side."""
    lone = [found.start() + 1 for found in _LONE_LETTER.finditer(text)]
    if len(lone) < _FEWEST_BREAKS:
        return False
    one, other = (native.loose_boxes(native.address(text_page.raw), [at + step for at in lone]) for step in (0, 3))
    height = one[:, 1] - one[:, 3]
    touch = (abs(other[:, 0] - one[:, 2]) < 0.1 * height) & (abs(other[:, 3] - one[:, 3]) < 0.05 * height)
    return touch.sum() >= max(_FEWEST_BREAKS, len(lone) / 4)
