"""Taxonomies in a backup: the file that `labels/stores/sqlite.py` keeps, and the uploads that they were loaded from.

A restore adds to them, and removes none.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

FILE, UPLOADS = "taxonomy.sqlite3", "taxonomies"
_WAIT_SECONDS = 120


def connect(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / FILE, _WAIT_SECONDS, isolation_level=None)


def versions(folder: Path) -> dict[str, str]:
    """By name, the description of each, which changes when its content does."""
    return _column(folder, "info")


def uploads(folder: Path) -> dict[str, str]:
    """By taxonomy, the file's name, if it may be in `UPLOADS`. The path may be another machine's, of either kind."""
    paths = {name: PureWindowsPath(source) for name, source in _column(folder, "source").items()}
    return {name: path.name for name, path in paths.items() if path.parent.name == UPLOADS and path.name != ".."}


def bring_back(unpacked: Path, home: Path, replace: bool) -> None:
    """Without `replace`, one that is there already stays as it is."""
    if not (then := versions(unpacked)):
        return
    if not (home / FILE).exists():
        (home / FILE).touch(0o600)
    files = uploads(unpacked)
    with closing(connect(home)) as db:
        if is_new := not _has_tables(db):
            with closing(connect(unpacked)) as backup:
                backup.backup(db)
        db.execute("ATTACH CAST(? AS TEXT) AS backup", (os.fsencode(unpacked / FILE),))
        db.execute("BEGIN IMMEDIATE")
        now = {} if is_new else dict(db.execute("SELECT name, info FROM main.indexes"))
        for name in [name for name in then if name not in now or (replace and now[name] != then[name])]:
            for table in ("indexes", "concepts"):
                db.execute(f"DELETE FROM main.{table} WHERE name = ?", (name,))
                db.execute(f"INSERT INTO main.{table} SELECT * FROM backup.{table} WHERE name = ?", (name,))
            if name in files:
                upload, place = unpacked / UPLOADS / files[name], home / UPLOADS / files[name]
                if upload.exists():  # one file may hold several taxonomies
                    place.parent.mkdir(0o700, exist_ok=True)
                    upload.replace(place)
                if place.exists():
                    db.execute("UPDATE main.indexes SET source = ? WHERE name = ?", (str(place), name))
        db.commit()


def _column(folder: Path, column: str) -> dict[str, str]:
    if not (folder / FILE).exists():
        return {}
    with closing(connect(folder)) as db:
        return dict(db.execute(f"SELECT name, {column} FROM indexes")) if _has_tables(db) else {}


def _has_tables(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA user_version").fetchone()[0])
