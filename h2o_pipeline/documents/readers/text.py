"""Plain text and source code, kept as written."""

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    outline = Outline()
    outline.paragraphs(decode(source.read()))
    return outline.reading()
