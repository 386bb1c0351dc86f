"""Tells apart the tables of one sheet, stacked or side by side. An empty row or column alone does not part them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

from h2o_pipeline.documents.tables import Entry, Row, cell_text, could_be_header, is_filled, is_value, typed_column

_NEAR = 50  # rows that are looked at to judge a header or a column
_MOST_SIDE_BY_SIDE = 50
_LONGEST_NAME = 40
_NOT_A_NAME = re.compile(r"[\d@]|[.!]$")
_MISSING = ("-", "n/a", "na", "null")
# Where nothing in a table of words shows its header, what people commonly call a column does.
_COLUMN_NAME = re.compile(
    r"(?i)(?:\w+ )?(?:name|id|code|title|role|type|category|status|description|item|product|project|task|department"
    r"|supplier|vendor|customer|client|company|employee|owner|contact|e-?mail|phone|address|town|city|country|region"
    r"|location|vehicle|date|note|comment)s?"
)


def regions(rows: list[Row]) -> Iterator[list[Row]]:
    """Each table with its titles and notes, from the top, and from the left. No row is empty."""
    for band in stacked(rows):
        if cuts := _cuts(band):
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                yield from stacked(_between(band, start, end))
        else:
            yield band


def stacked(rows: list[Row]) -> Iterator[list[Row]]:
    """An empty row ends a table only if a new header follows."""
    start, wide = 0, list[Row]()  # the rows of more than one cell since `start`
    gap: int | None = None  # the first empty row since the last of those
    for index, row in enumerate(rows):
        if gap is None and index and row.number > rows[index - 1].number + 1:
            gap = index
        if row.width < 2:
            continue
        titles = 0 if gap is None else index - gap
        if gap is not None and wide and _starts_table(row, titles, wide, rows[index + 1 : index + _NEAR]):
            yield rows[start:gap]
            start, wide = gap, []
        wide.append(row)
        gap = None
    if rows:
        yield rows[start:]


def _starts_table(row: Row, titles: int, above: list[Row], below: list[Row]) -> bool:
    if not could_be_header(row.cells):
        return False
    under_values = [new for new, old in zip_longest(row.cells, above[-1].cells) if is_value(old) and cell_text(new)]
    if under_values and not could_be_header(above[-1].cells):
        return any(cell_text(cell).lower() not in _MISSING for cell in under_values)
    return (
        len(above) > 1
        and bool(below)
        and _heads_words(row, titles, above[0], above[max(1, len(above) - _NEAR) :], below)
    )


def _heads_words(row: Row, titles: int, header: Row, above: list[Row], below: list[Row]) -> bool:
    """Whether a row of words, after rows of words, names columns."""
    names = {at: cell_text(cell) for at, cell in enumerate(row.cells) if is_filled(cell)}
    if not could_be_header(header.cells) or any(len(name) > _LONGEST_NAME for name in names.values()):
        return False
    if row.is_bold and not above[-1].is_bold and not below[0].is_bold:
        return True
    if any(cell_text(_at(other, at)) == name for other in above for at, name in names.items()):
        return False
    if names.keys() - _columns([header, *above]):
        return True
    if (header.is_bold and not row.is_bold) or any(map(_NOT_A_NAME.search, names.values())):
        return False
    if any(is_value(_at(below[0], at)) and not any(is_value(_at(other, at)) for other in above) for at in names):
        return True
    is_named = [bool(_COLUMN_NAME.fullmatch(name)) or name in header.cells for name in names.values()]
    is_narrower = min(other.width for other in above) > len(_columns([row, *below])) and len(below) > 1
    unlike = sum(_is_unlike(name, [_at(each, at) for each in (*above, *below[:2])]) for at, name in names.items())
    # Within a table, one row is left empty, or as many between all of its groups.
    steps = [after.number - before.number for before, after in pairwise(above)]
    is_far = below[0].number == row.number + 1 and row.number - titles - above[-1].number > max([2, *steps])
    return is_named[0] or sum(is_named) > len(names) / 2 or unlike >= len(names) / 2 or is_narrower or is_far


def _is_unlike(name: str, cells: Sequence[Entry]) -> bool:
    """Such as one word between full names, or between addresses."""
    shapes = [_shape(text) for cell in cells if (text := cell_text(cell))]
    return " " not in name and len(shapes) > 2 and _shape(name) not in shapes


def _shape(text: str) -> tuple[bool, ...]:
    return " " in text, text.isupper(), text[0].islower(), bool(_NOT_A_NAME.search(text))


def _columns(rows: list[Row]) -> set[int]:
    return {at for row in rows for at, cell in enumerate(row.cells) if is_filled(cell)}


def _cuts(rows: list[Row]) -> list[int]:
    """The columns at which a further table starts."""
    wide = [row for row in rows if row.width > 1]
    width = max((len(row.cells) for row in wide), default=0)
    used = [at for at in range(width) if any(is_filled(_at(row, at)) for row in wide)]
    starts = [at for before, at in pairwise(used) if at > before + 1]
    cuts = used[:1]
    for start, end in zip(starts[:_MOST_SIDE_BY_SIDE], [*starts[1:], None], strict=False):
        if _stands_apart(_between(rows, cuts[-1], start), _between(rows, start, end)):
            cuts.append(start)
    return cuts[1:]


def _stands_apart(left: list[Row], right: list[Row]) -> bool:
    """After a spacer, the same rows go on with more figures. A table of its own has its own rows, or own labels."""
    ours, theirs = ([row for row in side if row.width > 1] for side in (left, right))
    if len(ours) < 2 or len(right) < 2:
        return False
    beside = {row.number for row in left}
    if sum(row.number not in beside for row in (theirs or right)[1:]) > 1:
        return True
    if len(theirs) < 2 or not could_be_header(theirs[0].cells):
        return False
    name, *labels = (row.cells[0] for row in theirs[:_NEAR])
    if theirs[0].number not in {row.number for row in ours if could_be_header(row.cells)} or name == ours[0].cells[0]:
        return True
    labels = [label for label in labels if is_filled(label)]
    is_words = not any(isinstance(value, int | float) for value in typed_column(labels, False))
    is_shorter = theirs[-1].number < ours[-1].number - 1 and theirs[-1].number - theirs[0].number < len(theirs)
    return is_words and (len(set(labels)) == len(labels) > 1 or (bool(labels) and is_shorter))


def _between(rows: list[Row], start: int, end: int | None) -> list[Row]:
    return [part for row in rows if (part := replace(row, cells=row.cells[start:end])).width]


def _at(row: Row, column: int) -> Entry:
    return row.cells[column] if column < len(row.cells) else None
