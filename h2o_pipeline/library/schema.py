"""The stored format. Version N is what the first N entries of `MIGRATIONS` make.

A released entry never changes: a new table or column is a new entry. Each collection also has a keyword table of its
own, which `keywords.py` makes.
"""

import sqlite3
from pathlib import Path

from h2o_pipeline.errors import LibraryError

APPLICATION_ID = 0x48324F50  # "H2OP"
UNFINISHED = "state IN ('queued', 'running', 'locked')"  # of a row in `jobs`

_VERSION_1 = (
    """CREATE TABLE collections (
        id INTEGER PRIMARY KEY,  -- random, so that a handle never meets another collection after a restore
        name TEXT NOT NULL,
        embedder TEXT,
        fingerprint TEXT,  -- of the embedder's files
        index_key TEXT NOT NULL,  -- names this set of vectors; a new key voids every copy of them
        removals INTEGER NOT NULL DEFAULT 0  -- tells those copies that vectors have gone
    )""",
    "CREATE UNIQUE INDEX collections_by_name ON collections (name)",
    """CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
        name TEXT NOT NULL,
        digest TEXT NOT NULL,  -- SHA-256 of the original, and its file name in originals/
        size INTEGER NOT NULL,
        title TEXT NOT NULL,
        format TEXT NOT NULL,
        pages INTEGER,
        warnings TEXT NOT NULL,
        added REAL NOT NULL,
        chunked_for TEXT NOT NULL,  -- the tokenizer and limit that its passages fit
        embedded INTEGER NOT NULL DEFAULT 0,
        job_id TEXT,  -- set until its import is acknowledged
        UNIQUE (collection_id, name)
    )""",
    "CREATE INDEX documents_by_digest ON documents (digest, collection_id)",
    "CREATE INDEX documents_by_job ON documents (job_id) WHERE job_id IS NOT NULL",
    "CREATE INDEX documents_to_embed ON documents (collection_id) WHERE NOT embedded",
    """CREATE TABLE sources (  -- each place that a document's content came from
        id INTEGER PRIMARY KEY,
        document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        location TEXT,  -- a file: URI or a hashed URL; NULL for an upload or pasted text
        name TEXT NOT NULL
    )""",
    "CREATE INDEX sources_by_document ON sources (document_id)",
    "CREATE INDEX sources_by_location ON sources (location)",
    """CREATE TABLE folders (  -- tells a folder that was emptied from the mount point that a disk left behind
        collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
        location TEXT NOT NULL,
        identity TEXT NOT NULL,
        PRIMARY KEY (collection_id, location)
    )""",
    """CREATE TABLE blocks (
        id INTEGER PRIMARY KEY,  -- in reading order
        document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        block TEXT NOT NULL  -- JSON: text, place and typed cells
    )""",
    "CREATE INDEX blocks_by_document ON blocks (document_id)",
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- in reading order
        document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        context TEXT NOT NULL,
        text TEXT NOT NULL,
        place TEXT NOT NULL
    )""",
    "CREATE INDEX passages_by_document ON passages (document_id)",
    """CREATE TABLE vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- in order of arrival, so a copy asks only for what is new
        collection_id INTEGER NOT NULL,
        passage_id INTEGER NOT NULL UNIQUE REFERENCES passages ON DELETE CASCADE,
        vector BLOB NOT NULL  -- little-endian float32, of length 1
    )""",
    "CREATE INDEX vectors_by_collection ON vectors (collection_id, id, passage_id)",
    """CREATE TRIGGER count_removals AFTER DELETE ON vectors BEGIN
        UPDATE collections SET removals = removals + 1 WHERE id = old.collection_id;
    END""",
    """CREATE TABLE jobs (
        number INTEGER PRIMARY KEY,  -- in order of arrival
        id TEXT NOT NULL UNIQUE,
        collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
        name TEXT NOT NULL,
        location TEXT,
        digest TEXT NOT NULL,
        state TEXT NOT NULL,
        worker TEXT,  -- the workspace of the process that has it
        needs_ocr INTEGER NOT NULL DEFAULT 0,
        progress TEXT NOT NULL DEFAULT '{}',
        status TEXT,
        error TEXT,
        warnings TEXT NOT NULL DEFAULT '[]'
    )""",
    """CREATE TABLE drafts (  -- a job's finished work, kept so that a restart does not repeat it
        job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        UNIQUE (job_id, kind, key)
    )""",
    "CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT)  -- removals whose bytes may still be on disk",
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (_VERSION_1,)


def is_current(db: sqlite3.Connection, path: Path) -> bool:
    """Raises if this release must not touch the database."""
    version, application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise LibraryError(f"{path} is another program's database. Move it away, or set H2O_HOME to another folder.")
    if version > len(MIGRATIONS):
        raise LibraryError(
            f"{path} was written by a newer h2o-pipeline (format {version}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade h2o-pipeline to open it."
        )
    return bool(version == len(MIGRATIONS))


def migrate(db: sqlite3.Connection) -> None:
    """Call it inside a write transaction: an upgrade happens wholly or not at all."""
    for statements in MIGRATIONS[db.execute("PRAGMA user_version").fetchone()[0] :]:
        for statement in statements:
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
