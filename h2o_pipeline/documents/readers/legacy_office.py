"""Word and PowerPoint 97-2003."""

import olefile
from office_oxide import Document

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    with source.open() as stream, olefile.OleFileIO(stream) as storage:
        is_word = storage.exists("WordDocument")
    outline = Outline()
    outline.paragraphs(Document.from_bytes(source.read(), "doc" if is_word else "ppt").plain_text())
    return outline.reading()
