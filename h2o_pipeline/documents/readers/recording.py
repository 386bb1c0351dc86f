"""Recordings, and the sound of videos."""

from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    if not source.ocr:
        return Reading("", (), unread_pages=(1,))
    return Reading("", (), warnings=(f"{source.name} is a recording. Add a transcript of it.",))
