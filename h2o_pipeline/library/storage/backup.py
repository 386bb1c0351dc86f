"""A backup is one ZIP file: the database as it was at one moment, the originals that it names, and the taxonomies.

It is made while other processes use the library. Chroma is left out, and is rebuilt after a restore.
"""

import os
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from h2o_pipeline.errors import LibraryError, first_line, is_disk_full, writing_to
from h2o_pipeline.library.storage import home, ownership, taxonomies
from h2o_pipeline.library.storage.home import DATABASE, Store
from h2o_pipeline.progress import log


def leave_out_visits(snapshot: sqlite3.Connection) -> None:
    """Visitors were promised that their uploads expire, and a login is not worth keeping."""
    snapshot.row_factory = sqlite3.Row
    snapshot.execute("PRAGMA foreign_keys = ON")
    snapshot.execute("PRAGMA journal_mode = OFF")  # a journal would be one more copy
    with snapshot:
        for row in snapshot.execute("SELECT id FROM people WHERE role = 'visitor'").fetchall():
            ownership.delete_person(snapshot, row["id"])
        snapshot.execute("DELETE FROM logins")
    if snapshot.total_changes:
        snapshot.execute("VACUUM")


def back_up(store: Store, target: Path) -> None:
    if target.exists() and not _is_backup(target):
        raise LibraryError(f"{target} exists, and is not a backup to write over. Give the name of a new file.")
    try:
        with writing_to(target.parent), store.holding_originals(), store.workspace.scratch_beside(target) as beside:
            partial = beside / "partial.zip"
            partial.touch(0o600)
            with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive, _scratch(store, beside) as scratch:
                _add_library(store, archive, scratch / DATABASE)
                _add_taxonomies(store, archive, scratch)
            home.flush(partial)
            partial.replace(target)
    except OSError as error:
        raise LibraryError(f"{target} cannot be written ({error.strerror}). Check its folder and rights.") from error


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DATABASE in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


@contextmanager
def _scratch(store: Store, beside: Path) -> Iterator[Path]:
    """A snapshot still holds what visitors uploaded, so it leaves the home only if that has no room for it."""
    size = sum(path.stat().st_size for path in store.home.glob("*.sqlite3*"))
    if store.database.read_only or shutil.disk_usage(store.home).free < 2 * size:
        yield beside
    else:
        with store.workspace.scratch() as folder:
            yield folder


def _add_library(store: Store, archive: zipfile.ZipFile, snapshot: Path) -> None:
    with store.database.connection() as db, writing_to(snapshot.parent.parent):
        _copy(db, snapshot)
    with closing(sqlite3.connect(snapshot)) as db:
        leave_out_visits(db)
        digests = home.needed(db)
    archive.write(snapshot, DATABASE, zipfile.ZIP_DEFLATED, 1)
    snapshot.unlink()
    for digest in sorted(digests):
        if not store.originals.path(digest).exists():
            raise LibraryError(f"{store.originals.path(digest)} is missing. Remove its document, and add it again.")
        archive.write(store.originals.path(digest), f"originals/{digest}")


def _add_taxonomies(store: Store, archive: zipfile.ZipFile, scratch: Path) -> None:
    path = store.home / taxonomies.FILE
    try:
        if not taxonomies.versions(store.home):
            return
        with closing(taxonomies.connect(store.home)) as db:
            _copy(db, scratch / taxonomies.FILE)
    except sqlite3.DatabaseError as error:
        if is_disk_full(error):
            raise
        log.warning("The backup has no taxonomies: %s cannot be read (%s). Load them again.", path, first_line(error))
        return
    archive.write(scratch / taxonomies.FILE, taxonomies.FILE, zipfile.ZIP_DEFLATED, 1)
    for member in sorted({f"{taxonomies.UPLOADS}/{name}" for name in taxonomies.uploads(scratch).values()}):
        if (store.home / member).is_file():
            archive.write(store.home / member, member)


def _copy(db: sqlite3.Connection, snapshot: Path) -> None:
    db.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(snapshot),))
