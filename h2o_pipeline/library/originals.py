"""The library's own copy of each file, named by its SHA-256.

A copy arrives and leaves only inside a write transaction, so no process deletes one that another is about to name.
"""

import hashlib
import os
import sqlite3
from pathlib import Path

from h2o_pipeline.library.schema import UNFINISHED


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
