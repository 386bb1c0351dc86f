"""Word and PowerPoint 97-2003: finds their streams, which `doc.py` and `ppt.py` read."""

import olefile

from h2o_pipeline.documents.readers.office.doc import add_document
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.ppt import Presentation
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, UnsupportedFormatError

_POWERPOINT_97 = b"\xf4\x03"


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    with source.open() as file, olefile.OleFileIO(file) as storage:

        def stream(name: str) -> bytes:
            return storage.openstream(name).read() if storage.exists(name) else b""

        if main := stream("WordDocument"):
            add_document(outline, source.read(), main, stream("1Table") or stream("0Table"))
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
