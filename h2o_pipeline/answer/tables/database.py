"""Holds a collection's tables in an SQLite database in memory, and runs a query that may only read some of them.

A document is loaded when it is first needed, and stays until it changes. Nothing of it is written to disk.
"""

import calendar
import math
import sqlite3
import statistics
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

import psutil

from h2o_pipeline.answer.tables.columns import number_in
from h2o_pipeline.answer.tables.frames import Frame, frames_of
from h2o_pipeline.library import Collection, DocumentInfo

_SECONDS, _MEGABYTES, _LONGEST_VALUE = 20, 500, 5_000_000  # for one query
_MOST_KEPT = 4_000_000  # rows
_STEPS = 2_000  # of SQLite's machine, between looks at the limits


class QueryError(Exception):
    """The query is not valid, or went past a limit."""


class Database:
    def __init__(self) -> None:
        self._db, self._lock = (
            sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None),
            threading.Lock(),
        )
        self._frames: dict[DocumentInfo, list[Frame]] = {}
        self._db.execute("PRAGMA temp_store = MEMORY")
        for name, (arguments, function) in _FUNCTIONS.items():
            self._db.create_function(name, arguments, _or_null(function), deterministic=True)
        self._db.create_aggregate("percentile_cont", 2, _gathering(statistics.median))
        self._db.create_aggregate("sum", 1, _gathering(math.fsum))  # SQLite's own loses cents before version 3.43
        self._db.create_aggregate("stddev", 1, _gathering(statistics.stdev))

    def frames(
        self, collection: Collection, wanted: Sequence[DocumentInfo], present: Sequence[DocumentInfo]
    ) -> list[Frame]:
        with self._lock:
            is_full = sum(each.rows for held in self._frames.values() for each in held) > _MOST_KEPT
            for document in self._frames.keys() - set(wanted if is_full else present):
                for frame in self._frames.pop(document):
                    self._db.execute(f"DROP TABLE {frame.key}")
            for document in set(wanted) - self._frames.keys():
                with self._db:
                    self._db.execute("BEGIN")
                    self._frames[document] = self._load(collection, document.name)
            return [frame for document in wanted for frame in self._frames[document] if frame.rows]

    def select(self, query: str, views: Mapping[str, str], frames: Sequence[Frame], most: int) -> list[tuple[Any, ...]]:
        """The first `most` rows. The query sees the `views`, and through them only those `frames`."""
        readable, process = {*views, *(frame.key for frame in frames)}, psutil.Process()

        def authorise(action: int, table: str | None, name: str | None, *_: str | None) -> int:
            is_allowed = {
                sqlite3.SQLITE_SELECT: True,
                sqlite3.SQLITE_READ: table in readable,
                sqlite3.SQLITE_FUNCTION: name != "load_extension",
            }
            return sqlite3.SQLITE_OK if is_allowed.get(action) else sqlite3.SQLITE_DENY

        with self._lock:
            deadline, ceiling = time.monotonic() + _SECONDS, process.memory_info().rss + _MEGABYTES * 2**20
            longest = self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
            try:
                for name, view in views.items():
                    self._db.execute(f"CREATE TEMP VIEW {name} AS {view}")
                self._db.set_authorizer(authorise)
                self._db.set_progress_handler(
                    lambda: time.monotonic() > deadline or process.memory_info().rss > ceiling, _STEPS
                )
                return self._db.execute(query).fetchmany(most)
            except sqlite3.Error as error:
                is_stopped = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT
                raise QueryError(
                    f"it needs more than {_SECONDS} s or {_MEGABYTES} MB" if is_stopped else str(error)
                ) from error
            finally:
                self._db.set_authorizer(None)
                self._db.set_progress_handler(None, 0)
                self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
                for name in views:
                    self._db.execute(f"DROP VIEW IF EXISTS temp.{name}")

    def _load(self, collection: Collection, name: str) -> list[Frame]:
        """Columns are numbered here, so no header ever reaches SQL."""
        frames: dict[Frame, None] = {}
        for frame, lines in frames_of(name, collection.stream_blocks(name)):
            if len(frame.columns) > self._db.getlimit(sqlite3.SQLITE_LIMIT_COLUMN) // 4:
                continue
            if frame not in frames:
                columns = "".join(f", c{at} COLLATE NOCASE" for at in range(len(frame.columns)))
                self._db.execute(f"CREATE TABLE {frame.key} (line, place, at, number{columns})")
                frames[frame] = None
            if lines:
                texts, rows, *where = zip(*lines, strict=True)
                given = zip(
                    frame.columns,
                    zip(*rows, strict=True),
                    zip(*(line.written for line in lines), strict=True),
                    strict=True,
                )
                values = [column.read(cells, written) for column, cells, written in given]
                marks = ", ".join("?" * (4 + len(values)))
                self._db.executemany(
                    f"INSERT INTO {frame.key} VALUES ({marks})", zip(texts, *where, *values, strict=True)
                )
        return list(frames)


@lru_cache(maxsize=8)
def database_of(collection_id: int) -> Database:
    return Database()


def _days(first: str, last: str) -> float:
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds() / 86_400


_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "number": (1, number_in),
    "days": (2, _days),
    "year": (1, lambda day: int(day[:4])),
    "month": (1, lambda day: int(day[5:7])),
    "quarter": (1, lambda day: (int(day[5:7]) + 2) // 3),
    "year_month": (1, lambda day: day[:7]),
    "year_quarter": (1, lambda day: f"{day[:4]} Q{(int(day[5:7]) + 2) // 3}"),
    "weekday": (1, lambda day: calendar.day_name[datetime.fromisoformat(day).weekday()]),
}


def _or_null(function: Callable[..., Any]) -> Callable[..., Any]:
    def lenient(*values: Any) -> Any:
        try:
            return function(*values)
        except (TypeError, ValueError):
            return None

    return lenient


def _gathering(function: Callable[[list[float]], float]) -> Any:
    class Aggregate(list[float]):
        def step(self, value: Any, *_: Any) -> None:
            self.extend([value] if isinstance(value, int | float) else [])

        def finalize(self) -> float | None:
            with suppress(statistics.StatisticsError):
                return function(self) if self else None
            return None

    return Aggregate
