"""Adds the tables of a sheet, and tells each from the titles above and the notes below."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.spreadsheets.regions import regions, stacked
from h2o_pipeline.documents.tables import Covered, Row, cell_text, could_be_header, is_filled, is_value, parts, row_text
from h2o_pipeline.documents.types import Block

_LONGEST_TITLE = 150
_LONGEST_UNIT = 10
_LOOK_AHEAD = 20
_HEAD = 1_000  # rows


def add_sheet(outline: Outline, rows: Sequence[Row], decimal_comma: bool = False) -> None:
    for region in regions([row for row in rows if row.width]):
        first, end = _body(region)
        _add_titles(outline, region[:first])
        outline.table(_with_one_header(region[first:end]), decimal_comma=decimal_comma)
        for row in region[end:]:
            outline.table([row])


def long_sheet(rows: Callable[[], Iterator[Row]], decimal_comma: bool) -> Iterator[Block]:
    """The blocks of a sheet that is too long to hold. No row is empty, and its last table starts near its top."""
    outline, notes = Outline(), list[Row]()
    *others, region = stacked(list(islice(rows(), _HEAD)))
    add_sheet(outline, [row for each in others for row in each], decimal_comma)
    first, _ = _body(region)
    _add_titles(outline, region[:first])
    start = _with_one_header(region[first:])
    is_wide = any(row.filled[1:] for row in start)

    def table() -> Iterator[Row]:
        """Rows of one cell are held back, as those at the end are notes."""
        notes.clear()
        for row in chain(start, islice(rows(), _HEAD, None)):
            if row.width > is_wide:
                yield from notes
                notes.clear()
                yield row
            else:
                notes.append(row)

    yield from outline.blocks
    yield from parts(table, outline.place, None, decimal_comma)
    yield from (Block(row_text(row.filled), outline.place) for row in notes)


def _add_titles(outline: Outline, rows: Sequence[Row]) -> None:
    for level, row in enumerate(rows, 1):
        text = " ".join(map(cell_text, row.filled))
        if len(text) <= _LONGEST_TITLE and row.width == 1:
            outline.heading(text, level)
        else:
            outline.paragraph(text)


def _body(rows: list[Row]) -> tuple[int, int]:
    """Where the table itself starts and ends."""
    widths = [row.width for row in rows]
    widest = max(widths[:_LOOK_AHEAD])
    if widest == 1 and max(widths) == 1:
        return 0, len(rows)
    first = next(index for index, width in enumerate(widths) if width > 1)
    # Lines such as "Exported:, 3 May" stand above a header that is much wider than they are.
    full = next(index for index, width in enumerate(widths) if width >= max(2, widest * 0.75))
    if full > first and could_be_header(rows[full].cells) and all(width <= 2 for width in widths[:full]):
        above, header = rows[full - 1], rows[full]
        is_upper_header = (
            widths[full - 1] > 1 and above.cells[0] == header.cells[0] and above.number + 1 == header.number
        )
        first = full - is_upper_header
    last = max(index for index, width in enumerate(widths) if width > 1)
    after_gap = (index for index in range(last + 1, len(rows)) if rows[index].number > rows[index - 1].number + 1)
    return first, next(after_gap, len(rows))


def _with_one_header(rows: list[Row]) -> list[Row]:
    """Joins a header of two rows: the upper names groups of columns and so has gaps, or the lower gives units."""
    if len(rows) < 3 or not all(could_be_header(row.cells) for row in rows[:2]) or could_be_header(rows[2].cells):
        return rows
    upper, lower = rows[:2]
    units = [(cell_text(unit), value) for unit, value in zip_longest(lower.cells, rows[2].cells) if is_filled(unit)]
    gives_units = all(len(unit) <= _LONGEST_UNIT and is_value(value) for unit, value in units)
    has_groups = upper.width < lower.width or any(isinstance(cell, Covered) for cell in upper.cells)
    if not has_groups and not gives_units:
        return rows
    names, group = [], ""
    for above, below in zip_longest(upper.cells, lower.cells):
        group = cell_text(above) or (group if is_filled(below) else "")
        names.append(" ".join(dict.fromkeys([group, cell_text(below).strip("-")])).strip())
    return [Row(lower.number, names), *rows[2:]]
