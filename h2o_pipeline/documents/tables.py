"""Makes a table's blocks: a line of text a row, as it was written, and the typed cells beside it."""

import math
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from itertools import islice, zip_longest
from typing import Any, NamedTuple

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


class Shown(NamedTuple):
    """A value that a format shows in its own way: 12.5% for 0.125."""

    text: str
    value: Cell


class Covered(Shown):
    """A further column of a merged cell. It is written out, but makes no row wider and no column filled."""


Entry = Cell | Shown


def cell_text(cell: Entry) -> str:
    if isinstance(cell, str):
        return tidy_line(cell)
    if isinstance(cell, Shown):
        return cell.text
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return "-" * (cell.days < 0) + f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def value_of(cell: Entry) -> Cell:
    return cell.value if isinstance(cell, Shown) else cell


def is_value(cell: Entry) -> bool:
    """Whether it is a number or a date, as opposed to words."""
    if not isinstance(cell, str):
        return is_filled(cell)
    return bool(_ANY_VALUE.fullmatch(_narrow(cell.strip())))


def typed_column(cells: Sequence[Entry], decimal_comma: bool) -> list[Cell]:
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
    if any(map(_is_code, _of_type(cells, Shown))):
        cells = [Shown(cell.text, cell.text) if type(cell) is Shown else cell for cell in cells]  # 10001 under 02139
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


def _is_code(cell: Shown) -> bool:
    return isinstance(cell.value, str) and not cell.text.startswith(("#", "="))


def _of_type(cells: Sequence[Entry], kind: type) -> list[Any]:
    return [cell for cell in cells if type(cell) is kind]


def _plain(cell: Entry) -> Cell:
    """Spreadsheets keep whole numbers as floats."""
    if isinstance(cell, Shown):
        cell = cell.text if "|" in cell.text else cell.value
    if not isinstance(cell, float):
        return cell
    return int(cell) if cell.is_integer() and abs(cell) < 10**_EXACT_DIGITS else cell if math.isfinite(cell) else None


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
    cells: Sequence[Entry]
    box: Box | None = None
    is_bold: bool = False
    width: int = field(init=False)  # its filled cells

    def __post_init__(self) -> None:
        object.__setattr__(self, "width", sum(map(is_filled, self.cells)))

    @property
    def filled(self) -> list[Entry]:
        return [cell for cell in self.cells if is_filled(cell)]


def is_filled(cell: Entry) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None and type(cell) is not Covered


def row_text(cells: Sequence[Entry]) -> str:
    return _joined([cell_text(cell) for cell in cells])


def shown_cells(line: str, cells: Sequence[Cell]) -> list[str]:
    """A row's cells as they are shown. The typed `cells` tell which of its line's bars are their own."""
    pieces = line.split("|")
    for at, cell in enumerate(cells):
        if isinstance(cell, str) and "|" in cell:
            pieces[at : at + cell.count("|") + 1] = [cell]
    return [piece.strip() for piece in pieces]


def could_be_header(cells: Sequence[Entry]) -> bool:
    """Columns are named by words or by periods: beside a word, a run of years or dates is a header too."""
    values = [cell_text(value_of(cell)) for cell in cells if is_value(cell)]
    if all(re.fullmatch(r"(19|20)\d\d(-\d\d-\d\d)?", value) for value in values):
        return not values or (len(values) > 1 and not is_value(cells[0]))
    return False


def table_block(rows: Sequence[Row], place: Place, has_header: bool | None, decimal_comma: bool) -> Block:
    """`rows` are two or more, and none is empty. The block has one box a line, where the rows have boxes."""
    tidied = map(_tidied, zip_longest(*(row.cells for row in rows)))
    columns = [column for column in tidied if any(map(is_filled, column))]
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


def _tidied(column: Sequence[Entry]) -> list[Entry]:
    texts = {text: tidy_line(text) for text in {cell for cell in column if isinstance(cell, str)}}
    return [texts[cell] if isinstance(cell, str) else cell for cell in column]


def _joined(texts: Sequence[str]) -> str:
    """Empty cells keep their bars, so that each value stays under its header."""
    end = len(texts)
    while end and not texts[end - 1]:
        end -= 1
    return " | ".join(texts[:end]).strip()


def _differs_from_the_rest(columns: Sequence[Sequence[Entry]]) -> bool:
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
    found: list[dict[object, Entry]] = []
    while part := list(islice(rows, _PART)):
        for at, column in enumerate(zip_longest(*(row.cells for row in part))):
            found += [{}] * (at == len(found))
            if not found[at] and (cell := next(filter(is_filled, column), None)) is not None:
                found[at]["any"] = cell
            if "code" not in found[at] and (cell := next(filter(_is_code, _of_type(column, Shown)), None)):
                found[at]["code"] = cell
            text = "\n".join({cell.strip() for cell in column if isinstance(cell, str)})
            found[at] |= {each: match[0] for each in _TELLING if each not in found[at] and (match := each.search(text))}
    return [Row(0, cells) for cells in zip_longest(*(each.values() for each in found))]
