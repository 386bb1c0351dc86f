"""XLS files. xlrd gives their cells, back to Excel 5, and duke-sheets their formulas and what lies over the cells."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import xlrd
from duke_sheets import Workbook

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.number_formats import built_in
from h2o_pipeline.documents.readers.spreadsheets import bare
from h2o_pipeline.documents.readers.spreadsheets.formulas import Calculator
from h2o_pipeline.documents.readers.spreadsheets.types import At, Formula, Note, Sheet, Style, tick_box
from h2o_pipeline.documents.readers.spreadsheets.values import error_entry, look_of, number_entry
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import value_of
from h2o_pipeline.documents.typography import Look, Run, written
from h2o_pipeline.errors import H2OError

_OBJECT, _TEXT_OF_OBJECT = 0x5D, 0x1B6  # kinds of record
_SHAPES_WITH_TEXT = {2, 3, 6, 11, 12, 25, 30}  # buttons are left out
_SHIFTS = {1: "superscript", 2: "subscript"}
_BY_COUNTRY = {14, 22, *range(27, 37), *range(50, 59)}  # the numbers of formats for dates


def sheets(source: Source, outline: Outline) -> Iterable[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=source.read(), logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        source.check_pages(book.nsheets, "sheets")
        found = list(_sheets(source, book, outline.struck))
    except (H2OError, MemoryError):
        raise
    except Exception:  # xlrd asserts much that Excel does not mind
        outline.struck.clear()
        return bare.sheets(source, outline)
    texts = sum(isinstance(note.content, str) and bool(note.content) for sheet in found for note in sheet.notes)
    if texts < _count_texts(book.mem, book.base):
        outline.warnings.append(f"Some text boxes or comments of {source.name} are unread. Save it as XLSX.")
    return found


def _sheets(source: Source, book: Any, struck: list[str]) -> Iterator[Sheet]:
    whole, styles = None, [_style(book, each) for each in book.xf_list]
    with suppress(OSError, ValueError):  # it reads nothing older than Excel 97
        whole = Workbook.from_bytes(source.read())
    calculator = Calculator(source, lambda path: whole and whole.save(str(path)), bool(book.datemode))
    for at in range(book.nsheets):
        sheet = _xls_sheet(book.sheet_by_index(at), styles, struck)
        book.unload_sheet(at)
        if whole and sheet.name in whole.sheet_names:
            _add_the_rest(sheet, whole.get_sheet(sheet.name), struck)
            calculator.fill(sheet)
        yield sheet
        source.progress(at + 1, book.nsheets)


def _count_texts(records: bytes, at: int) -> int:
    """Of the shapes and comments, as the library passes over some drawings in silence."""
    count = shape = 0
    while at + 16 <= len(records):
        kind, size, _, given, characters = struct.unpack_from("<HHIH4xH", records, at)
        shape = given if kind == _OBJECT else shape
        count += kind == _TEXT_OF_OBJECT and characters > 0 and shape in _SHAPES_WITH_TEXT
        at += 4 + size
    return count


def _style(book: Any, style: Any) -> Style:
    known, font = book.format_map.get(style.format_key), book.font_list[style.font_index]
    code = known.format_str if known and style.format_key not in _BY_COUNTRY else None
    return Style(code or built_in(style.format_key), _xls_look(font), bool(font.bold or font.weight > 400))


def _xls_look(font: Any) -> Look:
    return look_of(font.struck_out, _SHIFTS.get(font.escapement, ""))


def _xls_sheet(held: Any, styles: list[Style], struck: list[str]) -> Sheet:
    sheet, fonts = Sheet(held.name), held.book.font_list
    sheet.merges = [(At(top + 1, left + 1), At(bottom, right)) for top, bottom, left, right in held.merged_cells]
    for row in range(held.nrows):
        for column, (kind, value) in enumerate(zip(held.row_types(row), held.row_values(row), strict=True)):
            if value == "":
                continue
            style = styles[at] if (at := held.cell_xf_index(row, column)) < len(styles) else Style()
            if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                value = number_entry(float(value), style.code, bool(held.book.datemode))
            elif kind != xlrd.XL_CELL_TEXT:
                value = bool(value) if kind == xlrd.XL_CELL_BOOLEAN else error_entry(xlrd.error_text_from_code[value])
            if runs := held.rich_text_runlist_map.get((row, column)):
                starts = [(0, None), *((start, _xls_look(fonts[font])) for start, font in runs), (len(value), None)]
                value = [(value[start:end], look) for (start, look), (end, _) in pairwise(starts)]
            sheet.put(row + 1, column + 1, value, style, struck)
    return sheet


def _add_the_rest(sheet: Sheet, held: Any, struck: list[str]) -> None:
    """Nothing marks a formula as unsaved here. They are taken to be so where none on the sheet has a result."""
    sheet.notes += _notes(held, held.drawings, None, struck)
    for each in held.formula_cells:
        at, style = At(each.row + 1, each.col + 1), held.get_cell_style_at(each.row, each.col)
        if saved := value_of(sheet.cells.get(at.row, {}).get(at.column)):
            sheet.unsaved.clear()
            return
        if _look(style and style.font) != "struck":
            sheet.unsaved[at] = Formula(each.formula.removeprefix("="), _code(style), saved is not None)


def _notes(held: Any, drawings: list[Any], group: At | None, struck: list[str]) -> Iterator[Note]:
    for each in drawings:
        anchor = getattr(each, "anchor", None)
        at = At(anchor.from_row + 1, anchor.from_col + 1) if anchor and anchor.from_row is not None else group
        if each.kind == "comment":
            note = each.comment
            yield Note(
                At(note.row + 1, note.col + 1), "Comment", _text(note.rich_text, struck) or note.text, note.author
            )
        elif each.kind == "image":
            yield Note(at, "Picture", held.drawing_image_data(each.drawing_path))
        elif each.kind == "shape":
            yield Note(at, "Text box", _text(each.shape.text, struck))
        elif each.kind == "group":
            yield from _notes(held, each.group.children, at, struck)
        elif each.kind == "form_control" and each.form_control.kind in ("checkbox", "option_button"):
            yield tick_box(at, each.form_control.state == "checked", _text(each.form_control.caption, struck))


def _text(text: Any, struck: list[str]) -> str:
    return written((Run(run.text, _look(run.font)) for run in text.runs), struck) if text else ""


def _look(font: Any) -> Look:
    return look_of(font.strikethrough, font.vertical_align) if font else "plain"


def _code(style: Any) -> str:
    if not style:
        return "General"
    return built_in(style.number_format.id) if style.number_format.id else style.number_format.format_string
