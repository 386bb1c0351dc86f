"""Makes a table's block: a line of text a row, as it was written, and the typed cells beside it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from h2o_pipeline.documents.cells import cell_text, is_value, typed_column, writes_decimal_comma
from h2o_pipeline.documents.model import Block, Box, Cell, Place, Table


@dataclass(frozen=True)
class Row:
    number: int
    cells: Sequence[Cell]
    box: Box | None = None

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if is_filled(cell)]


def is_filled(cell: Cell) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def row_text(cells: Sequence[Cell]) -> str:
    return _joined([cell_text(cell) for cell in cells])


def could_be_header(cells: Sequence[Cell]) -> bool:
    """Columns are named by words or by periods: beside a word, a run of years or dates is a header too."""
    values = [cell_text(cell) for cell in cells if is_value(cell)]
    if all(re.fullmatch(r"(19|20)\d\d(-\d\d-\d\d)?", value) for value in values):
        return not values or (len(values) > 1 and not is_value(cells[0]))
    return False


def table_block(rows: Sequence[Row], place: Place, has_header: bool | None, decimal_comma: bool) -> Block:
    """`rows` are two or more, and none is empty. The block has one box a line, where the rows have boxes."""
    grid = [[cell_text(cell) if isinstance(cell, str) else cell for cell in row.cells] for row in rows]
    columns = [column for column in zip_longest(*grid) if any(map(is_filled, column))]
    if has_header is None:
        has_header = could_be_header(rows[0].cells) or _differs_from_the_rest(columns)
    first = 1 if has_header else 0
    header = tuple(cell_text(column[0]) for column in columns) if has_header else ()
    comma = writes_decimal_comma({cell for column in columns for cell in column if isinstance(cell, str)})
    typed = [typed_column(column[first:], decimal_comma if comma is None else comma) for column in columns]
    numbers = tuple(row.number for row in rows[first:])
    written = [[cell if isinstance(cell, str) else cell_text(cell) for cell in column] for column in columns]
    return Block(
        "\n".join(_joined(line) for line in zip(*written, strict=True)),
        replace(place, rows=(numbers[0], numbers[-1]), boxes=tuple(row.box for row in rows if row.box)),
        Table(header, tuple(zip(*typed, strict=True)), numbers),
    )


def _joined(texts: Sequence[str]) -> str:
    """Empty cells keep their bars, so that each value stays under its header."""
    last = max((index for index, text in enumerate(texts) if text), default=0)
    return " | ".join(texts[: last + 1]).strip()


def _differs_from_the_rest(columns: Sequence[Sequence[Cell]]) -> bool:
    """A word above a column of values is a header, whatever stands beside it."""
    return any(
        is_filled(column[0]) and not is_value(column[0]) and len(column) > 2 and all(map(is_value, column[1:10]))
        for column in columns
    )
