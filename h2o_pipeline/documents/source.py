"""What a reader is given: the content, the caller's wishes, and the checks against the limits."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from h2o_pipeline.documents.types import LimitError, UnpackingLimitError
from h2o_pipeline.settings import Limits

MEGABYTE = 1_000_000


@dataclass
class Unpacked:
    """Totals over a file and everything inside it, so that nesting does not multiply the limits."""

    members: int = 0
    size: int = 0


def ignore_progress(done: int, total: int) -> None:
    pass


def do_nothing() -> None:
    pass


@dataclass(frozen=True)
class Source:
    content: Path | bytes
    name: str
    password: str | None = field(default=None, repr=False)
    limits: Limits = field(default_factory=Limits)
    ocr: bool = True
    only_pages: tuple[int, ...] | None = None  # read just these pages of a PDF, by OCR
    progress: Callable[[int, int], None] = ignore_progress  # each call also restarts the time limit
    depth: int = 0  # the number of archives and messages around it
    unpacked: Unpacked = field(default_factory=Unpacked)
    keep_alive: Callable[[], None] = do_nothing  # restarts the time limit, for work that is no whole page

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def check_size(self, size: int) -> None:
        if size > self.limits.max_file_mb * MEGABYTE:
            raise LimitError(f"{self.name} is larger than {self.limits.max_file_mb:,} MB", "max_file_mb")

    def check_pages(self, count: int, unit: str = "pages") -> None:
        if count > self.limits.max_pages:
            raise LimitError(f"{self.name} has {count:,} {unit}, more than {self.limits.max_pages:,}", "max_pages")

    def count_unpacked(self, members: int, size: int) -> None:
        self.unpacked.members += members
        self.unpacked.size += size
        if self.unpacked.members > (most := self.limits.max_archive_members):
            raise UnpackingLimitError(f"{self.name} holds more than {most:,} files", "max_archive_members")
        if self.unpacked.size > (most := self.limits.max_expanded_mb) * MEGABYTE:
            raise UnpackingLimitError(f"{self.name} unpacks to more than {most:,} MB", "max_expanded_mb")
