"""Excel and OpenDocument spreadsheets: each sheet's tables as they are shown, and then what lies over its cells."""

from collections.abc import Iterator
from dataclasses import replace

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import open_package
from h2o_pipeline.documents.readers.spreadsheets import bare, ods, xls, xlsx
from h2o_pipeline.documents.readers.spreadsheets.grid import rows_of
from h2o_pipeline.documents.readers.spreadsheets.sheets import add_sheet
from h2o_pipeline.documents.readers.spreadsheets.types import At, Note, Sheet
from h2o_pipeline.documents.readers.spreadsheets.values import error_entry
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import cell_text, is_filled
from h2o_pipeline.documents.types import Reading

_NAMED = 3
_LONGEST_LABEL = 60


def read(source: Source) -> Reading:
    outline, unsaved = Outline(), list[str]()
    for sheet in _sheets(source, outline):
        unsaved += _show_formulas(sheet)
        labels = {note.at.row: _label(sheet, note.at.row) for note in sheet.notes if note.at}
        outline.turn_to(sheet=sheet.name)
        add_sheet(outline, rows_of(sheet))
        if any(note.kind == "Cell" for note in sheet.notes):
            outline.warnings.append(
                f"The sheet {sheet.name} of {source.name} is too scattered to be a table, so the cells of its emptiest "
                "columns are listed singly, and are in no sum. Move them together."
            )
        outline.turn_to(sheet=sheet.name)  # the last table's title is not the notes'
        for note in sorted(dict.fromkeys(sheet.notes), key=lambda note: note.at or At(0, 0)):
            if isinstance(note.content, str):
                _add_note(outline, note, note.content, labels.get(note.at.row, "") if note.at else "")
            else:
                _add_picture(outline, source, note, note.content)
    if unsaved:
        cells = ", ".join(unsaved[:_NAMED]) + f" and {len(unsaved) - _NAMED:,} more" * (len(unsaved) > _NAMED)
        outline.warnings.append(
            f"{source.name} has formulas with no saved value that could not be worked out ({cells}). "
            "Open it in Excel or LibreOffice, save it, and add it again."
        )
    return outline.reading()


def _sheets(source: Source, outline: Outline) -> Iterator[Sheet]:
    if source.read(2) != b"PK":
        yield from xls.sheets(source, outline)
        return
    with open_package(source) as package:
        if "content.xml" in package:
            yield from ods.sheets(source, package, outline)
        elif package.main_part().endswith(".bin"):
            yield from bare.sheets(source, outline)
        else:
            yield from xlsx.sheets(source, package, outline)


def _show_formulas(sheet: Sheet) -> list[str]:
    """Those with no value are shown as they are written, and so are never summed as 0. Gives their cells' names."""
    left = {at: formula for at, formula in sorted(sheet.unsaved.items()) if not formula.may_be_saved}
    for at, formula in left.items():
        sheet.cells[at.row][at.column] = error_entry("=" + (tidy_line(formula.text) or "…"))
    return [f"{sheet.name}!{at}" for at in left]


def _label(sheet: Sheet, row: int) -> str:
    """A row's first cell. "Do not pay" means little without it."""
    first = next((cell_text(cell) for _, cell in sorted(sheet.cells.get(row, {}).items()) if is_filled(cell)), "")
    return first if len(first) <= _LONGEST_LABEL else ""


def _add_note(outline: Outline, note: Note, text: str, label: str) -> None:
    author = note.author.strip()
    if text := text.strip().removeprefix(f"{author}:").strip():  # Excel starts a note with its author's name
        row = f" ({label})" if label and note.kind not in ("Text box", "Chart", "Cell") else ""
        outline.paragraph(f"{note.kind}{f' by {author}' * bool(author)}{_where(note)}{row}: {text}")


def _add_picture(outline: Outline, source: Source, note: Note, data: bytes) -> None:
    from h2o_pipeline.documents.readers.image import add_picture

    first = len(outline.blocks)
    add_picture(outline, source, data)
    if outline.blocks[first:]:
        block = outline.blocks[first]
        outline.blocks[first] = replace(block, text=block.text.replace("Picture", f"Picture{_where(note)}", 1))


def _where(note: Note) -> str:
    return f" at {note.at}" if note.at else ""
