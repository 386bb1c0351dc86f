"""Reads a file in a worker process. Whatever goes wrong with the file is a one-line `DocumentError`."""

import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.supervisor import read_in_worker
from h2o_pipeline.documents.types import Reading, unopened
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits

_DEFAULT_LIMITS = Limits()


def read_document(
    path: Path,
    *,
    name: str | None = None,
    password: str | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    ocr: bool = True,
    on_progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Reading:
    """`name` is shown in errors, and its suffix is a hint where the content leaves the format open.

    With `ocr=False`, scans, pictures and recordings are left out, and `unread_pages` is not empty if there were any.
    `on_progress` gets the pages, sheets or members done, and their total. Both callbacks run on the calling thread.
    """
    path = Path(path).absolute()
    source = Source(path, name or path.name, password, limits, ocr)
    check_file(path, source.name, limits)
    return read_in_worker(source, on_progress, cancelled)


def read_scanned_pages(
    path: Path,
    pages: Sequence[int],
    *,
    name: str | None = None,
    password: str | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    on_progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Reading:
    """Reads some of a PDF's `unread_pages` by OCR. They may turn out to be blank, which is no error."""
    path = Path(path).absolute()
    source = Source(path, name or path.name, password, limits, only_pages=tuple(sorted(set(pages))))
    check_file(path, source.name, limits)
    return read_in_worker(source, on_progress, cancelled)


def check_file(path: Path, name: str, limits: Limits) -> None:
    """Raises unless it is a regular file that can be opened, within the size limit."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DocumentError(f"{name} is not a regular file. Give the path of a document.")
        path.open("rb").close()
    except OSError as error:
        raise unopened(name, error) from error
    Source(path, name, limits=limits).check_size(status.st_size)
