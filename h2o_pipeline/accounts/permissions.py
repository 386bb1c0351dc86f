"""Which collections a person sees, and what they may do with each. What is not listed here is refused."""

import sqlite3

from h2o_pipeline.accounts.types import CollectionView, Person
from h2o_pipeline.errors import AccessError
from h2o_pipeline.library import NotFoundError, names
from h2o_pipeline.library.storage import ownership, people


def require_present(db: sqlite3.Connection, person: Person) -> None:
    """A request can outlast its person."""
    if not people.by_id(db, person.id):
        raise AccessError("Your visit or your account has ended. Open the page again.")


def views(db: sqlite3.Connection, person: Person) -> list[CollectionView]:
    """Shared ones first."""
    require_present(db, person)
    rows = ownership.seen_by(db, person.id, has_account=person.role in ("owner", "member"))
    seen: dict[str, CollectionView] = {}
    for row in rows:
        name = ownership.plain_name(row)
        while name in seen:  # a private one keeps its name, so that nothing meant for it lands in a shared one
            name += " (shared)"
        own = ownership.keeper_of(row) == person.id
        seen[name] = CollectionView(
            name,
            private=bool(row["private"]),
            writable=bool(row["private"]) or person.role != "visitor",
            manageable=(own or person.role == "owner") and person.role != "visitor" and name not in ownership.BUILT_IN,
            own=own,
            open_to_visitors=bool(row["open_to_visitors"]),
            documents=row["documents"],
            id=row["id"],
        )
    return sorted(seen.values(), key=lambda one: (one.private, one.name not in ownership.BUILT_IN, one.name.casefold()))


def named(seen: list[CollectionView], name: str) -> CollectionView:
    """Another person's collection is refused in the same words as one that does not exist."""
    for one in seen:
        if one.name == name:
            return one
    raise NotFoundError(f"You have no collection named {names.printable(str(name))}. Choose one from your list.")


def missing_built_ins(db: sqlite3.Connection, person: Person) -> list[str]:
    wanted = [name for name, private in ownership.BUILT_IN.items() if private or person.role != "visitor"]
    present = {one.name for one in views(db, person)}
    return [name for name in wanted if name not in present]
