"""A picture of one page of a PDF or an image, with a quote highlighted.

Files are untrusted and PDFium is not thread-safe, so each page is drawn by a process of its own, within the limits.
"""

import pickle
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

from h2o_pipeline.documents.processes import command_for
from h2o_pipeline.documents.types import Box
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits

DRAWN_FORMATS = ("pdf", "image")
_MOST_SECONDS = 30
_at_once = threading.BoundedSemaphore(2)
_COMMAND = command_for("h2o_pipeline.documents.pdf.drawing")


@dataclass(frozen=True)
class Picture:
    path: Path
    format: str
    page: int = 1
    quote: str = ""
    boxes: tuple[Box, ...] = ()  # where the quote was read; highlighted if the page's own text does not have it
    limits: Limits = field(default_factory=Limits)


def draw(picture: Picture) -> bytes:
    """A JPEG. A locked PDF cannot be drawn, since its password is not kept."""
    seconds = min(_MOST_SECONDS, picture.limits.max_read_seconds)
    try:
        with _at_once:
            done = subprocess.run(_COMMAND, input=pickle.dumps(picture), capture_output=True, timeout=seconds)
    except (subprocess.TimeoutExpired, OSError) as error:
        raise DocumentError(f"Page {picture.page} was not drawn within {seconds} s. Read it as text.") from error
    if done.returncode:
        raise DocumentError(f"Page {picture.page} is locked, damaged or not there. Read the document as text.")
    return done.stdout
