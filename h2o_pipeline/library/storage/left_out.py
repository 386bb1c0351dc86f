"""The files of watched folders whose documents were deleted or replaced by hand, and that must not come back.

Nothing of a deleted document may stay, so a file is known only by hashes: of its location, its content and its inode.
Any one of them is enough. Every function works inside its caller's transaction.
"""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from h2o_pipeline.library.storage import sources
from h2o_pipeline.library.storage.database import IN_LIST, as_list

Sign = str | int
"""A location, a digest, or an inode."""


def leave_out(db: sqlite3.Connection, document: sqlite3.Row) -> None:
    folders = [folder for folder, _ in sources.mounts(db, document["collection_id"])]
    query = "SELECT location FROM sources WHERE document_id = ? AND location LIKE 'file:%'"
    for (location,) in db.execute(query, (document["id"],)).fetchall():
        if any(sources.is_inside(location, folder) for folder in folders):
            add(db, document["collection_id"], location, document["digest"])
            with suppress(OSError):
                add(db, document["collection_id"], sources.path_of(location).stat().st_ino)


def add(db: sqlite3.Connection, collection_id: int, *signs: Sign) -> None:
    db.executemany("INSERT OR IGNORE INTO left_out VALUES (?, ?)", [(collection_id, each) for each in _marks(signs)])


def has(db: sqlite3.Connection, collection_id: int, *signs: Sign) -> bool:
    query = f"SELECT 1 FROM left_out WHERE collection_id = ? AND mark {IN_LIST}"
    return bool(db.execute(query, (collection_id, as_list(_marks(signs)))).fetchone())


def count(db: sqlite3.Connection, collection_id: int) -> int:
    return int(db.execute("SELECT count(*) FROM left_out WHERE collection_id = ?", (collection_id,)).fetchone()[0])


def discard(db: sqlite3.Connection, collection_id: int, *signs: Sign) -> None:
    query = f"DELETE FROM left_out WHERE collection_id = ? AND mark {IN_LIST}"
    db.execute(query, (collection_id, as_list(_marks(signs))))


def keep_inodes(db: sqlite3.Connection, collection_id: int, present: Iterable[int]) -> None:
    """Forgets the others, which a disk gives to new files."""
    query = f"DELETE FROM left_out WHERE collection_id = ? AND mark LIKE 'inode %' AND mark NOT {IN_LIST}"
    db.execute(query, (collection_id, as_list(_marks(present))))


def clear(db: sqlite3.Connection, collection_id: int) -> None:
    db.execute("DELETE FROM left_out WHERE collection_id = ?", (collection_id,))


def _marks(signs: Iterable[Sign]) -> list[str]:
    """On a disk with no inodes, every file has 0."""
    return [
        "inode " * isinstance(sign, int) + hashlib.sha256(f"left out {sign}".encode()).hexdigest()
        for sign in signs
        if sign
    ]
