"""Reads a column's cells as one kind of value, a batch of rows at a time, and keeps what a reader should know of it."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from h2o_pipeline.documents.tables import cell_text, typed_column
from h2o_pipeline.documents.types import Cell
from h2o_pipeline.phrases import SIGNS

Kind = Literal["number", "date", "text"]
Value = float | str | None  # a date is ISO text

_BLANKS = frozenset(["-", "--", "–", "—", "?", "n/a", "na", "n.a.", "nan", "null", "none", "tbd", "tbc", "#n/a"])
_WITH_UNIT = re.compile(
    r"(?:(USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CNY|[A-Z]{1,2}\$|kr\.?|Rs\.?) ?)?"
    r"([-+(]?[$€£]?\d[\d.,' ]*?\)?) ?([^\W\d][\w/²]{0,7}|°[CF]?)?"
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?(\.\d+)?")
_FIRST_NUMBER = re.compile(r"(?:(?<!\w)[-−])?\d+(?:,\d{3})*(?:\.\d+)?")
_MOSTLY = 0.8
MOST_VALUES = 5_000


class Column:
    """The first batch decides its kind."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind: Kind | None = None
        self.written: dict[Value, str] = {}  # its first distinct values, as the table has them
        self.filled = 0
        self.span: tuple[Value, ...] = ()  # its least and greatest number or date
        self._units, self._unread = Counter[str](), Counter[str]()

    @classmethod
    def merged(cls, columns: Sequence["Column"]) -> "Column":
        """One column of several tables that are read as one."""
        if len(columns) == 1:
            return columns[0]
        whole = cls(columns[0].name)
        whole.kind = max(columns, key=lambda each: each.filled).kind
        for each in columns:
            whole.written, whole.filled = whole.written | each.written, whole.filled + each.filled
            whole._units += each._units
            whole._unread += each._unread if whole.kind in (each.kind, "text") else Counter(each.written.values())
        ends = sorted(end for each in columns if each.kind == whole.kind for end in each.span)  # type: ignore[type-var]
        whole.span = (*ends[:1], *ends[-1:])
        return whole

    @property
    def unit(self) -> str:
        return next(iter(self._units)) if len(self._units) == 1 else ""

    @property
    def is_key(self) -> bool:
        return len(self.written) >= min(self.filled, MOST_VALUES) > 1

    @property
    def is_clock(self) -> bool:
        """Whether it holds times or durations, which count as seconds."""
        return self.kind == "text" and self._share(_CLOCK) > 0.5

    @property
    def holds_numbers(self) -> bool:
        return self.kind == "number" or (self.kind == "text" and self._share(_FIRST_NUMBER) > 0.5)

    @property
    def doubt(self) -> str:
        """A warning for every answer that uses it."""
        if len(self._units) > 1:
            return f"{self.name} mixes units ({', '.join(sorted(self._units))}), which were not converted."
        lost, example = self._unread.total(), next(iter(self._unread), "")
        return f"{lost} of the cells in {self.name} could not be read as {self.kind}s, such as “{example}”." * bool(
            lost
        )

    def read(self, cells: Sequence[Cell], texts: Sequence[str]) -> list[Value]:
        """`texts` are the cells as they were written, with the signs and units that typing took off."""
        distinct = {text: cell for text, cell in zip(texts, cells, strict=True) if text.strip("-–— ")}
        given = {text: cell for text, cell in distinct.items() if text.lower() not in _BLANKS}
        dates = {text: day for text, cell in given.items() if (day := _date(cell))} if self.kind != "number" else {}
        numbers, units = _numbers(given) if self.kind in (None, "number") and not dates else ({}, Counter())
        if not self.kind:
            counts = Counter(text for text in texts if text in given)
            is_read = given and sum(counts[text] for text in dates or numbers) >= _MOSTLY * counts.total()
            is_code = len(units) > 1 and not set(units) & set(SIGNS)  # such as 4B and 12C, or 1st and 2nd
            self.kind = "text" if not is_read or is_code else "date" if dates else "number"
        kinds: dict[Kind, dict[str, Value]] = {"date": {**dates}, "number": {**numbers}}
        known = kinds.get(self.kind, dict(zip(distinct, distinct, strict=True)))
        if self.kind != "text":
            self._units += units
            self._unread.update(text for text in texts if text in given and text not in known)
            ends = sorted([*self.span, *known.values()])  # type: ignore[type-var]
            self.span = (*ends[:1], *ends[-1:])
        for text in list(known)[: MOST_VALUES * (len(self.written) < MOST_VALUES)]:
            self.written.setdefault(known[text], text)
        values = list(map(known.get, texts))
        self.filled += len(values) - values.count(None)
        return values

    def _share(self, pattern: re.Pattern[str]) -> float:
        texts = list(self.written.values())[:50]
        return sum(bool(pattern.search(text)) for text in texts) / max(1, len(texts))


def number_in(value: Value) -> float | None:
    """The first number of a text. 1:30 and 0:01:30 are both 90."""
    if not isinstance(value, str):
        return value
    if clock := _CLOCK.search(value):
        parts = [int(part) for part in reversed(clock.groups()[:3]) if part]
        return sum(part * 60**at for at, part in enumerate(parts)) + float(clock[4] or 0)
    found = _FIRST_NUMBER.search(value)
    return float(found[0].replace(",", "").replace("−", "-")) if found else None


def _numbers(cells: dict[str, Cell]) -> tuple[dict[str, float], Counter[str]]:
    """A percentage is its figure as written: 7% is 7."""
    found = {
        text: match for text, cell in cells.items() if isinstance(cell, str) and (match := _WITH_UNIT.fullmatch(cell))
    }
    if any(re.fullmatch(r"0\d+|\d{16,}", text) for text in found):
        return {}, Counter()
    typed = dict(zip(found, typed_column([match[2] for match in found.values()], False), strict=True))
    numbers, units = {}, Counter[str]()
    for text, cell in cells.items():
        number, match = typed.get(text, cell), found.get(text)
        if isinstance(number, int | float) and not isinstance(number, bool):
            suffix = (match[3] or match[1] or "") if match else ""
            times = _MULTIPLES.get(suffix, 100 if "%" in text else 1)
            numbers[text] = float(f"{number * times:.15g}") if times > 1 else number
            units.update(set(text).intersection("%" + SIGNS) or ([suffix] if suffix and times == 1 else ()))
    return numbers, units


def _date(cell: Cell) -> str | None:
    if isinstance(cell, date):
        return cell_text(cell)[:19]
    for form in (
        ("%Y-%m", "%b %Y", "%B %Y") if isinstance(cell, str) and re.fullmatch(r"\d{4}-\d\d|\w+ \d{4}", cell) else ()
    ):
        with suppress(ValueError):
            return datetime.strptime(str(cell), form).date().isoformat()
    return None
