"""Works out the formulas that a program wrote without their values. What cannot be worked out stays a formula."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from h2o_pipeline.documents.readers.spreadsheets.types import At, Sheet
from h2o_pipeline.documents.readers.spreadsheets.values import error_entry, number_entry
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Entry

_MOST_RANGES = 20_000  # formulas that each go through a range: more could take the whole time limit
_TRUE_ERRORS = ("#DIV/0!", "#N/A")  # any other may be the library's own


class Calculator:
    def __init__(self, source: Source, save: Callable[[Path], object], date1904: bool) -> None:
        """`save` writes the workbook as XLSX, as the library opens only files."""
        self._save = save
        # What was locked must not reach the disk, and the library's functions count days from 1900.
        self._is_possible = not source.password and not date1904

    def fill(self, sheet: Sheet) -> None:
        """What it works out leaves `sheet.unsaved`."""
        ranges = sum(":" in formula.text for formula in sheet.unsaved.values())
        if not sheet.unsaved or ranges > _MOST_RANGES or not self._model:
            return
        names = [each["name"] for each in self._model.get_worksheets_properties()]
        for at, formula in list(sheet.unsaved.items()) if sheet.name in names else ():
            if (cell := self._result(names.index(sheet.name), at, formula.code)) is not None:
                sheet.cells[at.row][at.column] = cell
                del sheet.unsaved[at]

    def _result(self, sheet: int, at: At, code: str) -> Entry:
        value = self._model.get_cell_value(sheet, *at)
        if isinstance(value, str) and value.startswith("#") and "Error" in str(self._model.get_cell_type(sheet, *at)):
            return error_entry(value) if value in _TRUE_ERRORS else None
        return number_entry(value, code, False) if isinstance(value, float) else value

    @cached_property
    def _model(self) -> Any:
        import ironcalc

        if not self._is_possible:
            return None
        with TemporaryDirectory() as folder:
            self._save(path := Path(folder, "workbook.xlsx"))
            try:
                model = ironcalc.load_from_xlsx(str(path))
                model.evaluate()
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException:  # a panic in Rust is no `Exception`
                return None
        return model
