"""The cells of an XLSX file, a row at a time. Libraries that read it either fill in the whole grid or lose the runs."""

from collections.abc import Iterator
from itertools import islice, product

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, Package, attribute, number, relation_id
from h2o_pipeline.documents.readers.spreadsheets.formulas import Calculator
from h2o_pipeline.documents.readers.spreadsheets.streaming import elements
from h2o_pipeline.documents.readers.spreadsheets.types import At, Formula, Sheet, at_of, column_of
from h2o_pipeline.documents.readers.spreadsheets.values import (
    Style,
    error_entry,
    in_look,
    number_entry,
    rich_entry,
)
from h2o_pipeline.documents.readers.spreadsheets.xlsx_notes import notes_of, picture_in_cell
from h2o_pipeline.documents.readers.spreadsheets.xlsx_text import TRUE, Text, styles_of, text_of, unescaped
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Entry

_PLAIN = Style()
_LARGEST_ARRAY = 100_000  # cells


def sheets(source: Source, package: Package, outline: Outline) -> Iterator[Sheet]:
    book = _Workbook(package, outline.struck)
    calculator = Calculator(lambda path: path.write_bytes(source.read()), book.date1904)
    source.check_pages(len(book.parts), "sheets")
    for done, (name, part) in enumerate(book.parts, 1):
        if part:
            sheet = book.sheet(name, part)
            calculator.fill(sheet)
            yield sheet
        else:
            outline.warnings.append(f"The sheet {name} of {source.name} is missing. Save or download the file again.")
        source.progress(done, len(book.parts))


class _Workbook:
    def __init__(self, package: Package, struck: list[str]) -> None:
        self._package, self._struck, self._main = package, struck, package.main_part()
        root, parts = package.xml(self._main), package.related(self._main, "worksheet")
        others = {
            key for kind in ("chart", "dialog", "xlMacro", "xlIntlMacro") for key in self._related(kind + "sheet")
        }
        listed = [(each.get("name", ""), relation_id(each)) for each in root.iterfind("{*}sheets/{*}sheet")]
        self.parts = [(name, parts.get(key)) for name, key in listed if key and key not in others]
        self.date1904 = attribute(root.find("{*}workbookPr"), "date1904") in TRUE
        self._is_stale = attribute(root.find("{*}calcPr"), "fullCalcOnLoad") in TRUE
        self._styles = {
            str(at): style
            for each in package.related_xml(self._main, "styles")
            for at, style in enumerate(styles_of(each))
        }
        self._strings = [
            text_of(each) for part in self._related("sharedStrings").values() for each in elements(package, part, "si")
        ]

    def sheet(self, name: str, part: str) -> Sheet:
        sheet, row, has_results = Sheet(name), 0, False
        for element in elements(self._package, part, "row", "mergeCell"):
            if element.tag.endswith("row"):
                row = int(element.get("r") or row + 1)
                has_results |= self._add_row(sheet, row, element)
            elif element.get("ref"):
                sheet.merges.append(_corners(element.get("ref")))
        if has_results and not self._is_stale:
            sheet.unsaved = {at: formula for at, formula in sheet.unsaved.items() if not formula.may_be_saved}
        for table in self._package.related_xml(part, "table"):  # however its header looks
            sheet.bold_rows.add(_corners(table.get("ref", "A1"))[0].row)
        sheet.notes += notes_of(self._package, part, self._struck)
        return sheet

    def _related(self, kind: str) -> dict[str, str]:
        return self._package.related(self._main, kind)

    def _add_row(self, sheet: Sheet, row: int, element: Element) -> bool:
        """Whether a formula in it has a value that was certainly worked out."""
        cells: dict[int, Entry] = {}
        column, is_bold, has_results = 0, True, False
        for cell in element:
            column = column_of(name.rstrip("0123456789")) if (name := cell.get("r")) else column + 1
            saved = formula = inline = None
            for child in cell:
                if (last := child.tag[-1]) == "v":
                    saved = child.text
                elif last == "f":
                    formula = child
                elif last == "s":
                    inline = child
            if saved is None and formula is None and inline is None:
                continue
            kind, style = cell.get("t", "n"), self._styles.get(cell.get("s", "0"), _PLAIN)
            if formula is not None and style.look != "struck":
                if saved == "0" or (saved is None and inline is None and (kind != "str" or self._is_stale)):
                    unsaved = Formula(formula.text or "", style.code, saved == "0" and not self._is_stale)
                    sheet.unsaved |= dict.fromkeys(_results(formula, At(row, column)), unsaved)
                else:
                    has_results = True
            if kind == "e" and (picture := picture_in_cell(self._package, At(row, column), number(cell, "vm", 0))):
                sheet.notes.append(picture)
            elif (entry := self._entry(kind, saved, inline, style)) != "":
                cells[column], is_bold = entry, is_bold and style.is_bold
        if cells:
            sheet.cells[row] |= cells
            sheet.bold_rows.update([row] * is_bold)
        return has_results

    def _entry(self, kind: str, saved: str | None, inline: Element | None, style: Style) -> Entry:
        cell: Entry | Text
        if inline is not None:
            cell = text_of(inline)
        elif not saved or saved.isspace():
            return ""
        elif kind == "s":
            cell = self._strings[int(saved)]
        elif kind == "n":
            try:
                cell = number_entry(float(saved), style.code, self.date1904)
            except ValueError:  # some programs leave out the type of a text
                cell = saved
        else:
            cell = saved in TRUE if kind == "b" else error_entry(saved) if kind == "e" else unescaped(saved)
        if isinstance(cell, list):
            return rich_entry(cell, style.look, self._struck)
        return in_look(cell, style.look, self._struck)


def _results(formula: Element, at: At) -> list[At]:
    """An array formula fills a range."""
    first, last = _corners(formula.get("ref")) if formula.get("t") == "array" and formula.get("ref") else (at, at)
    every = product(range(first.row, last.row + 1), range(first.column, last.column + 1))
    return [At(*each) for each in islice(every, _LARGEST_ARRAY)]


def _corners(reference: str) -> tuple[At, At]:
    names = reference.split(":")
    return at_of(names[0]), at_of(names[-1])
