"""Names each figure of a report's table by its row and its column, however many lines the header has."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, repeat

from h2o_pipeline.answer.rag.citations import Quote, quotes_in
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.answer.types import Sentence
from h2o_pipeline.documents import Table
from h2o_pipeline.documents.tables import shown_cells
from h2o_pipeline.library import Collection, Passage

_FIGURE = re.compile(r"[^\w(−-]*([(−-]?)[^\w.]*(\d[\d,]*(?:\.\d+)?|\.\d+)\W*(?:[a-z]{1,3})?|[$€£ ]*[-–—]+\W*")
_YEAR = re.compile(r"(19|20)\d\d(?![\d.,])")
_MOST_ROWS = 1000  # more make a file of data, which is queried
_LONGEST = 70  # characters of a name


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    value: Decimal
    written: str
    quote: Quote

    @property
    def sentence(self) -> Sentence:
        return Sentence(f"{self.row}, {self.column}: {self.written}.", True, (self.quote.citation,))


def cells_in(passages: Sequence[Passage], collection: Collection) -> list[Cell]:
    """Of the rows that the passages hold. A passage repeats one line of the header, so the rest is looked up."""
    quotes = [each for each in quotes_in(passages) if each.passage.place.rows]
    cells = []
    for document in dict.fromkeys(each.passage.document for each in quotes):
        for block in collection.stream_blocks(document):
            if block.table and len(block.table.rows) > _MOST_ROWS:
                break
            here = (
                each for each in quotes if (each.passage.document, each.passage.page) == (document, block.place.page)
            )
            if block.table and (rows := {each.text: each for each in here if each.text in block.text}):
                cells += [
                    Cell(*each[1:], rows[each[0]]) for each in figures_of(block.text, block.table) if each[0] in rows
                ]
    return cells


def misread(draft: str, question: str, cells: Sequence[Cell]) -> Cell | None:
    """The one cell whose row and column the question names, if the draft gives another cell's figure in its place."""
    asked, said = keys_of(question), keys_of(draft) - keys_of(question)
    named = [
        each for each in cells if keys_of(each.row) and keys_of(each.row) <= asked and keys_of(each.column) & asked
    ]
    fits = [len(keys_of(f"{each.row} {each.column}") & asked) for each in named]
    if not named or fits.count(max(fits)) > 1:
        return None
    cell = named[fits.index(max(fits))]
    is_about_it = len(asked - keys_of(f"{cell.row} {cell.column}")) <= 1
    given = [each for each in cells if keys_of(each.written) & said]
    return cell if is_about_it and given and cell not in given else None


def figures_of(text: str, table: Table | None = None) -> Iterator[tuple[str, str, str, Decimal, str]]:
    """Each with its line, its row's and column's names, its value, and how it is written."""
    lines = text.split("\n")
    typed = [*([table.header] if table.header else []), *table.rows] if table else []
    rows = [shown_cells(line, cells) for line, cells in zip(lines, chain(typed, repeat(())), strict=False)]
    top = next((at for at, row in enumerate(rows) if at and any(map(_is_data, row[1:]))), len(rows))
    columns, uses, part = (
        _column_names(rows[:top], max(map(len, rows))),
        Counter(row[0].rstrip(":. ") for row in rows),
        "",
    )
    for at, (line, (label, *cells)) in enumerate(zip(lines, rows, strict=True)):
        label = label.rstrip(":. ")
        if not any(cells):
            part = label
        name = (label if label and uses[label] == 1 else f"{part}: {label or 'total'}".lstrip(": "))[:_LONGEST]
        for column, cell in zip(columns, cells if at >= top else (), strict=False):
            if found := _FIGURE.fullmatch(cell):
                yield line, name, column, _value(found[2] or "0") * (-1 if found[1] else 1), cell


def _is_data(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.match(cell) and "000" not in re.findall(r"[\d,]+", cell)


def _value(digits: str) -> Decimal:
    return Decimal(re.sub(r",(?=\d\d?$)", ".", digits).replace(",", ""))


def _column_names(header: Sequence[Sequence[str]], width: int) -> list[str]:
    """From the fullest line, and from more of them until the names differ. A name spans the gaps after it."""
    lines = [[*row[1:], *[""] * (width - len(row))] for row in header if any(row[1:])]
    names = [""] * (width - 1)
    for line in sorted(lines, key=lambda each: len(set(filter(None, each))))[::-1]:
        if len(set(names)) < len(names) or not all(names):
            first = next(filter(None, line))
            spread = [next(filter(None, reversed(line[: at + 1])), first) for at in range(width - 1)]
            names = [f"{upper} {name}".strip()[-_LONGEST:] for upper, name in zip(spread, names, strict=True)]
    return [
        name if names.index(name) == at and name else f"{name} column {at + 2}".strip() for at, name in enumerate(names)
    ]
