"""Collects a document's blocks in order, and gives each the headings that it stands under."""

import re
from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from h2o_pipeline.documents.encoding import tidy, tidy_line
from h2o_pipeline.documents.tables import LONG, Row, parts, row_text, table_block
from h2o_pipeline.documents.types import Block, Box, Cell, Place, Reading

_NAMED = 3


class Outline:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.title = ""
        self.warnings: list[str] = []  # each a sentence that names the file, and what in it is unread or doubtful
        self.struck: list[str] = []  # what was left out as struck through
        self.unread_pages: set[int] = set()  # with pictures that wait for OCR; 1 where there are no pages
        self._place = Place()
        self._open: list[tuple[int, str]] = []

    @property
    def place(self) -> Place:
        return self._place

    def turn_to(self, *, page: int | None = None, slide: int | None = None, sheet: str | None = None) -> None:
        """A section runs on over pages, but ends with its slide or sheet."""
        if page is None:
            self._open.clear()
        self._place = Place(page, slide, sheet, headings=self._path())

    def heading(self, text: str, level: int, boxes: tuple[Box, ...] = ()) -> None:
        if text := tidy_line(text):
            self._open = [*(entry for entry in self._open if entry[0] < level), (level, text)]
            self._place = replace(self._place, headings=self._path())
            self.blocks.append(Block(text, replace(self._place, boxes=boxes), is_heading=True))

    def paragraph(self, text: str, boxes: tuple[Box, ...] = ()) -> None:
        if text := tidy(text).rstrip().lstrip("\n"):
            self.blocks.append(Block(text, replace(self._place, boxes=boxes) if boxes else self._place))

    def paragraphs(self, text: str) -> None:
        """Plain text, whose paragraphs are set apart by empty lines."""
        for paragraph in re.split(r"\n\n+|\f", "\n".join(line.rstrip(" \t\xa0") for line in text.split("\n"))):
            self.paragraph(paragraph)

    def grid(self, grid: Sequence[Sequence[Cell]], has_header: bool | None = None) -> None:
        self.table([Row(number, cells) for number, cells in enumerate(grid, 1)], has_header)

    def table(self, rows: Sequence[Row], has_header: bool | None = None, decimal_comma: bool = False) -> None:
        """Where the format does not say whether the first row is a header, its cells decide."""
        rows = [row for row in rows if row.width]
        if len(rows) == 1:
            self.paragraph(row_text(rows[0].filled), (rows[0].box,) if rows[0].box else ())
        elif len(rows) > LONG:
            self.blocks += parts(lambda: iter(rows), self._place, has_header, decimal_comma)
        elif rows:
            self.blocks.append(table_block(rows, self._place, has_header, decimal_comma))

    def reading(self, pages: int | None = None, warnings: Sequence[str] = ()) -> Reading:
        title = tidy_line(self.title)
        if not title and self.blocks and self.blocks[0].is_heading and self.blocks[0].place.page is None:
            title = self.blocks[0].text
        every = [*warnings, *self.warnings, *self._of_struck()]
        return Reading(title, tuple(self.blocks), pages, tuple(sorted(self.unread_pages)), tuple(dict.fromkeys(every)))

    def _of_struck(self) -> list[str]:
        shown = ", ".join(f"“{shorten(tidy_line(text), 40, placeholder='…')}”" for text in self.struck[:_NAMED])
        more = f", and {len(self.struck) - _NAMED:,} more" if self.struck[_NAMED:] else ""
        return [f"Struck-out text was left out: {shown}{more}."] if shown else []

    def _path(self) -> tuple[str, ...]:
        return tuple(text for _, text in self._open)
