"""The rows of imports. Every function works inside its caller's transaction.

An import is recorded, with its own copy of the file, before any work on it, and it belongs to one process at a time.
"""

import json
import secrets
import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict

from h2o_pipeline.library.storage import catalog, left_out
from h2o_pipeline.library.storage.catalog import NotFoundError
from h2o_pipeline.library.storage.database import IN_LIST, as_list
from h2o_pipeline.library.storage.home import note_erasure
from h2o_pipeline.library.storage.schema import UNFINISHED
from h2o_pipeline.library.storage.sources import Source
from h2o_pipeline.library.types import Job, JobState, Outcome, Progress

_HISTORY = 1000  # finished imports that stay listed
# An upload has no path that could tell an edited file from another of the same name, so both are kept at first.
# Only one that was sent later is offered in its place.
_NAMESAKE = (
    "SELECT old.name FROM documents new JOIN sources s ON s.document_id = new.id "
    "JOIN documents old ON old.collection_id = new.collection_id AND old.name = s.name AND old.added < new.added "
    "WHERE j.status = 'added' AND j.location IS NULL AND new.collection_id = j.collection_id AND new.name = j.name"
)


def enter(
    db: sqlite3.Connection, collection_id: int, source: Source, digest: str, size: int, living: Collection[str]
) -> str:
    """A new job, or an interrupted one for the same file, with the work that it had done."""
    catalog.collection(db, collection_id)
    same_source = db.execute(
        f"SELECT * FROM jobs WHERE collection_id = ? AND {UNFINISHED} AND location IS ? "
        "AND (location IS NOT NULL OR digest = ?)",
        (collection_id, source.location, digest),
    ).fetchall()
    for job in same_source:
        if job["digest"] == digest and (job["state"] == "locked" or job["worker"] not in living):
            return str(job["id"])
    job_id = secrets.token_hex(8)
    db.execute(
        "INSERT INTO jobs (id, collection_id, name, location, digest, size, sender, sent, state) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued')",
        (job_id, collection_id, source.name, source.location, digest, size, source.sender, time.time()),
    )
    return job_id


def supersede(db: sqlite3.Connection, collection_id: int, location: str | None, digest: str | None) -> bool:
    """Cancels the imports of what `location` held before it held `digest`, and says whether there were any."""
    stale = db.execute(
        f"SELECT id FROM jobs WHERE collection_id = ? AND {UNFINISHED} AND location = ? AND digest IS NOT ?",
        (collection_id, location, digest),
    ).fetchall()
    for job in stale:
        abandon(db, job["id"], "cancelled")
    return bool(stale)


def assign(db: sqlite3.Connection, job_id: str, state: JobState, worker: str | None, error: str | None = None) -> None:
    db.execute(
        f"UPDATE jobs SET state = ?, worker = ?, error = ?, progress = '{{}}' WHERE id = ? AND {UNFINISHED}",
        (state, worker, error, job_id),
    )


def waiting(db: sqlite3.Connection, worker: str, living: Collection[str], needs_ocr: bool) -> list[sqlite3.Row]:
    """The jobs that wait for `worker`, or whose process has gone, oldest first."""
    return db.execute(
        "SELECT id, sender, size FROM jobs WHERE state IN ('queued', 'running') AND needs_ocr = ? "
        f"AND (state = 'queued' AND worker = ? OR worker IS NULL OR worker NOT {IN_LIST}) ORDER BY number",
        (needs_ocr, worker, as_list(living)),
    ).fetchall()


def under_way(db: sqlite3.Connection, worker: str, needs_ocr: bool) -> list[sqlite3.Row]:
    query = "SELECT id, sender, size FROM jobs WHERE state = 'running' AND worker = ? AND needs_ocr = ?"
    return db.execute(query, (worker, needs_ocr)).fetchall()


def backlog(db: sqlite3.Connection, sender: int | None = None) -> int:
    """How many of that person's files, or of anyone's, wait or are being read."""
    query = "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running') AND (?1 IS NULL OR sender = ?1)"
    return int(db.execute(query, (sender,)).fetchone()[0])


def unfinished_names(db: sqlite3.Connection, collection_id: int) -> list[str]:
    query = f"SELECT name FROM jobs WHERE collection_id = ? AND {UNFINISHED} ORDER BY number"
    return list(dict.fromkeys(name for (name,) in db.execute(query, (collection_id,))))


def running(db: sqlite3.Connection, job_id: str, worker: str) -> sqlite3.Row | None:
    query = "SELECT * FROM jobs WHERE id = ? AND state = 'running' AND worker = ?"
    job: sqlite3.Row | None = db.execute(query, (job_id, worker)).fetchone()
    return job


def wait_for_ocr(db: sqlite3.Connection, job_id: str, worker: str) -> None:
    db.execute("UPDATE jobs SET needs_ocr = 1 WHERE id = ?", (job_id,))
    assign(db, job_id, "queued", worker)


def document_of(db: sqlite3.Connection, job_id: str) -> int | None:
    """The one that can be searched already, and still belongs to the job."""
    row = db.execute("SELECT id FROM documents WHERE job_id = ?", (job_id,)).fetchone()
    return row["id"] if row else None


def release_document(db: sqlite3.Connection, document_id: int) -> None:
    db.execute("UPDATE documents SET job_id = NULL WHERE id = ?", (document_id,))


def has_begun(db: sqlite3.Connection, job_id: str) -> bool:
    return bool(document_of(db, job_id) or db.execute("SELECT 1 FROM drafts WHERE job_id = ?", (job_id,)).fetchone())


def collection_id_of(db: sqlite3.Connection, job_id: str) -> int | None:
    row = db.execute("SELECT collection_id FROM jobs WHERE id = ?", (job_id,)).fetchone()
    return row["collection_id"] if row else None


def set_progress(db: sqlite3.Connection, job_id: str, progress: Progress) -> None:
    db.execute(
        "UPDATE jobs SET progress = ? WHERE id = ? AND state = 'running'", (json.dumps(asdict(progress)), job_id)
    )


def finish(db: sqlite3.Connection, job_id: str, outcome: Outcome) -> None:
    """A document that still belongs to the job is deleted with the job's drafts."""
    db.execute(
        "UPDATE jobs SET name = ?, status = ?, warnings = ? WHERE id = ?",
        (outcome.document, outcome.status, json.dumps(outcome.warnings), job_id),
    )
    _close(db, job_id, "done", None)


def abandon(db: sqlite3.Connection, job_id: str, state: JobState, error: str | None = None) -> bool:
    """Undoes an unfinished job. False if it had finished."""
    if not db.execute(f"SELECT 1 FROM jobs WHERE id = ? AND {UNFINISHED}", (job_id,)).fetchone():
        return False
    if _close(db, job_id, state, error):
        note_erasure(db)
    return True


def blame(db: sqlite3.Connection, job_id: str, cause: str) -> None:
    """Turns a job that was cancelled into one that failed."""
    db.execute("UPDATE jobs SET state = 'failed', error = ? WHERE id = ?", (cause, job_id))


def forget(db: sqlite3.Connection, document: sqlite3.Row) -> None:
    """Deletes every job that names a document, so that none keeps its name or brings it back."""
    related = db.execute(
        f"SELECT id FROM jobs WHERE collection_id = :collection AND (digest = :digest OR NOT {UNFINISHED} "
        "AND name = :name OR location IN (SELECT location FROM sources WHERE document_id = :id))",
        {"collection": document["collection_id"]} | {key: document[key] for key in ("digest", "name", "id")},
    ).fetchall()
    for job in related:
        delete(db, job["id"])


def forget_location(db: sqlite3.Connection, collection_id: int, location: str) -> None:
    supersede(db, collection_id, location, None)
    db.execute("DELETE FROM jobs WHERE collection_id = ? AND location = ?", (collection_id, location))


def delete(db: sqlite3.Connection, job_id: str) -> None:
    abandon(db, job_id, "cancelled")
    db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


def replace_namesake(db: sqlite3.Connection, job: Job) -> None:
    """Deletes the older document, and gives its name and its saved answers to the job's."""
    collection_id = catalog.collection_id_of(db, job.collection)
    assert collection_id is not None and job.namesake
    old = catalog.document(db, collection_id, job.namesake)
    new = catalog.document(db, collection_id, job.document)
    forget(db, old)
    left_out.leave_out(db, old)
    catalog.delete_document(db, old, heir=old["key"])
    catalog.rekey(db, new, old["key"])
    catalog.rename_document(db, new, job.namesake)
    db.execute("UPDATE jobs SET name = ?, status = 'updated' WHERE id = ?", (job.namesake, job.id))
    note_erasure(db)


def drafts(db: sqlite3.Connection, job_id: str, kind: str) -> dict[str, bytes]:
    return dict(db.execute("SELECT key, value FROM drafts WHERE job_id = ? AND kind = ?", (job_id, kind)).fetchall())


def save_drafts(db: sqlite3.Connection, job_id: str, kind: str, work: Iterable[tuple[str, bytes]]) -> None:
    db.executemany("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)", [(job_id, kind, *item) for item in work])


def listed(db: sqlite3.Connection, collection: str | None) -> list[Job]:
    return _described(db, "?1 IS NULL OR c.name = ?1", collection)


def _described(db: sqlite3.Connection, condition: str, *values: object) -> list[Job]:
    rows = db.execute(
        f"SELECT j.*, c.name AS collection, ({_NAMESAKE}) AS namesake "
        f"FROM jobs j JOIN collections c ON c.id = j.collection_id WHERE {condition} ORDER BY number",
        values,
    )
    return [
        Job(
            **{column: row[column] for column in ("id", "collection", "state", "status", "error", "namesake")},
            document=row["name"],
            progress=Progress(**json.loads(row["progress"])),
            warnings=tuple(json.loads(row["warnings"])),
        )
        for row in rows
    ]


def get(db: sqlite3.Connection, job_id: str) -> Job:
    for job in _described(db, "j.id = ?", job_id):
        return job
    raise NotFoundError(f"There is no import {job_id}. Its document may have been removed; list the imports again.")


def _close(db: sqlite3.Connection, job_id: str, state: JobState, error: str | None) -> bool:
    """Says whether any text was deleted."""
    documents = db.execute("SELECT * FROM documents WHERE job_id = ?", (job_id,)).fetchall()
    for document in documents:
        catalog.delete_document(db, document)
    had_drafts = db.execute("DELETE FROM drafts WHERE job_id = ?", (job_id,)).rowcount
    db.execute("UPDATE jobs SET state = ?, error = ?, progress = '{}' WHERE id = ?", (state, error, job_id))
    db.execute(f"DELETE FROM jobs WHERE number <= (SELECT max(number) FROM jobs) - {_HISTORY} AND NOT {UNFINISHED}")
    return bool(documents or had_drafts)
