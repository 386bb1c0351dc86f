"""Makes a table's blocks: a line of text a row, as it was written, and the typed cells beside it."""

import math
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import islice, zip_longest
from typing import Any

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.types import Block, Box, Cell, Place, Table

_AMOUNT = re.compile(
    r"(?P<before>(?:[-+−($€£¥₹] ?){0,3})(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?)(?P<exponent>[eE][-+][0-9]{1,2})?"
    r"(?P<after>(?: ?[-)%$€£¥₹]){0,3})"
)
_WITH_POINT = re.compile(r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})?(?:\.\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_ISO_DATE = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d(?:[T ]\d\d:\d\d.*)?")
_LOCAL_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})")
_NAMED_DATE = re.compile(r"(?:\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \d\d?, )\d{4}")
_ANY_VALUE = re.compile("|".join([_AMOUNT.pattern, _ISO_DATE.pattern, _LOCAL_DATE.pattern, _NAMED_DATE.pattern]))
_NAMED_DATE_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TRUTHS = {"true": True, "false": False}
_EXACT_DIGITS = 15  # more than a float holds is an identifier
LONG = 20_000  # rows
_PART = 5_000
# A code such as 007, a date that must be day first or month first, and a decimal comma or point.
_TELLING = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^0\d+$",
        r"^(?:1[3-9]|2\d|3[01])[-/.]\d\d?[-/.]\d{4}$",
        r"^\d\d?[-/.](?:1[3-9]|2\d|3[01])[-/.]\d{4}$",
        r"^[^\w\n]*[\d.]+,\d\d?[^\w\n]*$",
        r"^[^\w\n]*[\d,]+\.\d\d?[^\w\n]*$",
    )
]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return tidy_line(cell)
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def is_value(cell: Cell) -> bool:
    """Whether it is a number or a date, as opposed to words."""
    if not isinstance(cell, str):
        return cell is not None
    return bool(_ANY_VALUE.fullmatch(_narrow(cell.strip())))


def typed_column(cells: Sequence[Cell], decimal_comma: bool) -> list[Cell]:
    """`decimal_comma` decides on 1,234 and 1.234 where no other cell of the column does."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    comma = writes_decimal_comma(texts)
    day_first = _writes_day_first(texts)
    has_codes = any(re.fullmatch(r"0\d+", text) for text in texts)  # such as postcodes
    values = {
        text: text if has_codes else _typed(text, decimal_comma if comma is None else comma, day_first)
        for text in texts
        if text
    }
    return [values.get(cell) if isinstance(cell, str) else _plain(cell) for cell in cells]


def writes_decimal_comma(texts: set[str]) -> bool | None:
    """None where the texts would read either way."""
    votes = 0
    for text in texts:
        if ("," in text or "." in text) and (amount := _AMOUNT.fullmatch(text)):
            votes += bool(_WITH_POINT.fullmatch(amount["digits"].translate(_SWAP_MARKS)))
            votes -= bool(_WITH_POINT.fullmatch(amount["digits"]))
    return votes > 0 if votes else None


def _writes_day_first(texts: set[str]) -> bool | None:
    dates = [found for text in texts if (found := _LOCAL_DATE.fullmatch(text))]
    day_first = any(int(found[1]) > 12 for found in dates)
    month_first = any(int(found[3]) > 12 for found in dates)
    if day_first != month_first:
        return day_first
    return True if not day_first and all(found[2] == "." for found in dates) else None


def _plain(cell: Cell) -> Cell:
    """Spreadsheets keep whole numbers as floats."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 10**_EXACT_DIGITS else cell


def _typed(text: str, decimal_comma: bool, day_first: bool | None) -> Cell:
    if not is_value(text):
        return _TRUTHS.get(text.lower(), text)
    number = _number(_narrow(text), decimal_comma)
    return (_date(_narrow(text), day_first) or text) if number is None else number


def _narrow(text: str) -> str:
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def _number(text: str, decimal_comma: bool) -> int | float | None:
    if not (amount := _AMOUNT.fullmatch(text)):
        return None
    digits = amount["digits"].translate(_SWAP_MARKS) if decimal_comma else amount["digits"]
    signs = amount["before"] + amount["after"]
    if not _WITH_POINT.fullmatch(digits) or ("(" in signs) != (")" in signs):
        return None
    digits = re.sub(r"[,'’ ]", "", digits)
    if len(digits.partition(".")[0]) > _EXACT_DIGITS:
        return None
    sign = -1 if set(signs) & set("-−(") else 1
    if "%" in signs:
        return sign * float(digits + "e-2")
    return sign * (float(digits + (amount["exponent"] or "")) if "." in digits or amount["exponent"] else int(digits))


def _date(text: str, day_first: bool | None) -> date | None:
    try:
        if _ISO_DATE.fullmatch(text):
            iso = re.sub("[/.]", "-", text[:10]) + text[10:]
            return datetime.fromisoformat(iso) if text[10:] else date.fromisoformat(iso)
        if (local := _LOCAL_DATE.fullmatch(text)) and day_first is not None:
            day, month = (local[1], local[3]) if day_first else (local[3], local[1])
            return date(int(local[4]), int(month), int(day))
    except ValueError:
        return None
    for form in _NAMED_DATE_FORMATS if _NAMED_DATE.fullmatch(text) else ():
        try:
            return datetime.strptime(text.replace("-", " "), form).date()
        except ValueError:
            continue
    return None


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


class Packed(Sequence[Block]):
    """Blocks that are unpacked one at a time. Packed, rows take a quarter of the memory."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._packed = [pickle.dumps(block) for block in blocks]

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, at: Any) -> Any:
        return tuple(map(pickle.loads, self._packed[at])) if isinstance(at, slice) else pickle.loads(self._packed[at])


def parts(rows: Callable[[], Iterator[Row]], place: Place, has_header: bool | None, comma: bool) -> Iterator[Block]:
    """`rows` is gone through twice. The cells that decide how a column is typed may be anywhere in it."""
    witnesses, left = _witnesses(islice(rows(), 1, None)), rows()
    start = list(islice(left, 10))
    sample = table_block(start, place, has_header, comma).table
    header = start[:1] if sample and sample.header else []
    part = [*start[len(header) :], *islice(left, _PART)]
    while part:
        block = table_block([*header, *part, *witnesses], place, bool(header), comma)
        assert block.table
        numbers = block.table.row_numbers[: len(part)]
        text = block.text.rsplit("\n", len(witnesses))[0]
        table = Table(block.table.header, block.table.rows[: len(part)], numbers)
        yield Block(text, replace(place, rows=(numbers[0], numbers[-1])), table)
        part = list(islice(left, _PART))


def _witnesses(rows: Iterator[Row]) -> list[Row]:
    """Rows of those cells, to be typed along with every part. Each column that is ever filled has one."""
    found: list[dict[object, Cell]] = []
    while part := list(islice(rows, _PART)):
        for at, column in enumerate(zip_longest(*(row.cells for row in part))):
            found += [{}] * (at == len(found))
            if not found[at] and (cell := next(filter(is_filled, column), None)) is not None:
                found[at]["any"] = cell
            text = "\n".join({cell.strip() for cell in column if isinstance(cell, str)})
            found[at] |= {each: match[0] for each in _TELLING if each not in found[at] and (match := each.search(text))}
    return [Row(0, cells) for cells in zip_longest(*(each.values() for each in found))]
