"""Shows a number as an Excel format code does: 12.5%, £18,400.50, 02139, 41:45."""

from functools import lru_cache
from typing import Any

from duke_sheets import Workbook

_DAYS_TO_1904 = 1462


def shown(value: float, code: str, date1904: bool = False) -> str:
    """With no code, or one that shows nothing, it is the number in full."""
    if code.lower() in ("", "general"):
        return f"{value:.15g}"
    sheet = _sheet_in(code)
    sheet.set_cell("A1", value + _DAYS_TO_1904 if date1904 and ("yy" in code or "mmm" in code) else value)
    return " ".join(sheet.get_formatted_value_at(0, 0).split()) or f"{value:.15g}"


@lru_cache(maxsize=256)
def _sheet_in(code: str) -> Any:
    """The library formats only cells, so each code has a sheet of one cell."""
    sheet = Workbook().get_sheet(0)
    sheet.set_cell_style("A1", {"number_format": {"format_type": "custom", "format_string": code}})
    return sheet
