"""The cells of an XLSX file, a row at a time. Libraries that read it either fill in the whole grid or lose the runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, product

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, Package, attribute, name_of, number, relation_id
from h2o_pipeline.documents.readers.spreadsheets.formulas import Calculator
from h2o_pipeline.documents.readers.spreadsheets.streaming import elements
from h2o_pipeline.documents.readers.spreadsheets.types import At, Formula, Sheet, Style, at_of, column_of
from h2o_pipeline.documents.readers.spreadsheets.values import entry, error_entry, number_entry
from h2o_pipeline.documents.readers.spreadsheets.xlsx_notes import margin_note, notes_of, picture_in_cell
from h2o_pipeline.documents.readers.spreadsheets.xlsx_text import TRUE, Text, styles_of, text_of, unescaped
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Entry

# Nearly every cell of a long sheet is a number or a shared string, and is written so. To take those out before
# the XML is parsed halves the time.
_SIMPLE_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"(?: s="(\d+)")?(?: t="n"|( t="s"))?><v>(-?\d+(?:\.\d+)?)</v></c>')
_MARGINS = {"oddHeader": "Page header", "oddFooter": "Page footer"}
_PLAIN = Style()
_LARGEST_ARRAY = 100_000  # cells


def sheets(source: Source, package: Package, outline: Outline) -> Iterator[Sheet]:
    book = _Workbook(package, outline)
    calculator = Calculator(source, lambda path: path.write_bytes(source.read()), book.date1904)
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
    def __init__(self, package: Package, outline: Outline) -> None:
        self._package, self._outline, self._struck, self._main = package, outline, outline.struck, package.main_part()
        root, parts = package.xml(self._main), package.related(self._main, "worksheet")
        others = {
            key for kind in ("chart", "dialog", "xlMacro", "xlIntlMacro") for key in self._related(kind + "sheet")
        }
        listed = [(each.get("name", ""), relation_id(each)) for each in root.iterfind("{*}sheets/{*}sheet")]
        self.parts = [(name, parts.get(key)) for name, key in listed if key and key not in others]
        self.date1904 = attribute(root.find("{*}workbookPr"), "date1904") in TRUE
        self._is_stale = attribute(root.find("{*}calcPr"), "fullCalcOnLoad") in TRUE
        styles = package.related_xml(self._main, "styles")
        self._styles = {at: style for each in styles for at, style in enumerate(styles_of(each))}
        conditional = (form.find("{*}font/{*}strike") for each in styles for form in each.iterfind("{*}dxfs/{*}dxf"))
        self._striking = {
            str(at) for at, each in enumerate(conditional) if each is not None and each.get("val", "1") in TRUE
        }
        self._strings = [
            text_of(each)
            for part in self._related("sharedStrings").values()
            for each in elements(package.read(part), "si")
        ]

    def sheet(self, name: str, part: str) -> Sheet:
        sheet, row, has_results = Sheet(name), 0, False
        for element in elements(
            self._take_simple(sheet, self._package.read(part)), "row", "mergeCell", "cfRule", *_MARGINS
        ):
            if element.tag.endswith("row"):
                row, column = int(element.get("r") or row + 1), 0
                for cell in element:
                    column = at_of(cell.get("r")).column if cell.get("r") else column + 1
                    has_results |= len(cell) > 0 and self._add(sheet, At(row, column), cell)
            elif margin := _MARGINS.get(name_of(element)):
                sheet.notes.append(margin_note(margin, element.text or ""))
            elif element.get("dxfId") in self._striking:
                self._outline.warnings.append(
                    f"A rule strikes out some cells of the sheet {name}, and they are read as if it did not. "
                    "Delete the rows that no longer hold."
                )
            elif element.get("ref"):
                sheet.merges.append(_corners(element.get("ref")))
        if has_results and not self._is_stale:
            sheet.unsaved = {at: formula for at, formula in sheet.unsaved.items() if not formula.may_be_saved}
        for table in self._package.related_xml(part, "table"):
            if table.get("headerRowCount") != "0":  # a header, however it looks
                sheet.light_rows.discard(_corners(table.get("ref", "A1"))[0].row)
        sheet.notes += notes_of(self._package, part, self._struck)
        return sheet

    def _related(self, kind: str) -> dict[str, str]:
        return self._package.related(self._main, kind)

    def _take_simple(self, sheet: Sheet, xml: bytes) -> bytes:
        """Gives what is left of the XML."""
        rest, end = bytearray(), 0
        for cell in _SIMPLE_CELL.finditer(xml):
            rest += xml[end : cell.start()]
            (letters, row, style_id, is_text, saved), end = cell.groups(), cell.end()
            style = self._styles.get(int(style_id or 0), _PLAIN)
            content = self._strings[int(saved)] if is_text else number_entry(float(saved), style.code, self.date1904)
            sheet.put(int(row), column_of(letters), content, style, self._struck)
        return bytes(rest) + xml[end:]

    def _add(self, sheet: Sheet, at: At, cell: Element) -> bool:
        """Whether it is a formula with a value that was certainly worked out."""
        kind, style = cell.get("t", "n"), self._styles.get(int(cell.get("s") or 0), _PLAIN)
        first, last = cell[0], cell[-1]
        saved = (last.text if last.tag[-1] == "v" else cell.findtext("{*}v")) or ""
        if kind == "e" and (picture := picture_in_cell(self._package, at, number(cell, "vm", 0))):
            sheet.notes.append(picture)
            return False
        inline = last if last.tag[-1] == "s" else cell.find("{*}is") if kind == "inlineStr" else None
        sheet.put(*at, self._content(kind, saved, style) if inline is None else text_of(inline), style, self._struck)
        if first.tag[-1] != "f" or style.look == "struck":
            return False
        if saved == "0" or (not saved and inline is None and (kind != "str" or self._is_stale)):
            formula = Formula(first.text or "", style.code, saved == "0" and not self._is_stale)
            sheet.unsaved |= dict.fromkeys(_results(first, at), formula)
        return at not in sheet.unsaved

    def _content(self, kind: str, saved: str, style: Style) -> Entry | Text:
        with suppress(ValueError):  # it is empty, or a text whose type was left out
            if kind == "n":
                return number_entry(float(saved), style.code, self.date1904)
            if kind == "s":
                return self._strings[int(saved)]
            if kind == "d":
                return entry("", datetime.fromisoformat(saved).replace(tzinfo=None))
        if saved and kind in ("b", "e"):
            return saved in TRUE if kind == "b" else error_entry(saved)
        return unescaped(saved)


def _results(formula: Element, at: At) -> list[At]:
    """An array formula fills a range."""
    first, last = _corners(formula.get("ref")) if formula.get("t") == "array" and formula.get("ref") else (at, at)
    every = product(range(first.row, last.row + 1), range(first.column, last.column + 1))
    return [At(*each) for each in islice(every, _LARGEST_ARRAY)]


def _corners(reference: str) -> tuple[At, At]:
    names = reference.split(":")
    return at_of(names[0]), at_of(names[-1])
