"""Shows a number as an Excel format code does: 12.5%, £18,400.50, 02139, 41:45."""

import re
from functools import lru_cache
from typing import Any, Literal

from duke_sheets import Workbook

from h2o_pipeline.documents.encoding import tidy

Kind = Literal["general", "number", "percentage", "date", "time", "duration"]

DAYS_TO_1904 = 1462
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*\]')
_KINDS: dict[Kind, str] = {
    "general": r"^(?:general|standard|g/.*|@|);*$",
    "duration": r"\[",
    "date": r"[dy]|mmm|^[^hs]*m[^hs]*$",
    "time": r"[hs]",
    "percentage": "%",
    "number": "",
}
_IN_THOUSANDS = re.compile(r"[0#],+(?![0#?,])")
_NUDGE = 1 + 2**-51
_EXACT = 1e14
# Those whose look depends on the reader's country, or that the library does not know.
_BUILT_IN = {
    **dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    22: "yyyy-mm-dd hh:mm",
    41: "#,##0;(#,##0);-",
    42: "$#,##0;$(#,##0);$-",
    43: "#,##0.00;(#,##0.00);-",
    44: "$#,##0.00;$(#,##0.00);$-",
}


def shown(value: float, code: str, date1904: bool = False) -> str:
    """With no code, or one that shows nothing, it is the number in full. A minus that is only a colour is written."""
    if _is_plain(code) or not abs(value) < _EXACT:
        return f"{value:.15g}"
    kind, sheet = kind_of(code), _sheet_in(code)
    if value < 0 and kind in ("time", "duration"):
        return "-" + shown(-value, code)
    if kind == "date":
        value += DAYS_TO_1904 * date1904
    elif value % 1 or _IN_THOUSANDS.search(code):
        value *= _NUDGE  # Excel rounds 1.005 up; and the library cuts a whole number off, where it scales one
    sheet.set_cell("A1", value)
    text = " ".join(sheet.get_formatted_value_at(0, 0).split()) or f"{value:.15g}"
    if value < 0 and not re.search(r"[-−(▲△▼]|(?<![A-Za-z])[CD][Rr]\b", text) and re.search("[1-9]", text):
        return "-" + text
    return text


@lru_cache(maxsize=256)
def kind_of(code: str) -> Kind:
    signs = _LITERAL.sub("", code.lower()).partition(";")[0].strip()
    return next(kind for kind, pattern in _KINDS.items() if re.search(pattern, signs))


@lru_cache(maxsize=256)
def built_in(number: int) -> str:
    """The code that a file names only by its number."""
    style = _styled({"format_type": "builtin", "id": number}).get_cell_style_at(0, 0)
    return _BUILT_IN.get(number) or (style.number_format.format_string if style else "General")


@lru_cache(maxsize=256)
def _is_plain(code: str) -> bool:
    return kind_of(code) == "general" and not re.search(r'["\\]|\[\$[^-]', code)


@lru_cache(maxsize=256)
def _sheet_in(code: str) -> Any:
    is_by_era = kind_of(code) == "date" and re.search("[geb]", _LITERAL.sub("", code.lower()))  # unknown to the library
    return _styled({"format_type": "custom", "format_string": "yyyy-mm-dd" if is_by_era else tidy(code)})


def _styled(number_format: dict[str, str | int]) -> Any:
    """The library formats only cells, so each code has a sheet of one cell."""
    sheet = Workbook().get_sheet(0)
    sheet.set_cell_style("A1", {"number_format": number_format})
    return sheet
