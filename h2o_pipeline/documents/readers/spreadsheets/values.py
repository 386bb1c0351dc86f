"""Makes a cell's entry: the text that its author sees, with the exact value beside it."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from h2o_pipeline.documents.readers.number_formats import DAYS_TO_1904, kind_of, shown
from h2o_pipeline.documents.tables import Entry, Shown, cell_text
from h2o_pipeline.documents.types import Cell
from h2o_pipeline.documents.typography import Look

_EPOCH = datetime(1899, 12, 30)
_LAST_DAY = 2_958_465  # of the year 9999
_FALSE_LEAP_DAY = 60  # Excel counts a 29 February 1900
_MOST_DAYS = 1000  # under a format of the clock, more is a date and not a sum of hours
_CODE = re.compile(r"^\D*0\d|\w-\d|\) \d")  # 02139, AC-417, (617) 555
_NAMED_DAY = re.compile(r"(?=.*[^\W\d]{3})(?=.*\d{4})(?=.*(?<![\d:])\d\d?(?![\d:]))")
_NAMED_MONTH = re.compile(r"[^\W\d]{3,}\W+\d{4}")


def number_entry(number: float, code: str, date1904: bool) -> Entry:
    return number if code == "General" else _formatted(number, code, date1904)


@lru_cache(maxsize=16_384)
def _formatted(number: float, code: str, date1904: bool) -> Entry:
    kind, text = kind_of(code), shown(number, code, date1904)
    if kind == "duration" or (kind == "time" and not 0 <= number < 1 and number < _MOST_DAYS):
        return Shown(text, _span(number))
    if kind == "time" and number < 1:
        return Shown(text, (_EPOCH + _span(number)).time())
    if kind in ("date", "time"):
        if not 0 < number < _LAST_DAY - DAYS_TO_1904:
            return number
        return entry(text, _EPOCH + _span(number + (DAYS_TO_1904 if date1904 else number < _FALSE_LEAP_DAY)))
    return entry(text, number / 100 if "%" in text and kind != "percentage" else number)


def entry(text: str, value: Cell) -> Entry:
    """A date that could be read in two ways has its ISO form after it. A code is text, as it is no amount."""
    if isinstance(value, datetime) and value.time() == datetime.min.time():
        value = value.date()
    if not text or text == cell_text(value):
        return value
    if isinstance(value, date):
        day = value.isoformat()[:10]
        is_clear = (
            day in re.sub("[/.]", "-", text)
            or _NAMED_DAY.match(text)
            or (value.day == 1 and _NAMED_MONTH.fullmatch(text))
        )
        return Shown(text if is_clear else f"{text} ({day})", value)
    if isinstance(value, float) and text.replace(" ", "").isalpha():  # Yes for 1
        return text
    is_code = isinstance(value, float) and value >= 0 and value.is_integer() and _CODE.search(text)
    return Shown(text, text if is_code else value)


def error_entry(text: str) -> Entry:
    """It stands where a value would, and a sum over its column says that it could not be read."""
    return Shown(text, text)


def look_of(is_struck: bool, shift: str) -> Look:
    return (
        "struck"
        if is_struck
        else "raised"
        if shift == "superscript"
        else "lowered"
        if shift == "subscript"
        else "plain"
    )


def _span(days: float) -> timedelta:
    return timedelta(milliseconds=round(min(max(days, -_LAST_DAY), _LAST_DAY) * 86_400_000))
