"""Makes a backup's database fit to take the library's place: what people have decided since then still holds.

People and collections are matched by id, never by name. Access is only ever narrowed.
"""

import sqlite3
from itertools import count

from h2o_pipeline.library import names
from h2o_pipeline.library.storage import catalog, ownership
from h2o_pipeline.library.storage.home import note_erasure
from h2o_pipeline.library.storage.ownership import BUILT_IN, OWNER_ID

Rows = dict[int, sqlite3.Row]


def reconcile(library: sqlite3.Connection, backup: sqlite3.Connection) -> bool:
    """Changes `backup`, and says whether it is of this same library."""
    related = bool(by_id(library, "ancestry").keys() & by_id(backup, "ancestry").keys())
    names_then = {person_id: row["name"] for person_id, row in by_id(backup, "people").items()}
    if related:
        _keep_credentials(library, backup)
        _keep_choices(library, backup)
    else:
        _keep_owners_login(library, backup)
    renamed = {each for each, row in by_id(backup, "people").items() if row["name"] != names_then[each]}
    _settle_collections(library, backup, related, renamed)
    _keep_history(library, backup)
    for collection_id in by_id(backup, "collections"):
        backup.execute("UPDATE collections SET index_key = ? WHERE id = ?", (catalog.new_index_key(), collection_id))
    backup.execute("UPDATE jobs SET worker = NULL")
    note_erasure(backup)
    return related


def by_id(db: sqlite3.Connection, table: str) -> Rows:
    return {row["id"]: row for row in db.execute(f"SELECT * FROM {table}")}


def _keep_credentials(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    """Whoever has been removed comes back with no password, which is what makes an account closed."""
    now, then = by_id(library, "people"), by_id(backup, "people")
    taken = {row["name"] for row in now.values()}
    backup.execute("UPDATE people SET name = NULL, password = NULL")
    for person_id, row in then.items():
        if person_id in now:
            name, password = now[person_id]["name"], now[person_id]["password"]
        else:
            others = {each["name"] for each in then.values() if each is not row}
            name, password = _free_name(row["name"], taken | others), None
            taken.add(name)
        backup.execute("UPDATE people SET name = ?, password = ? WHERE id = ?", (name, password, person_id))
    backup.execute("DELETE FROM api_keys")
    _copy_keys(library, backup)


def _keep_owners_login(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    owner, then = by_id(library, "people")[OWNER_ID], by_id(backup, "people")
    if owner["password"]:
        free = _free_name(owner["name"], {row["name"] for row in then.values()})
        backup.execute("UPDATE people SET name = ? WHERE name = ? AND id != ?", (free, owner["name"], OWNER_ID))
        backup.execute(
            "UPDATE people SET name = ?, password = ? WHERE id = ?", (owner["name"], owner["password"], OWNER_ID)
        )
    _copy_keys(library, backup)


def _copy_keys(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    backup.executemany(
        "INSERT OR REPLACE INTO api_keys SELECT ?, ?, id, ?, ? FROM people WHERE id = ?",
        library.execute("SELECT id, digest, label, created, person_id FROM api_keys"),
    )


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[:56]}-{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def _keep_choices(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    for table, first in (("people", "choices"), ("chats", "title")):
        rows = library.execute(f"SELECT {first}, unticked, id FROM {table}")
        backup.executemany(f"UPDATE {table} SET {first} = ?, unticked = ? WHERE id = ?", rows)
    backup.executemany("DELETE FROM left_out WHERE collection_id = ?", library.execute("SELECT id FROM collections"))
    backup.executemany(
        "INSERT INTO left_out SELECT id, ? FROM collections WHERE id = ?",
        library.execute("SELECT mark, collection_id FROM left_out"),
    )


def _settle_collections(
    library: sqlite3.Connection, backup: sqlite3.Connection, related: bool, renamed_people: set[int]
) -> None:
    now, former, people = by_id(library, "collections"), by_id(library, "former_collections"), by_id(backup, "people")
    closed_names = {row["name"] for row in now.values() if not row["open_to_visitors"]}
    moved: list[tuple[int, str]] = []
    for collection_id, row in by_id(backup, "collections").items():
        private, visited, keeper = row["private"], row["open_to_visitors"], row["person_id"]
        if related:
            latest = now.get(collection_id) or former.get(collection_id)
            private = private or bool(latest and latest["private"])
            visited = visited and not private and bool(latest and latest["open_to_visitors"])
            if collection_id not in now:
                visited = visited and row["name"] not in closed_names  # it takes the place of one that they cannot see
            elif ownership.keeper_of(now[collection_id]) in people:
                keeper = now[collection_id]["person_id"]
        backup.execute(
            "UPDATE collections SET private = ?, open_to_visitors = ?, person_id = ? WHERE id = ?",
            (private, visited, keeper, collection_id),
        )
        if (private, keeper) != (row["private"], row["person_id"]) or keeper in renamed_people:
            backup.execute("UPDATE collections SET name = 'moving/' || id WHERE id = ?", (collection_id,))
            moved.append((collection_id, ownership.plain_name(row)))
    for collection_id, name in moved:
        _name_in_its_place(backup, collection_id, name)


def _name_in_its_place(db: sqlite3.Connection, collection_id: int, name: str) -> None:
    """A stored name says whose the collection is, and its new neighbours may have its plain name."""
    row = catalog.collection(db, collection_id)
    beside = "SELECT * FROM collections WHERE private = ? AND (NOT private OR person_id IS ?)"
    taken = set(map(ownership.plain_name, db.execute(beside, (row["private"], row["person_id"]))))
    taken |= {built_in for built_in, private in BUILT_IN.items() if private != row["private"]}
    if name in taken:
        name = names.distinct(name[:90].strip(), taken.__contains__)
    ownership.change(db, collection_id, name=name)


def _keep_history(library: sqlite3.Connection, backup: sqlite3.Connection) -> None:
    """What the next restore will need to know, whichever backup that is of."""
    backup.executemany("INSERT OR IGNORE INTO ancestry VALUES (?)", library.execute("SELECT id FROM ancestry"))
    for these in ("former_collections", "collections WHERE name NOT LIKE '(visitor %)/%'"):
        rows = library.execute(f"SELECT id, private, open_to_visitors FROM {these}")
        backup.executemany("INSERT OR REPLACE INTO former_collections VALUES (?, ?, ?)", rows)
    backup.execute("DELETE FROM former_collections WHERE id IN (SELECT id FROM collections)")
    # No id is used twice, so that a later turn is never taken for one that another backup holds.
    for table, last in library.execute("SELECT name, seq FROM sqlite_sequence"):
        if not backup.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, table)).rowcount:
            backup.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))
