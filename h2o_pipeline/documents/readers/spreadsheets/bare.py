"""A workbook's values alone: those of XLSB, and of an XLS file that is too irregular to be read in full."""

from collections.abc import Iterator

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.spreadsheets.types import Sheet
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import office_password


def sheets(source: Source, outline: Outline) -> Iterator[Sheet]:
    with source.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
        except PasswordError as error:
            raise office_password(source.name) from error
    outline.warnings.append(
        f"Only the values of {source.name} are read, with no formats or comments (12% reads as 0.12). Save it as XLSX."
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
