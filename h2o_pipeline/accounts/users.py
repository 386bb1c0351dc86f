"""The people of a library. Nothing is cached, so a change made by another process holds from the next request."""

import re
import sqlite3
import unicodedata
from collections.abc import Hashable

from h2o_pipeline.accounts import logins
from h2o_pipeline.accounts.logins import Keys, Logins
from h2o_pipeline.accounts.session import UserSession
from h2o_pipeline.accounts.types import Person, as_person
from h2o_pipeline.accounts.visitors import Throttle, Visitors, in_words
from h2o_pipeline.errors import AccessError, LibraryError, RateLimitError, SettingError
from h2o_pipeline.library import Library, NotFoundError, names
from h2o_pipeline.library.storage import ownership, people
from h2o_pipeline.library.storage.home import note_erasure
from h2o_pipeline.library.storage.ownership import OWNER_ID
from h2o_pipeline.settings import DEFAULT_COLLECTION, VisitorSettings

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_GUESS_WINDOW_SECONDS = 300
_GUESSES_A_NAME = 5
_GUESSES_IN_ALL = 200


class Accounts:
    def __init__(
        self, library: Library, visitors: VisitorSettings | None = None, first_collection: str = DEFAULT_COLLECTION
    ) -> None:
        self._library, self._database, self._first = library, library.store.database, first_collection
        self._guesses = Throttle(_GUESS_WINDOW_SECONDS)
        self.library_id = logins.digest(str(library.home))[:8]
        self.logins, self.keys = Logins(self._database), Keys(self._database)
        self.visitors = Visitors(library, visitors or VisitorSettings())

    def session_of(self, person: Person | None = None, signed_in: bool = False) -> UserSession:
        """With no person, the owner's."""
        return UserSession(self._library, self.visitors, person or self.owner(), self._first, signed_in)

    desk = session_of  # its released name

    def owner(self) -> Person:
        """There is one before any account is. The first account is theirs, with the chats and MyData so far."""
        with self._database.read() as db:
            row = people.by_id(db, OWNER_ID)
        assert row
        return as_person(row)

    def people(self) -> list[Person]:
        """Those who have an account, the owner first."""
        with self._database.read() as db:
            return list(map(as_person, people.with_accounts(db)))

    def person(self, name: str) -> Person:
        with self._database.read() as db:
            return as_person(_existing(db, name))

    def require_free(self, name: str) -> None:
        if not _NAME.fullmatch(_folded(name)):
            raise SettingError(f"{name!r} cannot name an account. Use up to 64 letters, digits and . _ - + @")
        if any(person.name == _folded(name) for person in self.people()):
            raise _taken(name)

    def add(self, name: str, password: str) -> Person:
        self.require_free(name)
        stored = logins.hashed(password)
        with self._database.write() as db:
            if _find(db, name):
                raise _taken(name)
            people.add_account(db, _folded(name), stored)
            return as_person(_existing(db, name))

    def set_password(self, name: str, password: str) -> None:
        """It ends their logins. Their keys stay."""
        stored = logins.hashed(password)
        with self._database.write() as db:
            people.set_password(db, _existing(db, name)["id"], stored)

    def remove(self, name: str) -> None:
        """Erases a member's private collections and chats. The owner goes last, and loses only the login and keys."""
        with self._database.write() as db:
            person = as_person(_existing(db, name))
            if person.role != "owner":
                ownership.delete_person(db, person.id)
            elif people.with_accounts(db)[1:]:
                raise LibraryError(f"{person.name} is the owner. Remove the other accounts first.")
            else:
                people.close_owners_account(db)
            note_erasure(db)
        self._library.store.erase()

    def sign_in(self, name: str, password: str) -> str:
        """Returns a new login's cookie. A name with no account is treated just like a wrong password."""
        with self._database.read() as db:
            row = _find(db, name)
        stored = row["password"] if row else None
        # Counted before the check, so that guesses sent together cannot all get in under the limit. The hash is part
        # of the key, so that a new password lifts the block.
        guesses: dict[Hashable, int] = {(_folded(name), stored): _GUESSES_A_NAME, "all": _GUESSES_IN_ALL}
        if wait := self._guesses.take(guesses):
            raise RateLimitError(f"There were too many wrong passwords. Try again in {in_words(wait)}.", wait)
        if logins.matches(password, stored) and row:
            self._guesses.give_back(*guesses)
            token = self.logins.begin(as_person(row))
            with self._database.read() as db:
                if (now := _find(db, name)) and now["password"] == stored:  # it may have changed meanwhile
                    return token
            self.logins.end(token)
        raise AccessError("That name and password do not match. Try again, or ask the owner for a new password.")


def _folded(name: str) -> str:
    return names.printable(unicodedata.normalize("NFKC", name).strip().lower())


def _find(db: sqlite3.Connection, name: str) -> sqlite3.Row | None:
    return people.by_name(db, _folded(name))


def _existing(db: sqlite3.Connection, name: str) -> sqlite3.Row:
    if row := _find(db, name):
        return row
    raise NotFoundError(f"There is no account named {_folded(name)}. See the names with `h2o-pipeline users list`.")


def _taken(name: str) -> LibraryError:
    return LibraryError(f"There is already an account named {_folded(name)}. Choose another name.")
