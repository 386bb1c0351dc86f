"""A table as the model sees it: frames with one header as one, under plain names, with the columns that a key adds."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, count
from pathlib import PurePosixPath

import sqlglot
from sqlglot import exp

from h2o_pipeline.answer.injection import is_instruction
from h2o_pipeline.answer.tables.columns import Column, Value
from h2o_pipeline.answer.tables.frames import Frame
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.phrases import listed

ROW = "row"
_TYPES = {"number": "REAL", "date": "DATE", "text": "TEXT", None: "TEXT"}
_LISTED, _EXAMPLES, _LONGEST = 8, 3, 40  # values, and characters of one


@dataclass(frozen=True)
class Field:
    name: str  # in a query
    column: Column
    is_joined: bool = False

    @property
    def examples(self) -> list[str]:
        """All of its values if they are few. Long ones, and orders to an assistant, are not shown to the model."""
        values = [each for each in list(self.column.written)[:50] if isinstance(each, str) and not is_instruction(each)]
        is_listed = len(values) <= _LISTED and sum(map(len, values)) <= 3 * _LONGEST
        return (
            values
            if is_listed
            else [each[:_LONGEST] for each in values[: _EXAMPLES if sum(map(len, values[:3])) < 75 else 2]]
        )

    @property
    def contents(self) -> str:
        column = self.column
        if column.kind == "text":
            return ", ".join([*map(quoted, self.examples), *["..."] * (len(self.examples) < len(column.written))])
        span = " to ".join(f"{each:.10g}" if isinstance(each, int | float) else str(each) for each in column.span)
        return f"{span} {column.unit}".strip()


@dataclass(frozen=True)
class Table:
    name: str
    frames: tuple[Frame, ...]
    fields: tuple[Field, ...]
    view: str  # the SELECT that gives its rows
    link: str = ""  # how the joined fields were found, in words

    @property
    def rows(self) -> int:
        return sum(frame.rows for frame in self.frames)

    @property
    def source(self) -> str:
        return listed([frame.source for frame in self.frames], 4)

    @property
    def title(self) -> str:
        place = self.frames[0].places[0]
        return " ".join(
            [*dict.fromkeys(frame.document for frame in self.frames[:3]), place.sheet or "", *place.headings]
        ).replace("_", " ")

    @property
    def described(self) -> str:
        lines = [f"CREATE TABLE {self.name} (", f"  {ROW} INTEGER, -- place in the list"]
        for each in self.fields:
            comma, gaps = "," * (each is not self.fields[-1]), each.column.filled < self.rows and not each.is_joined
            lines.append(f"  {each.name} {_TYPES[each.column.kind]}{comma} -- {each.contents}{', NULL' * gaps}")
        return "\n".join([*lines, ");"])

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name.lower()), None)

    def locate(self, row: int) -> tuple[Frame, int]:
        """The frame that holds a row, and the row's number there."""
        starts = accumulate((frame.rows for frame in self.frames), initial=0)
        return next((frame, row - at) for frame, at in zip(self.frames, starts, strict=False) if row <= at + frame.rows)


def quoted(value: Value) -> str:
    return str(exp.convert(value).sql("sqlite"))


def tables_of(frames: Sequence[Frame]) -> list[Table]:
    """Sheets and files with one header are one table, with a column that says which a row is from."""
    groups: dict[object, list[Frame]] = {}
    for frame in frames:
        groups.setdefault(tuple(map(str.casefold, frame.header)) if frame.is_a_sheet else frame, []).append(frame)
    taken: set[str] = set()
    return [_table(group, taken) for group in groups.values()]


def joined(table: Table, other: Table) -> Table | None:
    """With the other's columns, if one of its own holds the other's keys."""
    pairs = ((ours, key) for key in other.fields[:3] for ours in table.fields if _refers(ours, key, other))
    if not (pair := next(pairs, None)):
        return None
    (ours, key), taken = pair, {field.name for field in table.fields}
    added = {
        field.name: Field(
            _identifier(f"{other.name} {field.name}" if field.name in taken else field.name, taken), field.column, True
        )
        for field in other.fields
        if field is not key
    }
    columns = "".join(f", b.{theirs} AS {field.name}" for theirs, field in added.items())
    # Grouping keeps a key that is there twice from doubling rows.
    keyed = f"SELECT * FROM ({other.view}) GROUP BY {key.name}"
    view = f"SELECT a.*{columns} FROM ({table.view}) a LEFT JOIN ({keyed}) b ON a.{ours.name} = b.{key.name}"
    return replace(
        table, fields=(*table.fields, *added.values()), view=view, link=f"{other.source} by {ours.column.name}"
    )


def _refers(ours: Field, key: Field, other: Table) -> bool:
    """Small numbers are found in any column, so for those the names must agree too."""
    values = ours.column.written
    if not key.column.is_key or ours.column.kind != key.column.kind or not values:
        return False
    is_named = ours.name == key.name != "id" or bool(keys_of(ours.column.name) & keys_of(other.title))
    shared = len(values.keys() & key.column.written.keys()) / len(values)
    return shared > (0.3 if is_named else 0.8 if key.column.kind == "text" else 1)


def _table(frames: Sequence[Frame], tables: set[str]) -> Table:
    first, taken = frames[0], set[str]()
    columns = [Column.merged(alike) for alike in zip(*(frame.columns for frame in frames), strict=True)]
    fields = [Field(_identifier(column.name, taken), column) for column in columns]
    selects = [[f"c{at} AS {field.name}" for at, field in enumerate(fields)] for _ in frames]
    for name, origins in _origins(frames):
        (column := Column(name)).read(origins, origins)
        column.kind, column.written = "text", {each: each for each in origins}
        fields.append(Field(_identifier(name, taken), column))
        for select, origin in zip(selects, origins, strict=True):
            select.append(f"{quoted(origin)} COLLATE NOCASE AS {fields[-1].name}")
    starts = accumulate((frame.rows for frame in frames), initial=0)
    parts = (
        f"SELECT rowid + {at} AS {ROW}, {', '.join(select)} FROM {frame.key}"
        for frame, select, at in zip(frames, selects, starts, strict=False)
    )
    stems = [re.findall(r"[^\W_]+", PurePosixPath(frame.document).stem) for frame in frames]
    name = " ".join(word for word in stems[0] if all(word in stem for stem in stems) and not word.isdigit())
    part = first.places[0].sheet if first.is_a_sheet else "".join(first.places[0].headings[-1:])
    is_apart = part and len(frames) == 1 and (not first.is_a_sheet or first.source != first.document)
    return Table(
        _identifier((part if is_apart else name) or "data", tables),
        tuple(frames),
        tuple(fields),
        " UNION ALL ".join(parts),
    )


def _origins(frames: Sequence[Frame]) -> Iterator[tuple[str, list[str]]]:
    files, sheets = [frame.document for frame in frames], [frame.places[0].sheet or "" for frame in frames]
    return ((name, origins) for name, origins in (("File", files), ("Sheet", sheets)) if len(set(origins)) > 1)


def _identifier(header: str, taken: set[str]) -> str:
    """Only letters, digits and underscores, so it needs no quotes, and a header cannot change a query."""
    text = unicodedata.normalize("NFKC", "column" if is_instruction(header) else header)
    words = re.findall(r"[^\W_]+", text.lower().replace("%", " pct ").replace("#", " no ").replace("'", ""))
    name = "_".join(words)[:_LONGEST].rstrip("_") or "column"
    name = f"{'year' if re.match(r'(19|20)[0-9][0-9]', name) else 'n'}_{name}" if name[0].isdigit() else name
    if name == ROW or name.startswith(("sqlite_", "frame_")) or not _is_a_name(name):
        name = f"the_{name}"
    name = next(each for at in count(1) if (each := f"{name}_{at}" if at > 1 else name) not in taken)
    taken.add(name)
    return name


@lru_cache(maxsize=4096)
def _is_a_name(word: str) -> bool:
    """As "date" is, and "order" is not, to both SQLite and sqlglot."""
    query = f"SELECT {word}, SUM({word} + 1) FROM {word} WHERE {word} = 7 GROUP BY {word} ORDER BY {word} DESC"
    with suppress(sqlite3.Error, sqlglot.errors.SqlglotError), closing(sqlite3.connect(":memory:")) as db:
        is_read = db.execute(f"WITH {word} AS (SELECT 7 AS {word}) {query}").fetchall() == [(7, 8)]
        return is_read and len(list(sqlglot.parse_one(query, read="sqlite").find_all(exp.Column))) == 5
    return False
