"""A backup is one ZIP file: the database as it was at one moment, and the originals that it names.

Both ways work while other processes use the library. Chroma is left out, and is rebuilt after a restore.
"""

import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from h2o_pipeline.errors import LibraryError, first_line, writing_to
from h2o_pipeline.library.storage import catalog, home, ownership, schema
from h2o_pipeline.library.storage.home import DATABASE, Store, note_erasure
from h2o_pipeline.library.storage.ownership import OWNER_ID

_VISITORS = "(SELECT id FROM people WHERE role = 'visitor')"
_CONTENTS = {  # the first column names each in a message
    "documents": "SELECT d.name, c.name, digest FROM documents d JOIN collections c ON c.id = d.collection_id "
    f"WHERE coalesce(person_id, 0) NOT IN {_VISITORS}",
    "accounts": "SELECT name FROM people WHERE password NOT NULL",
    "chats": "SELECT 'chat ' || id FROM chats WHERE person_id NOT IN " + _VISITORS,
}


def leave_out_visits(snapshot: sqlite3.Connection) -> None:
    """Visitors were promised that their uploads expire, and a login is not worth keeping."""
    snapshot.row_factory = sqlite3.Row
    snapshot.execute("PRAGMA foreign_keys = ON")
    with snapshot:
        for row in snapshot.execute("SELECT id FROM people WHERE role = 'visitor'").fetchall():
            ownership.delete_person(snapshot, row["id"])
        snapshot.execute("DELETE FROM logins")
    if snapshot.total_changes:
        snapshot.execute("VACUUM")


def keep_credentials(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    """A restore must not bring back an old password or a revoked key, nor take the login off the page."""
    with backup:
        for person in library.execute("SELECT * FROM people WHERE password NOT NULL OR id = ?", (OWNER_ID,)).fetchall():
            if person["id"] == OWNER_ID:
                backup.execute("UPDATE people SET name = ? WHERE id = ? AND name IS NULL", (person["name"], OWNER_ID))
            same = "SELECT id FROM people WHERE name IS ? AND role != 'visitor'"
            for (person_id,) in backup.execute(same, (person["name"],)).fetchall():
                backup.execute("UPDATE people SET password = ? WHERE id = ?", (person["password"], person_id))
                backup.execute("DELETE FROM api_keys WHERE person_id = ?", (person_id,))
                keys = library.execute("SELECT * FROM api_keys WHERE person_id = ?", (person["id"],))
                backup.executemany(
                    "INSERT OR REPLACE INTO api_keys VALUES (?, ?, ?, ?, ?)",
                    [(key["id"], key["digest"], person_id, key["label"], key["created"]) for key in keys],
                )


def back_up(store: Store, target: Path) -> None:
    if target.exists() and not _is_backup(target):
        raise LibraryError(f"{target} exists, and is not a backup to write over. Give the name of a new file.")
    try:
        with writing_to(target.parent), tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
            partial = Path(scratch, "partial.zip")
            partial.touch(0o600)
            _write_archive(store, partial, Path(scratch, DATABASE))
            home.flush(partial)
            partial.replace(target)
    except OSError as error:
        raise LibraryError(f"{target} cannot be written ({error.strerror}). Check its folder and rights.") from error


def restore(store: Store, archive: Path, replace: bool) -> None:
    """Puts the backup in the library's place, in one transaction. Only with `replace` may that lose anything."""
    with store.writing(), store.workspace.scratch() as scratch:
        try:
            with writing_to(store.home):
                _unpack(store, archive, scratch)
        except (
            OSError,
            EOFError,
            KeyError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
            sqlite3.DatabaseError,
        ) as error:
            cause = getattr(error, "strerror", None) or first_line(error)
            raise LibraryError(
                f"{archive} cannot be restored ({cause}). Give a whole file made by `h2o-pipeline backup`."
            ) from error
        with closing(sqlite3.connect(scratch / DATABASE)) as backup, store.holding_originals():
            with store.database.write() as db:
                keep_credentials(db, backup)
                if not replace:
                    _require_no_loss(db, backup, archive)
                store.require_room(2 * (scratch / DATABASE).stat().st_size)
                for digest in home.needed(backup):
                    store.originals.keep(scratch / digest, digest)
            with store.database.connection() as db:
                backup.backup(db)
    store.erase()


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DATABASE in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _write_archive(store: Store, path: Path, snapshot: Path) -> None:
    with store.holding_originals(), zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        with store.database.connection() as db, writing_to(path.parent.parent):
            db.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(snapshot),))
        with closing(sqlite3.connect(snapshot)) as db:
            leave_out_visits(db)
            digests = home.needed(db)
        archive.write(snapshot, DATABASE, zipfile.ZIP_DEFLATED, 1)
        for digest in sorted(digests):
            if not store.originals.path(digest).exists():
                raise LibraryError(f"{store.originals.path(digest)} is missing. Remove its document, and add it again.")
            archive.write(store.originals.path(digest), f"originals/{digest}")


def _unpack(store: Store, path: Path, folder: Path) -> None:
    """Checks everything, and makes the database ready to take over."""
    with zipfile.ZipFile(path) as archive:
        store.require_room(sum(member.file_size for member in archive.infolist()))

        def extract(member: str, name: str) -> Path:
            with archive.open(member) as packed, (folder / name).open("wb") as file:
                shutil.copyfileobj(packed, file)
            return folder / name

        with closing(sqlite3.connect(extract(DATABASE, DATABASE))) as db, db:
            schema.is_current(db, path)
            if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise ValueError("its database is damaged")
            for digest in home.needed(db):
                if not re.fullmatch("[0-9a-f]{64}", digest):
                    raise ValueError("its database is damaged")
                if home.digest_of(extract(f"originals/{digest}", digest)) != digest:
                    raise ValueError("a document in it is damaged")
                home.flush(folder / digest)
            schema.migrate(db)
            for (collection_id,) in db.execute("SELECT id FROM collections").fetchall():
                db.execute(
                    "UPDATE collections SET index_key = ? WHERE id = ?", (catalog.new_index_key(), collection_id)
                )
            db.execute("UPDATE jobs SET worker = NULL")
            note_erasure(db)


def _require_no_loss(db: sqlite3.Connection, backup: sqlite3.Connection, archive: Path) -> None:
    for things, query in _CONTENTS.items():
        if lost := set(map(tuple, db.execute(query))) - set(backup.execute(query)):
            raise LibraryError(
                f"{archive} lacks {len(lost):,} of the library's {things}, such as {min(lost)[0]}. "
                "Restore with --replace to give them up."
            )
