"""CSV and TSV, with the separator found from the content."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from h2o_pipeline.documents.encoding import decode, without_fence
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.spreadsheets.sheets import add_sheet, long_sheet
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import LONG, Packed, Row, is_value
from h2o_pipeline.documents.types import Reading

_SEPARATORS = "\t;|,"  # on a tie the comma loses, as numbers and sentences have it too
_SAMPLE_ROWS = 200

csv.field_size_limit(2**31 - 1)


def read(source: Source) -> Reading:
    text = without_fence(decode(source.read()))
    if hint := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's own way to say it
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _best_separator(text)
    dialect, warnings = {"quoting": csv.QUOTE_MINIMAL}, []
    try:
        deque(_records(text, separator, strict=True), maxlen=0)
    except csv.Error as error:
        if "end of data" in str(error):  # the open quote would swallow every later row
            dialect = {"quoting": csv.QUOTE_NONE}
            warnings.append(f"{source.name} has a quote that is never closed, so its quotes were read as text.")

    def rows() -> Iterator[Row]:
        records = enumerate(_records(text, separator, **dialect), 1)
        return (Row(number, cells) for number, cells in records if any(map(str.strip, cells)))

    if len(start := list(islice(rows(), LONG + 1))) > LONG:
        return Reading("", Packed(long_sheet(rows, separator == ";")), warnings=tuple(warnings))
    add_sheet(outline := Outline(), start, decimal_comma=separator == ";")
    return outline.reading(warnings=warnings)


def looks_delimited(text: str) -> bool:
    """Without a suffix to go by, only a very regular text is taken for a table."""
    separator = _best_separator(text)
    rows = _sample(text, separator)
    width, share = _regularity(rows)
    if len(rows) < 3 or width < 2 or share < 0.8 or (separator == "," and text.count(", ") > text.count(",") / 2):
        return False
    header = next(row for row in rows if len(row) == width)
    return all(0 < len(cell) < 50 for cell in header[1:]) and sum(bool(row[0]) for row in rows) > len(rows) / 2


def _records(text: str, separator: str, **dialect: int) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))  # a StringIO would hold four bytes a character
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)  # type: ignore[arg-type]


def _sample(text: str, separator: str) -> list[list[str]]:
    return [row for row in islice(_records(text[:200_000], separator), _SAMPLE_ROWS) if any(row)]


def _regularity(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(1, len(rows))


def _best_separator(text: str) -> str:
    shares = {separator: _regularity(_sample(text, separator))[1] for separator in _SEPARATORS}
    best = max(shares, key=lambda separator: shares[separator] * (0.8 if separator == "," else 1))
    lines = [line for line in text[:10_000].split("\n") if line.strip()]
    if best == "," and lines and "," not in lines[0] and all(map(is_value, lines[1:-1] or [""])):
        return ";"  # a single column of numbers with decimal commas
    return best if shares[best] else ","
