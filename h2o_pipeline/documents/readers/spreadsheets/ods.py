"""OpenDocument spreadsheets, which save the text that each cell shows beside its value."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, Package, attribute, name_of, number
from h2o_pipeline.documents.readers.spreadsheets.streaming import elements
from h2o_pipeline.documents.readers.spreadsheets.types import At, Formula, Note, Sheet
from h2o_pipeline.documents.readers.spreadsheets.values import entry, error_entry
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Entry, cell_text
from h2o_pipeline.documents.types import Cell, office_password
from h2o_pipeline.documents.typography import Look, Run, written

_MANIFEST = "META-INF/manifest.xml"
_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_CELL, _STYLE, _FORMULA = _TABLE + "table-cell", _TABLE + "style-name", _TABLE + "formula"
_TYPE, _REPEATED = _OFFICE + "value-type", _TABLE + "number-columns-repeated"
_ROWS, _COLUMNS = _TABLE + "number-rows-spanned", _TABLE + "number-columns-spanned"
_PARAGRAPHS = (_TEXT + "p", _TEXT + "h")
_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_SIGN = re.compile(r"[-−–(<▼]|[CD][Rr]\b")
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:\d+")
_MOST_REPEATS = 1_000_000  # cells in a workbook that are copies of another
_LAST_COLUMN = 16_384


def sheets(source: Source, package: Package, outline: Outline) -> Iterator[Sheet]:
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise office_password(source.name)
    book, done = _Workbook(package, outline.struck), 0
    for style in elements(package.read("styles.xml"), "style") if "styles.xml" in package else ():
        book.add_style(style)
    for element in _content(source):
        if (name := name_of(element)) == "style":
            book.add_style(element)
        elif name == "table-column":
            book.add_column(element)
        elif name == "table-row":
            book.add_row(element)
        elif name == "shapes":
            book.add_notes(element, None)
        elif name_of(element.getparent()) == "spreadsheet":
            source.check_pages(done := done + 1, "sheets")
            yield book.take_sheet(attribute(element, "name"))
            source.progress(done, done)
    if book.is_cut:
        outline.warnings.append(
            f"{source.name} repeats a cell over a million times, and it was read once. Clear what is filled in vain."
        )


def _content(source: Source) -> Iterator[Element]:
    """Unpacked as it is read, as it is many times the size of what it holds."""
    with source.open() as stream, zipfile.ZipFile(stream) as archive, archive.open("content.xml") as xml:
        yield from elements(xml, "style", "table-column", "table-row", "shapes", "table")


class _Workbook:
    def __init__(self, package: Package, struck: list[str]) -> None:
        self._package, self._struck = package, struck
        self._looks: dict[str, Look] = {}  # of the styles that set one
        self._bold: set[str] = set()
        self._repeats, self.is_cut = 0, False
        self._sheet, self._row, self._columns = Sheet(""), 1, list[str]()

    def take_sheet(self, name: str) -> Sheet:
        sheet, self._sheet, self._row, self._columns = self._sheet, Sheet(""), 1, []
        sheet.name = name
        return sheet

    def add_style(self, style: Element) -> None:
        name, parent = attribute(style, "name"), attribute(style, "parent-style-name")
        font = style.find("{*}text-properties")
        line = attribute(font, "text-line-through-style") or attribute(font, "text-line-through-type")
        shift, weight = attribute(font, "text-position").partition(" ")[0], attribute(font, "font-weight")
        if line not in ("", "none"):
            self._looks[name] = "struck"
        elif shift.strip("0%"):
            self._looks[name] = "lowered" if shift.startswith(("-", "sub")) else "raised"
        elif line or shift or parent in self._looks:
            self._looks[name] = "plain" if line or shift else self._looks[parent]
        if weight == "bold" or (not weight and parent in self._bold):
            self._bold.add(name)

    def add_column(self, column: Element) -> None:
        count = min(number(column, "number-columns-repeated"), _LAST_COLUMN - len(self._columns))
        self._columns += [attribute(column, "default-cell-style-name")] * count

    def add_row(self, row: Element) -> None:
        cells: dict[int, Entry] = {}
        column, is_bold = 1, True
        for cell in row:
            given, children = dict(cell.items()), cell[:]
            count = int(given.get(_REPEATED, 1))
            if children or _TYPE in given or _FORMULA in given:
                style = given.get(_STYLE) or "".join(self._columns[column - 1 : column])
                if (found := self._entry(cell, given, children, column, style)) not in ("", None):
                    cells[column], is_bold = found, is_bold and style in self._bold
                    if count > 1:
                        cells |= dict.fromkeys(range(column, column + self._allowed(count, 1)), found)
            column += count
        count = int(row.get(_TABLE + "number-rows-repeated", 1))
        for copy in range(self._row, self._row + self._allowed(count, len(cells))) if cells else ():
            self._sheet.cells[copy] = dict(cells) if count > 1 else cells
            self._sheet.light_rows.update([] if is_bold else [copy])
        self._row += count

    def add_notes(self, holder: Element, at: At | None) -> None:
        for element in (each for each in holder if each.tag not in _PARAGRAPHS):
            text = self._text(element.iter(*_PARAGRAPHS), "plain")
            kind = "Comment" if name_of(element) == "annotation" else "Text box"
            self._sheet.notes.append(Note(at, kind, text, element.findtext("{*}creator", "")))
            for frame in element.iter("{*}frame"):  # its first child is what it shows, and the others stand in for it
                if len(frame) and name_of(frame[0]) == "image" and attribute(frame[0], "href") in self._package:
                    self._sheet.notes.append(Note(at, "Picture", self._package.read(attribute(frame[0], "href"))))

    def _allowed(self, count: int, cells: int) -> int:
        if self._repeats + (count - 1) * cells > _MOST_REPEATS:
            self.is_cut = True
            return 1
        self._repeats += (count - 1) * cells
        return count

    def _entry(self, cell: Element, given: dict[str, str], children: list[Element], column: int, style: str) -> Entry:
        look, value, formula = self._looks.get(style, "plain"), _value(given), given.get(_FORMULA)
        if len(children) == 1 and look == "plain" and not len(children[0]) and children[0].tag == _PARAGRAPHS[0]:
            lines, text = children, children[0].text or ""
        else:
            lines = [child for child in children if child.tag in _PARAGRAPHS]
            text = self._text(lines, look if value is None else "plain")
            self.add_notes(cell, At(self._row, column))
        if cell.tag != _CELL:  # a merged cell covers it
            return None
        if _ROWS in given or _COLUMNS in given:
            last = At(self._row + int(given.get(_ROWS, 1)) - 1, column + int(given.get(_COLUMNS, 1)) - 1)
            self._sheet.merges.append((At(self._row, column), last))
        if formula and not lines and not value and given.get(_TYPE) != "string":
            self._sheet.unsaved[At(self._row, column)] = Formula(formula.partition("=")[2])
        if formula and _ERROR.fullmatch(text):
            return error_entry(text)
        if value is None:
            return text or ("" if lines else given.get(_OFFICE + "string-value"))
        found = _shown(text, value)
        return found if look == "plain" else written([Run(cell_text(found), look)], self._struck)

    def _text(self, lines: Iterable[Element], look: Look) -> str:
        return "\n".join(
            line.text or "" if look == "plain" and not len(line) else written(self._runs(line, look), self._struck)
            for line in lines
        )

    def _runs(self, element: Element, look: Look) -> Iterator[Run]:
        look = self._looks.get(element.get(_TEXT + "style-name"), look) if element.tag not in _PARAGRAPHS else look
        yield Run(element.text or _CHARACTERS.get(name_of(element), ""), look)
        for child in element:
            yield from self._runs(child, look)
            yield Run(child.tail or "", look)


@lru_cache(maxsize=16_384, typed=True)
def _shown(text: str, value: Cell) -> Entry:
    text = tidy_line(text).strip("#")  # a column that is too narrow shows ###
    is_only_red = isinstance(value, float) and value < 0 and re.search("[1-9]", text) and not _SIGN.search(text)
    return entry(f"-{text}" if is_only_red else text, value)


def _value(given: dict[str, str]) -> Cell:
    """None for a text."""
    kind = given.get(_TYPE)
    try:
        if kind in ("float", "percentage", "currency"):
            return float(given.get(_OFFICE + "value", ""))
        if kind == "date":
            return datetime.fromisoformat(given.get(_OFFICE + "date-value", "")).replace(tzinfo=None)
    except ValueError:
        return None
    if kind == "time" and (span := _DURATION.fullmatch(given.get(_OFFICE + "time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in span.groups()[1:])
        return timedelta(days, seconds, minutes=minutes, hours=hours) * (-1 if span[1] else 1)
    return given.get(_OFFICE + "boolean-value") == "true" if kind == "boolean" else None
