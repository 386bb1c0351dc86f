"""Finds a document's tables among its blocks, joins those that run over pages, and sets rows of totals apart."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import chain, repeat
from pathlib import PurePosixPath
from typing import NamedTuple

from h2o_pipeline.answer.tables.columns import Column
from h2o_pipeline.documents.tables import cell_text, is_value, shown_cells
from h2o_pipeline.documents.types import Block, Cell, Place, Table
from h2o_pipeline.phrases import SIGNS

_TOTALS = r"(?:sub|grand)?[ -]?totals?|totale?s?|totaal|sum|summe|gesamt|overall|average|mean|合计|总计|合計|итого"
_ONLY_TOTAL = re.compile(rf"(?i)\W*(?:{_TOTALS})\W*")
_NAMES_TOTAL = re.compile(rf"(?i)\W*(?:{_TOTALS})\b.*|.*\b(?:{_TOTALS})\W*")
_DATA_FILES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".xls", ".ods")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_NO_DIGIT = re.compile(r"\D")
_LONGEST_STATEMENT = 80  # rows


class Line(NamedTuple):
    """A row, and where it was written: its block's place, and its index and number there."""

    text: str
    cells: tuple[Cell, ...]
    place: int
    at: int
    number: int | None

    @property
    def written(self) -> list[str]:
        texts = chain(shown_cells(self.text, self.cells), repeat(""))
        return list(map(_exact, texts, self.cells))


def _exact(text: str, cell: Cell) -> str:
    """A column takes cells with one text for one value, so what a format rounds or leaves out is put back."""
    if isinstance(cell, str | bool):
        return text
    if isinstance(cell, date):
        return cell_text(cell) if "(" in text or isinstance(cell, datetime) else text
    if not isinstance(cell, int | float):
        return cell_text(cell)  # a duration with its seconds, as 41:45 could be minutes
    figure = cell_text(cell * 100 if "%" in text else cell)
    if text == figure or (cell and _NO_DIGIT.sub("", text).strip("0") == _NO_DIGIT.sub("", figure).strip("0")):
        return text
    return (
        text if not cell and "0" in text else "".join(filter(SIGNS.__contains__, text)) + figure + "%" * ("%" in text)
    )


@dataclass(eq=False)
class Frame:
    """One table of one document. Its rows are in the database, under `key`."""

    document: str
    header_line: str
    columns: list[Column]
    places: list[Place] = field(default_factory=list)
    rows: int = 0
    totals: int = 0  # rows that were left out
    is_statement: bool = False  # its rows are different things, as in accounts, and cannot be added up or ranked

    @property
    def key(self) -> str:
        return f"frame_{id(self)}"

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def is_a_sheet(self) -> bool:
        """Whether the file is there for the table, as a report is not."""
        return bool(self.places[0].sheet) or PurePosixPath(self.document).suffix.lower() in _DATA_FILES

    @property
    def source(self) -> str:
        first, last = self.places[0], self.places[-1]
        if first.page:
            return f"{self.document}, " + (
                f"pages {first.page} to {last.page}" if first.page != last.page else f"page {first.page}"
            )
        is_telling = first.sheet and not re.fullmatch(r"Sheet ?1?", first.sheet) and first.sheet not in self.document
        return f"{self.document}, sheet {first.sheet}" if is_telling else self.document

    def place_of(self, place: int, at: int, number: int | None) -> Place:
        whole = self.places[place]
        return replace(whole, rows=(number, number) if number else whole.rows, boxes=whole.boxes[at : at + 1])


def frames_of(document: str, blocks: Iterable[Block]) -> Iterator[tuple[Frame, list[Line]]]:
    """Each table with its rows. A long one comes several times, with its next rows."""
    frame, lines = None, list[Line]()
    for block in blocks:
        if not (table := block.table):
            continue
        is_new = not (frame and _continues(frame, block.place, table))
        if frame and (is_new or len(lines) > 1000):
            yield frame, _without_totals(frame, lines)
            lines = []
        header, *texts = block.text.split("\n") if table.header else ["", *block.text.split("\n")]
        if is_new:
            frame = Frame(document, header, list(map(Column, _names(table)))) if table.header else None
        if frame:
            rows = enumerate(
                zip(texts, table.rows, table.row_numbers or [None] * len(texts), strict=False), bool(header)
            )
            lines += [
                Line(text, row, len(frame.places), at, n) for at, (text, row, n) in rows if text != frame.header_line
            ]
            frame.places.append(block.place)
    if frame:
        yield frame, _without_totals(frame, lines)


def _names(table: Table) -> tuple[str, ...]:
    return tuple(name or f"column {at}" for at, name in enumerate(table.header, 1))


def _continues(frame: Frame, here: Place, table: Table) -> bool:
    before = frame.places[-1]
    if (before.part, before.sheet, before.headings) != (here.part, here.sheet, here.headings):
        return False
    if here.page and before.page and here.page == before.page + 1:
        return _names(table) == frame.header or (not table.header and len(table.rows[0]) == len(frame.header))
    return frame.is_a_sheet and _names(table) == frame.header


def _without_totals(frame: Frame, lines: list[Line]) -> list[Line]:
    usual = sorted(map(_described, lines[:1000]))[len(lines[:1000]) // 2] if lines else 0
    kept = [line for at, line in enumerate(lines) if not _is_total(lines, at, usual)]
    frame.is_statement = not frame.rows and _is_statement(frame, lines, kept)
    frame.rows, frame.totals = frame.rows + len(kept), frame.totals + len(lines) - len(kept)
    return kept


def _is_statement(frame: Frame, lines: list[Line], kept: list[Line]) -> bool:
    """Named rows of figures, under years in a report, or with some that are worked out from the rows above them."""
    wordy = sum(isinstance(c, str) and any(map(str.isalpha, c)) for line in lines[2:] for c in line.cells[1:])
    if (
        not 1 < len(lines) <= _LONGEST_STATEMENT
        or wordy > len(lines) / 2
        or any(is_value(each.cells[0]) for each in lines[2:])
    ):
        return False
    top = " ".join([*frame.header[1:], *(line.text for line in lines[:2] if not line.cells[0])])
    if not frame.is_a_sheet and _YEAR.search(top):
        return True
    figures = [[cell for cell in line.cells if isinstance(cell, int | float)] for line in kept]
    worked_out = (
        len(a) == len(b) == len(c) > 0
        and all(x > 9 and y and abs(abs(x) - abs(y) - z) < 0.011 for x, y, z in zip(a, b, c, strict=True))
        for a, b, c in zip(figures, figures[1:], figures[2:], strict=False)
    )
    return bool(_YEAR.search(top)) and any(worked_out)


def _described(line: Line) -> int:
    return sum(cell is not None and not isinstance(cell, int | float) for cell in line.cells)


def _is_total(lines: Sequence[Line], at: int, usual: int) -> bool:
    """The word alone does not tell: a film may be called Total Recall, and a rating may be Average."""
    line, is_last = lines[at], at == len(lines) - 1 or lines[at + 1].place != lines[at].place
    if not is_last and len(lines) > 1000 and None not in line.cells:
        return False  # a long table has too many rows to look at each
    labels = [cell for cell in line.cells if isinstance(cell, str) and not is_value(cell)]
    if not labels:
        return at == len(lines) - 1 and _described(line) < usual and _adds_up(lines, at)
    if not any(_NAMES_TOTAL.fullmatch(label) for label in labels[:3]):
        return False
    return _described(line) < usual or (is_last and bool(_ONLY_TOTAL.fullmatch(labels[0]))) or _adds_up(lines, at)


def _adds_up(lines: Sequence[Line], at: int) -> bool:
    """Whether one of the row's numbers is the sum of two or more rows right above it."""
    for index, cell in enumerate(lines[at].cells):
        if isinstance(cell, int | float) and cell:
            running = 0.0
            for count, line in enumerate(reversed(lines[max(0, at - 1000) : at])):
                above = line.cells[index]
                if isinstance(above, int | float) and not _NAMES_TOTAL.fullmatch(str(line.cells[0])):
                    running += above
                    if count and abs(running - cell) < 0.011:
                        return True
    return False
