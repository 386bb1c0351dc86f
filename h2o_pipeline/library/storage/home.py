"""`H2O_HOME`'s database and each file's original, and how removed text is really taken off the disk.

A copy arrives and leaves only inside a write transaction, so no process deletes one that another is about to name.
"""

import hashlib
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import BaseFileLock, FileLock

from h2o_pipeline.errors import DiskFullError, H2OError, LibraryError, writing_to
from h2o_pipeline.library.storage import chroma, keywords
from h2o_pipeline.library.storage.database import Database
from h2o_pipeline.library.storage.schema import UNFINISHED
from h2o_pipeline.library.storage.workspace import Workspace, try_lock
from h2o_pipeline.progress import log

DATABASE = "library.sqlite3"
_RESERVE = 2 << 20  # a disk with no room at all could not even record a removal


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(path: Path) -> None:
    """Waits until a file, or a folder's list of files, is on disk."""
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder, and journals its changes itself
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def needed(db: sqlite3.Connection) -> set[str]:
    rows = db.execute(f"SELECT digest FROM documents UNION SELECT digest FROM jobs WHERE {UNFINISHED}")
    return {digest for (digest,) in rows}


class Incoming:
    """A file on its way in. It is hashed as it is written, and then moved among the originals."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.size, self._file, self._hash = path, 0, file, hashlib.sha256()

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._hash.update(data)
        self.size += len(data)

    def finish(self) -> str:
        """Its digest."""
        self._file.close()
        return self._hash.hexdigest()


class Originals:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        return self._folder / digest

    def keep(self, flushed_copy: Path, digest: str) -> None:
        if not self.path(digest).exists():
            flushed_copy.replace(self.path(digest))
            flush(self._folder)

    def sweep(self, db: sqlite3.Connection) -> None:
        """Deletes the copies that nothing names. The transaction must hold no changes that could yet be undone."""
        for name in {path.name for path in self._folder.iterdir()} - needed(db):
            self.path(name).unlink(missing_ok=True)


def note_erasure(db: sqlite3.Connection) -> None:
    """Part of the transaction that removes something, so that `erase` still happens after a crash."""
    db.execute("INSERT INTO erasures DEFAULT VALUES")


class Store:
    def __init__(self, home: Path) -> None:
        self.home, self.chroma_folder = home, home / "chroma"
        with self.writing():
            home.mkdir(0o700, parents=True, exist_ok=True)
            if not home.stat().st_mode & stat.S_ISVTX:  # a folder such as /tmp is not ours to close
                with suppress(PermissionError):
                    home.chmod(0o700)
            self.database = Database(home / DATABASE)
            for folder in ("originals", "work"):
                (home / folder).mkdir(0o700, exist_ok=True)
            self.originals = Originals(home / "originals")
            self.workspace = Workspace(home / "work")
            self.workspace.living()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turns the file system's errors into one clear line."""
        try:
            with writing_to(self.home):
                yield
        except OSError as error:
            raise LibraryError(
                f"The library in {self.home} cannot be written ({error.strerror or error}). "
                "Check that folder, or set H2O_HOME to another."
            ) from error

    @contextmanager
    def incoming(self) -> Iterator[Incoming]:
        with self.writing(), self.workspace.scratch() as scratch, (scratch / "file").open("wb") as file:
            yield Incoming(scratch / "file", file)

    def require_room(self, size: int) -> None:
        if shutil.disk_usage(self.home).free < size + _RESERVE:
            raise DiskFullError(self.home)

    def holding_originals(self) -> BaseFileLock:
        """While this lock is held, no original is deleted."""
        return FileLock(self.home / "originals.lock")

    def sweep(self) -> None:
        """Deletes originals that are no longer needed, unless a backup is reading them."""
        if lock := try_lock(self.home / "originals.lock"):
            try:
                with self.database.write() as db:
                    self.originals.sweep(db)
            finally:
                lock.release()

    def erase(self) -> None:
        """Takes what was removed off the disk. If that cannot be done now, it stays due, and the user is told."""
        with self.database.read() as db:
            last = db.execute("SELECT max(id) FROM erasures").fetchone()[0]
        if last is None:
            return
        try:
            with self.writing(), self.holding_originals():
                self._erase()
            with self.database.write() as db:
                db.execute("DELETE FROM erasures WHERE id <= ?", (last,))
        except H2OError as error:
            log.warning("Traces of removed text stay on the disk until the library is next opened. %s", error)

    def close(self) -> None:
        self.database.close()
        self.workspace.close()

    def _erase(self) -> None:
        self.workspace.living()
        chroma.discard_if_abandoned(self.chroma_folder)
        with self.database.write() as db:
            self.originals.sweep(db)
            for (collection_id,) in db.execute("SELECT id FROM collections").fetchall():
                keywords.purge(db, collection_id)
        with self.database.connection() as db:
            # secure_delete zeroes a deleted row, but not the copies that it left when it moved between pages.
            try:
                self.require_room(self.database.path.stat().st_size)
                db.execute("VACUUM")
            finally:
                still_read = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if still_read:
            raise LibraryError(f"Another process is still reading {self.database.path}.")
