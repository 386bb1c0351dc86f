"""One person's saved chats. A reply is erased with any document that it quotes; the library's triggers see to that."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence

from h2o_pipeline.accounts import permissions
from h2o_pipeline.accounts.types import Chat, Person, Turn, moment
from h2o_pipeline.errors import SettingError
from h2o_pipeline.library import NotFoundError, names
from h2o_pipeline.library.storage import catalog, chats
from h2o_pipeline.library.storage.home import Store
from h2o_pipeline.phrases import one_line

_LONGEST_TITLE = 120
ROW_BYTES = 1_000  # what even an empty chat counts for, in a visitor's space


class Chats:
    def __init__(self, store: Store, person: Person, require_room: Callable[[sqlite3.Connection, int], None]) -> None:
        self._store, self._database, self._person, self._require_room = store, store.database, person, require_room

    def create(self, title: str = "", collection: str = "") -> str:
        chat_id = secrets.token_hex(12)
        with self._database.write() as db:
            permissions.require_present(db, self._person)
            self._require_room(db, ROW_BYTES)
            chats.create(db, chat_id, self._person.id, _title(title), names.printable(collection)[:_LONGEST_TITLE])
        return chat_id

    def load(self, chat_id: str) -> list[Turn]:
        with self._database.read() as db:
            self._require_own(db, chat_id)
            return [Turn(row["question"], json.loads(row["reply"] or "null")) for row in chats.turns(db, chat_id)]

    def append(
        self, chat_id: str, turn: Turn, quotes: Mapping[str, Iterable[str]] | None = None, at: int | None = None
    ) -> None:
        """`quotes` names the documents that the reply draws on, by collection.

        With `at`, the turn takes the place of that one, counted from 0, and of all after it.
        """
        if at is not None and at < 0:
            raise SettingError(f"A chat has no turn {at}. Count its turns from 0.")
        question = turn.question.encode(errors="replace").decode()
        with self._database.write() as db:
            self._require_own(db, chat_id)
            if at is not None:
                chats.cut(db, chat_id, at)
            quoted = self._quoted(db, quotes or {})
            reply = None if quoted is None or turn.reply is None else json.dumps(turn.reply)
            self._require_room(db, len(question.encode()) + len(reply or ""))
            chats.add_turn(db, chat_id, question, reply, quoted or ())

    def rename(self, chat_id: str, title: str) -> None:
        with self._database.write() as db:
            self._require_own(db, chat_id)
            chats.rename(db, chat_id, _title(title))

    def delete(self, chat_id: str) -> None:
        with self._database.write() as db:
            self._require_own(db, chat_id)
            chats.delete(db, chat_id)
        if self._person.role != "visitor":  # theirs are erased together, as each erasure rewrites the database
            self._store.erase()

    def list(self) -> Sequence[Chat]:
        """The latest first."""
        with self._database.read() as db:
            rows = chats.listed(db, self._person.id)
            return [
                Chat(row["id"], row["title"], row["collection"], moment(row["updated"]), row["turns"]) for row in rows
            ]

    def _require_own(self, db: sqlite3.Connection, chat_id: str) -> None:
        if not chats.belongs_to(db, names.printable(str(chat_id)), self._person.id):
            raise NotFoundError("You have no such chat. It may have been deleted; start a new one.")

    def _quoted(self, db: sqlite3.Connection, quotes: Mapping[str, Iterable[str]]) -> set[tuple[int, str]] | None:
        """None if one of the documents went while the reply was being written."""
        collections = {view.name: view.id for view in permissions.views(db, self._person)}
        rows = [
            catalog.find_document(db, collections[collection], name) if collection in collections else None
            for collection, documents in quotes.items()
            for name in set(documents)
        ]
        return {(row["collection_id"], row["digest"]) for row in rows if row} if all(rows) else None


def _title(title: str) -> str:
    return names.printable(one_line(title))[:_LONGEST_TITLE] or "New chat"
