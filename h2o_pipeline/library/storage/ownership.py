"""Whose each collection is, and who else sees it. Every function works inside its caller's transaction.

Stored names are unique, so another person's private collection is stored as `their name/its name`. The owner's and
the shared ones keep their plain names, which is how the command line finds them.
"""

import secrets
import sqlite3

from h2o_pipeline.errors import LibraryError
from h2o_pipeline.library import names
from h2o_pipeline.library.storage import catalog, keywords
from h2o_pipeline.library.storage.home import note_erasure
from h2o_pipeline.settings import DEFAULT_COLLECTION

OWNER_ID = 1
PRIVATE_COLLECTION = "MyData"
BUILT_IN = {DEFAULT_COLLECTION: False, PRIVATE_COLLECTION: True}  # whether each is private


def plain_name(row: sqlite3.Row) -> str:
    return str(row["name"]).rpartition("/")[2]


def keeper_of(row: sqlite3.Row) -> int:
    return int(row["person_id"] or OWNER_ID)


def seen_by(db: sqlite3.Connection, person_id: int, has_account: bool) -> list[sqlite3.Row]:
    """Private ones first, each with its number of `documents`."""
    return db.execute(
        "SELECT *, (SELECT count(*) FROM documents WHERE collection_id = c.id) AS documents FROM collections c "
        "WHERE CASE WHEN private THEN coalesce(person_id, ?) = ? ELSE open_to_visitors OR ? END "
        "ORDER BY private DESC, id",
        (OWNER_ID, person_id, has_account),
    ).fetchall()


def create(db: sqlite3.Connection, name: str, person_id: int = OWNER_ID, private: bool = False) -> int:
    collection_id = catalog.create_collection(db, secrets.token_hex(16))
    if person_id != OWNER_ID and name != DEFAULT_COLLECTION:
        db.execute("UPDATE collections SET person_id = ? WHERE id = ?", (person_id, collection_id))
    change(db, collection_id, name=name, private=private or BUILT_IN.get(name, False))
    return collection_id


def change(
    db: sqlite3.Connection,
    collection_id: int,
    *,
    name: str | None = None,
    private: bool | None = None,
    open_to_visitors: bool | None = None,
) -> None:
    """What is None stays as it is."""
    row = catalog.collection(db, collection_id)
    name = plain_name(row) if name is None else names.checked_collection_name(name)
    private = bool(row["private"]) if private is None else private
    if BUILT_IN.get(name, private) != private:
        kind = "private" if BUILT_IN[name] else "shared"
        raise LibraryError(f"{name} is always {kind}. Use a collection with another name.")
    if private and open_to_visitors:
        raise LibraryError(f"{name} is private, so visitors cannot see it. Share it first.")
    visited = not private and (row["open_to_visitors"] if open_to_visitors is None else open_to_visitors)
    db.execute(
        "UPDATE collections SET name = ?, private = ?, open_to_visitors = ? WHERE id = ?",
        (_stored_name(db, row, name, private), private, visited, collection_id),
    )


def delete(db: sqlite3.Connection, collection_id: int) -> None:
    keywords.drop(db, collection_id)
    db.execute("DELETE FROM collections WHERE id = ?", (collection_id,))
    note_erasure(db)


def delete_person(db: sqlite3.Connection, person_id: int) -> None:
    """Their private collections, chats, logins and keys go too. What they shared becomes the owner's."""
    for row in db.execute("SELECT id FROM collections WHERE person_id = ? AND private", (person_id,)).fetchall():
        delete(db, row["id"])
    if db.execute("SELECT 1 FROM chats WHERE person_id = ?", (person_id,)).fetchone():
        note_erasure(db)
    db.execute("DELETE FROM people WHERE id = ?", (person_id,))


def _stored_name(db: sqlite3.Connection, row: sqlite3.Row, name: str, private: bool) -> str:
    others = db.execute("SELECT * FROM collections WHERE id != ?", (row["id"],)).fetchall()
    for other in others:
        same_place = other["private"] == private and (not private or other["person_id"] == row["person_id"])
        if same_place and plain_name(other) == name:
            raise LibraryError(f"There is already a collection named {name}. Choose another name.")
    # Refusing a name that the owner uses in private would give that name away, so there is a second choice.
    choices = [name, f"{'(private)' if private else '(shared)'}/{name}"]
    if private and row["person_id"]:
        keeper = db.execute("SELECT name FROM people WHERE id = ?", (row["person_id"],)).fetchone()["name"]
        choices = [f"{keeper or '(visitor {})'.format(row['person_id'])}/{name}"]
    taken = {other["name"] for other in others}
    return next(choice for choice in choices if choice not in taken)
