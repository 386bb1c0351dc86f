"""Chooses the tables that a question is about, and finds the cells that it names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from h2o_pipeline.answer.injection import is_instruction
from h2o_pipeline.answer.prompts import is_spreadsheet
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables.columns import MOST_VALUES, Column
from h2o_pipeline.answer.tables.database import Database, database_of
from h2o_pipeline.answer.tables.schema import Field, Table, joined, quoted, tables_of
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.library import DocumentInfo, Passage

_FEW, _SMALL = 60, 2_000_000  # so many spreadsheets of so many bytes are all looked at, whatever search found
_WORD_WEIGHT, _CLOSE = 0.5, 0.04  # beside the cosine
_SENTENCE = 9  # words
_MOST_NAMED, _LONGEST_SPAN, _LONGEST_CELL = 6, 5, 80


@dataclass(frozen=True)
class Named:
    """A cell that the question names: wholly, or by some of its words."""

    field: Field
    value: str
    is_whole: bool


@dataclass(frozen=True)
class Scope:
    question: str
    tables: tuple[Table, ...]  # the likeliest first
    database: Database
    sheets: frozenset[str] = frozenset()  # the documents that are there for their tables

    def select(self, query: str, most: int) -> list[tuple[Any, ...]]:
        frames = [frame for table in self.tables for frame in table.frames]
        return self.database.select(query, {table.name: table.view for table in self.tables}, frames, most)

    @property
    def is_mentioned(self) -> bool:
        return any(keys_of(self.question) & _words_of(table) for table in self.tables)

    def holds(self, hit: Passage) -> bool:
        frames = (frame for table in self.tables for frame in table.frames)
        return any((frame.document, frame.header_line) == (hit.document, hit.header) for frame in frames)

    def is_data(self, hit: Passage) -> bool:
        """Whether it is some rows of a spreadsheet, and has no sentences to read."""
        is_wordy = any(cell.count(" ") >= _SENTENCE for cell in re.split(r" \| |\n", hit.text))
        return bool(hit.place.rows) and hit.document in self.sheets and not is_wordy

    def named(self, table: Table) -> list[Named]:
        return self._named[table]

    @cached_property
    def _named(self) -> dict[Table, list[Named]]:
        """The prompt, the grammar and each check all ask, and a large table is scanned for it."""
        return {table: self._find_named(table) for table in self.tables}

    def _find_named(self, table: Table) -> list[Named]:
        """Of each column, the cells that have the most of the question's words. A number alone says too little."""
        asked, found = keys_of(self.question), []
        telling = asked - keys_of(" ".join(field.name for field in table.fields))
        for field in (field for field in table.fields if field.column.kind == "text"):
            cells = list(map(str, field.column.written))
            if len(cells) >= MOST_VALUES:
                where = f"{field.name} IN ({', '.join(map(quoted, spans(self.question)))})"
                cells += [
                    each for (each,) in self.select(f"SELECT DISTINCT {field.name} FROM {table.name} WHERE {where}", 9)
                ]
            fits = {each: (keys <= asked, len(keys & asked)) for each in cells if (keys := _keys(each)) & telling}
            most = max(fits.values(), default=None)
            best = [each for each, fit in fits.items() if fit[0] or fit == most]
            for cell in sorted(best, key=fits.__getitem__, reverse=True)[:3]:
                is_named = max(_keys(cell) & asked)[0].isalpha() and len(_keys(cell)) <= 3 * fits[cell][1]
                if (fits[cell][0] or is_named) and not is_instruction(cell):
                    found.append((fits[cell], Named(field, cell, fits[cell][0])))
        return [named for _, named in sorted(found, key=lambda each: each[0], reverse=True)[:_MOST_NAMED]]


def spans(question: str) -> list[str]:
    words = [each.span() for each in re.finditer(r"\w+(?:[-./@:]\w+)*", question)][:60]
    return [question[start:end] for at, (start, _) in enumerate(words) for _, end in words[at : at + _LONGEST_SPAN]]


def tables_in_play(question: str, hits: Sequence[Passage], request: Request, in_reports: bool) -> Scope | None:
    """The likeliest table, with one that fits as well or that it refers to. `in_reports` adds those among prose."""
    collection, chosen = request.collection, request.question.documents
    database, present = database_of(collection.id), collection.documents()
    documents = [each for each in present if chosen is None or each.name in chosen]
    frames = database.frames(collection, list(_worth_loading(documents, hits, request)), present)
    found = {(hit.document, hit.header) for hit in hits[: request.settings.passages]} if in_reports else set()
    frames = [
        each
        for each in frames
        if not each.is_statement and (each.is_a_sheet or (each.document, each.header_line) in found)
    ]
    if not (tables := tables_of(frames)):
        return None
    sheets = frozenset(frame.document for frame in frames if frame.is_a_sheet)
    asked, fits = keys_of(question), dict.fromkeys(tables, 0.0)
    words = {table: asked & _words_of(table) for table in tables}
    if tables[1:]:
        query = collection.embedder.query_vector(question)
        for table in tables:
            rarity = sum(1 / sum(key in each for each in words.values()) for key in words[table]) + len(
                asked & keys_of(table.title)
            )
            fits[table] = float(_vector(collection.embedder, _card(table)) @ query) + _WORD_WEIGHT * rarity / max(
                2, len(asked)
            )
    best, *others = sorted(tables, key=lambda table: -fits[table])
    for other in others:
        if words[other] - words[best] or asked & keys_of(other.title) or len(others) == 1:
            if wider := joined(best, other):
                return Scope(question, (wider, other), database, sheets)
            if wider := joined(other, best):
                return Scope(question, (wider, best), database, sheets)
    return Scope(question, (best, *(each for each in others[:1] if fits[best] - fits[each] < _CLOSE)), database, sheets)


def _worth_loading(
    documents: Sequence[DocumentInfo], hits: Sequence[Passage], request: Request
) -> Iterator[DocumentInfo]:
    """Those in which search found rows, and the spreadsheets that could go with them."""
    found, headers = {hit.document for hit in hits if hit.place.rows}, {hit.header for hit in hits} - {""}
    sheets = set(filter(is_spreadsheet, documents))
    for each in documents:
        is_near = each.name in found or (each in sheets and len(sheets) <= _FEW and each.size <= _SMALL)
        if is_near or (each in sheets and (top := request.collection.opening(each.name)) and top.header in headers):
            yield each


def _words_of(table: Table) -> frozenset[str]:
    return keys_of(table.title).union(*(_words(field.column) for field in table.fields))


def _card(table: Table) -> str:
    return f"{table.title}: " + "; ".join(
        f"{field.column.name} {', '.join(field.examples)}".strip() for field in table.fields
    )


@lru_cache(maxsize=256)
def _vector(embedder: Any, card: str) -> Any:
    return embedder.passage_vectors([card])[0]


@lru_cache(maxsize=1024)
def _words(column: Column) -> frozenset[str]:
    cells = (_keys(each) for each in column.written if column.kind == "text" and isinstance(each, str))
    return keys_of(column.name).union(*cells)


@lru_cache(maxsize=50_000)
def _keys(cell: str) -> frozenset[str]:
    return keys_of(cell) if len(cell) <= _LONGEST_CELL else frozenset()
