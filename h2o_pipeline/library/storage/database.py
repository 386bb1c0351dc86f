"""SQLite for many threads and processes: readers see one snapshot, and a write that returns is on disk.

SQLite's own errors leave as one-line `H2OError`s.
"""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock

from h2o_pipeline.errors import DiskFullError, H2OError, LibraryError, first_line, is_disk_full
from h2o_pipeline.library.storage import schema

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes `as_list(values)`, and so has no limit on their number."""

_WAIT_SECONDS = 300  # another process may be rewriting a large library
_MOST_IDLE = 8  # connections; each keeps a cache of its own
_NEARLY_FULL = 1 << 20
_PRAGMAS = (
    "foreign_keys = ON",
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    f"journal_size_limit = {64 << 20}",
)


def as_list(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._lock = threading.Lock()
        self._closed = False
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """One writer at a time, across processes; the others wait."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Outside any transaction, as VACUUM, checkpoints and backups need."""
        try:
            with self._lock:
                if self._closed:
                    raise LibraryError(f"The library in {self.path.parent} is closed. Open it again.")
                db = self._idle.pop() if self._idle else self._connect()
            try:
                yield db
            finally:
                with self._lock:
                    if self._closed or len(self._idle) >= _MOST_IDLE:
                        db.close()
                    else:
                        self._idle.append(db)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our own mistakes keep their traceback
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self.connection() as db:
            try:
                db.execute(begin)
                yield db
                db.commit()
            finally:
                db.rollback()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        db.row_factory = sqlite3.Row
        for pragma in _PRAGMAS:
            db.execute(f"PRAGMA {pragma}")
        return db

    def _upgrade(self) -> None:
        # Turning on the write-ahead log fails, and does not wait, if another process is doing the same.
        with FileLock(self.path.with_suffix(".lock")):
            if not self.path.exists():
                self.path.touch(0o600)
            with self.connection() as db:
                current = schema.is_current(db, self.path)
                db.execute("PRAGMA journal_mode = WAL")
            if not current:
                with self.write() as db:
                    schema.migrate(db)

    def _explained(self, error: sqlite3.DatabaseError) -> H2OError:
        folder, code = self.path.parent, getattr(error, "sqlite_errorcode", 0) & 0xFF
        cannot_write = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
        if is_disk_full(error) or (cannot_write and folder.exists() and shutil.disk_usage(folder).free < _NEARLY_FULL):
            return DiskFullError(folder)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return LibraryError(f"{self.path} is damaged ({first_line(error)}). Move it away, and restore a backup.")
        if code == sqlite3.SQLITE_BUSY:
            return LibraryError(f"Another process keeps {self.path} locked. Let it finish, and try again.")
        return LibraryError(f"{self.path} cannot be used ({first_line(error)}). Check its disk and its permissions.")
