"""Word and PowerPoint 97-2003: finds their streams, which `doc.py` and `ppt.py` read."""

import re

import olefile

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.readers.office.doc import add_file
from h2o_pipeline.documents.readers.office.doc_file import WordFile, integer
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.ppt import Presentation
from h2o_pipeline.documents.readers.package import writable
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, UnsupportedFormatError

_POWERPOINT_97 = b"\xf4\x03"
_WORD_6 = range(101, 106)  # versions, with Word 95
_FAST_SAVED, _LOCKED, _SECOND_TABLE = 0x4, 0x100, 0x200  # flags


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    with source.open() as file, olefile.OleFileIO(file) as storage:

        def stream(name: str) -> bytes:
            return storage.openstream(name).read() if storage.exists(name) else b""

        if main := stream("WordDocument"):
            if integer(main, 2, 2) in _WORD_6:
                return _read_word_6(source, main)
            table = stream("1Table" if integer(main, 10, 2) & _SECOND_TABLE else "0Table")
            add_file(outline, WordFile(main, table, stream("Data")))
            return outline.reading()
        if (user := stream("Current User"))[22:24] != _POWERPOINT_97:
            raise UnsupportedFormatError(f"{source.name} is from before PowerPoint 97. Save it as PPTX or PDF.")
        last_edit = int.from_bytes(user[16:20], "little")
        presentation = Presentation(stream("PowerPoint Document"), last_edit, stream("Pictures"))
    source.check_pages(count := len(presentation.slides), "slides")
    for index, (slide, texts) in enumerate(presentation.slides.values(), 1):
        outline.turn_to(slide=index)
        presentation.add_slide(outline, slide, texts)
        source.progress(index, count)
    return outline.reading(count)


def _read_word_6(source: Source, main: bytes) -> Reading:
    """Only its characters, which a fast save leaves out of order and mixed with deleted ones."""
    if integer(main, 10, 2) & (_FAST_SAVED | _LOCKED):
        raise UnsupportedFormatError(f"{source.name} is from before Word 97. Save it as DOCX or PDF.")
    outline = OfficeOutline(source)
    text = re.sub(rb"\x13[^\x13-\x15]*|[\0-\6]", b"", main[integer(main, 0x18) : integer(main, 0x1C)])  # field codes
    for paragraph in re.split("[\r\f]|\a\a", decode(text)):
        outline.paragraph(writable(paragraph.translate(str.maketrans("\a\v\x1e", "\t\n-"))))
    lost = "list numbers and pictures are missing, and struck, deleted or raised text looks like any other"
    return outline.reading(warnings=[f"{source.name} is from before Word 97: {lost}. Save it as DOCX or PDF."])
