"""What readers and the chunker pass on: a file becomes blocks, and blocks become chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

Cell = str | int | float | bool | datetime | date | time | None
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the page as it is displayed."""


@dataclass(frozen=True)
class Place:
    """Where text stands in its document. Pages, slides and rows count from 1."""

    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    rows: tuple[int, int] | None = None  # first and last
    headings: tuple[str, ...] = ()
    part: str | None = None  # the archive member or attachment that holds it
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Table:
    """Its block's text has one line for the header, if there is one, and then one line a row."""

    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    row_numbers: tuple[int, ...] = ()  # of each row in its sheet or file, where empty rows count too


@dataclass(frozen=True)
class Block:
    """A paragraph, a heading or a table. A table has its typed cells beside its text."""

    text: str
    place: Place = Place()
    table: Table | None = None
    is_heading: bool = False


@dataclass(frozen=True)
class Reading:
    """What one pass over a file found."""

    title: str
    blocks: Sequence[Block]
    pages: int | None = None
    unread_pages: tuple[int, ...] = ()  # scans that were left for OCR
    warnings: tuple[str, ...] = ()  # parts that could not be read, each with its cause
    format: str = ""  # as found in the content: "pdf", "docx", ...
    name: str = ""  # the file's, without its suffix: it often tells near-identical documents apart


@dataclass(frozen=True)
class Chunk:
    """Text from one page that fits the embedder together with its `context`, the title and heading path."""

    text: str
    place: Place
    context: str = ""

    @property
    def searchable_text(self) -> str:
        return f"{self.context}\n{self.text}" if self.context else self.text
