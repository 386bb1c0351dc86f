"""The rows of saved chats. Every function works inside its caller's transaction."""

import sqlite3
import time
from collections.abc import Iterable

from h2o_pipeline.library.storage.home import note_erasure


def create(db: sqlite3.Connection, chat_id: str, person_id: int, title: str, collection: str) -> None:
    db.execute("INSERT INTO chats VALUES (?, ?, ?, ?, ?)", (chat_id, person_id, title, collection, time.time()))


def belongs_to(db: sqlite3.Connection, chat_id: str, person_id: int) -> bool:
    return bool(db.execute("SELECT 1 FROM chats WHERE id = ? AND person_id = ?", (chat_id, person_id)).fetchone())


def listed(db: sqlite3.Connection, person_id: int) -> list[sqlite3.Row]:
    """The latest first, each with its number of `turns`."""
    counted = "SELECT *, (SELECT count(*) FROM turns WHERE chat_id = c.id) AS turns FROM chats c"
    return db.execute(f"{counted} WHERE person_id = ? ORDER BY updated DESC", (person_id,)).fetchall()


def rename(db: sqlite3.Connection, chat_id: str, title: str) -> None:
    db.execute("UPDATE chats SET title = ? WHERE id = ?", (title, chat_id))


def delete(db: sqlite3.Connection, chat_id: str) -> None:
    db.execute("DELETE FROM chats WHERE id = ?", (chat_id,))
    note_erasure(db)


def turns(db: sqlite3.Connection, chat_id: str) -> list[sqlite3.Row]:
    return db.execute("SELECT * FROM turns WHERE chat_id = ? ORDER BY id", (chat_id,)).fetchall()


def cut(db: sqlite3.Connection, chat_id: str, at: int) -> None:
    """Deletes that turn, counted from 0, and all after it."""
    later = "SELECT id FROM turns WHERE chat_id = ? ORDER BY id LIMIT -1 OFFSET ?"
    if db.execute(f"DELETE FROM turns WHERE id IN ({later})", (chat_id, at)).rowcount:
        note_erasure(db)  # left for the next one: rewriting the database would hold up the answer


def add_turn(
    db: sqlite3.Connection, chat_id: str, question: str, reply: str | None, quoted: Iterable[tuple[int, str]]
) -> None:
    """`quoted` has the collection and the digest of each document whose text the reply holds."""
    insert = "INSERT INTO turns (chat_id, question, reply) VALUES (?, ?, ?)"
    turn_id = db.execute(insert, (chat_id, question, reply)).lastrowid
    db.executemany("INSERT INTO quotes VALUES (?, ?, ?)", [(turn_id, *one) for one in quoted])
    db.execute("UPDATE chats SET updated = ? WHERE id = ?", (time.time(), chat_id))
