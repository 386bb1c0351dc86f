"""Turns a sheet's scattered cells into rows. A stretch of empty columns becomes one, and merged cells are spread."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from datetime import date
from itertools import chain, pairwise

from h2o_pipeline.documents.readers.spreadsheets.types import At, Note, Sheet
from h2o_pipeline.documents.tables import Covered, Row, cell_text, is_filled, is_value, value_of

_SMALL = 300_000  # places in a grid
_PLACES_A_CELL = 30
_YEAR = re.compile(r"(19|20)\d\d")


def rows_of(sheet: Sheet) -> list[Row]:
    """Empties `sheet.cells`, so that a long sheet is not held twice."""
    columns, numbers = _columns(sheet), sorted(sheet.cells)
    for first, last in sheet.merges:
        covered = numbers[bisect_left(numbers, first.row) : bisect_right(numbers, last.row)]
        _spread(
            sheet, first, covered, columns[bisect_right(columns, first.column) : bisect_right(columns, last.column)]
        )
    return [
        Row(row, list(map(sheet.cells.pop(row).get, columns)), None, row not in sheet.light_rows) for row in numbers
    ]


def _columns(sheet: Sheet) -> list[int]:
    """Where the grid would be huge and nearly empty, the cells of its emptiest columns become notes."""
    counts = Counter(chain.from_iterable(sheet.cells.values()))
    most = max(_SMALL, _PLACES_A_CELL * counts.total()) // max(1, len(sheet.cells))
    used = {column for column, _ in counts.most_common(most)}
    for row, cells in sheet.cells.items() if len(used) < len(counts) else ():
        sheet.notes += [Note(At(row, at), "Cell", cell_text(cells.pop(at))) for at in sorted(cells.keys() - used)]
    # Empty columns that are merged into a cell in row after row are that cell's, and no gap between tables.
    spans = Counter((first.column, last.column) for first, last in sheet.merges)
    ends = {first: last for (first, last), count in spans.items() if count > 1}
    gaps = {left + 1 for left, right in pairwise(sorted(used)) if ends.get(left, left) + 1 < right}
    return sorted(used | gaps)


def _spread(sheet: Sheet, first: At, rows: list[int], further: list[int]) -> None:
    """A label names each row that it covers. An amount is shown in each column, and has its value in one."""
    cell = sheet.cells.get(first.row, {}).get(first.column)
    value = value_of(cell)
    is_label = isinstance(value, date) or (isinstance(value, str) and (value is not cell or not is_value(cell)))
    is_label = is_label or bool(_YEAR.fullmatch(cell_text(cell)))
    for row in rows if is_filled(cell) else ():
        cells = sheet.cells[row]
        others = [at for at, other in cells.items() if is_filled(other) and at != first.column and at not in further]
        if others and (is_label or row == first.row):  # alone in its row, it is a title
            # The label of a row, such as Total, is no value of the columns that it runs over.
            copy = Covered(cell_text(cell), value if is_label and min(others) < first.column else None)
            cells |= {first.column: cell} | dict.fromkeys(further, copy)
