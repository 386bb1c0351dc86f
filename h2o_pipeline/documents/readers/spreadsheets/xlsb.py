"""XLSB files, of which only the values are read."""

from collections.abc import Iterator

from python_calamine import CalamineWorkbook, SheetTypeEnum

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.spreadsheets.types import Sheet
from h2o_pipeline.documents.source import Source


def sheets(source: Source, outline: Outline) -> Iterator[Sheet]:
    with source.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
    outline.warnings.append(
        f"{source.name} is XLSB, so its formats and comments are unread (12% reads as 0.12). Save it as XLSX."
    )
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    source.check_pages(len(names), "sheets")
    for done, name in enumerate(names, 1):
        sheet, held = Sheet(name), book.get_sheet_by_name(name)
        above, beside = held.start or (0, 0)
        for row, cells in enumerate(held.to_python(), above + 1):
            sheet.cells[row] = {column: cell for column, cell in enumerate(cells, beside + 1) if cell != ""}
        yield sheet
        source.progress(done, len(names))
