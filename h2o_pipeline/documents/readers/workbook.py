"""Excel and OpenDocument spreadsheets. A formula gives the value that was saved with it."""

from datetime import timedelta
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import open_package
from h2o_pipeline.documents.readers.sheets import add_sheet
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Row
from h2o_pipeline.documents.types import Cell, Reading, office_password


def read(source: Source) -> Reading:
    if source.read(2) == b"PK":
        with open_package(source):  # for its check of the unpacked size
            pass
    outline = Outline()
    with source.open() as stream:
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
        except PasswordError as error:
            raise office_password(source.name) from error
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        source.check_pages(len(names), "sheets")
        for done, name in enumerate(names, 1):
            sheet = workbook.get_sheet_by_name(name)
            above, beside = sheet.start or (0, 0)
            grid = [[_cell(value) for value in row] for row in sheet.to_python()]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                _fill_down(grid, top - above, bottom - above, left - beside)
            outline.turn_to(sheet=name)
            add_sheet(outline, [Row(number, cells) for number, cells in enumerate(grid, above + 1)])
            source.progress(done, len(names))
    return outline.reading()


def _cell(value: Any) -> Cell:
    return str(value) if isinstance(value, timedelta) else value


def _fill_down(grid: list[list[Cell]], top: int, bottom: int, column: int) -> None:
    """A label merged over several rows names each of them. A merged number must not count twice."""
    if 0 <= top < len(grid) and 0 <= column < len(grid[top]) and isinstance(label := grid[top][column], str):
        for row in grid[top + 1 : bottom + 1]:
            if any(cell != "" for cell in row):
                row[column] = label
