"""The library in `H2O_HOME`. Any number of threads and processes may have it open."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, Self

from h2o_pipeline.errors import LibraryError
from h2o_pipeline.library import backup, catalog, keywords, names
from h2o_pipeline.library.catalog import NotFoundError
from h2o_pipeline.library.collection import Collection
from h2o_pipeline.library.imports import Imports
from h2o_pipeline.library.model import CollectionInfo
from h2o_pipeline.library.parts import Parts
from h2o_pipeline.library.store import note_erasure
from h2o_pipeline.settings import DEFAULT_COLLECTION, LibrarySettings, Limits

if TYPE_CHECKING:
    from h2o_pipeline.library.embedder import Embedder


class Library:
    """Close it, or use it in a `with`: a vector index that was left open has to be rebuilt."""

    def __init__(self, settings: LibrarySettings | None = None, limits: Limits | None = None) -> None:
        self._parts = Parts(settings or LibrarySettings(), limits or Limits())
        self._store, self._database = self._parts.store, self._parts.store.database
        self.home = self._store.home
        self.imports = Imports(self._parts, lambda name: self.collection(name, create=True))
        self._store.erase()  # if a crash came between a removal and its erasure

    @property
    def embedder(self) -> "Embedder":
        """LangChain `Embeddings`: the model that new collections get. Its `load()` makes the first search quick."""
        return self._parts.indexer.named()

    def collection(self, name: str = DEFAULT_COLLECTION, create: bool = False) -> Collection:
        """The default collection needs no creating."""
        with self._database.read() as db:
            collection_id = catalog.collection_id_of(db, name)
        if collection_id is None:
            if not create and name != DEFAULT_COLLECTION:
                raise _unknown(name)
            with self._database.write() as db:
                collection_id = catalog.collection_id_of(db, name) or catalog.create_collection(db, name)
        return Collection(self._parts, collection_id)

    def collections(self) -> list[CollectionInfo]:
        with self._database.read() as db:
            return catalog.collections(db)

    def create_collection(self, name: str) -> Collection:
        with self._database.write() as db:
            _require_free(db, name)
            return Collection(self._parts, catalog.create_collection(db, name))

    def rename_collection(self, name: str, new_name: str) -> None:
        with self._database.write() as db:
            collection_id = _existing(db, name)
            _require_free(db, names.checked_collection_name(new_name))
            db.execute("UPDATE collections SET name = ? WHERE id = ?", (new_name, collection_id))

    def delete_collection(self, name: str) -> None:
        """Removes it with all of its documents and their bytes."""
        with self._database.write() as db:
            collection_id = _existing(db, name)
            keywords.drop(db, collection_id)
            db.execute("DELETE FROM collections WHERE id = ?", (collection_id,))
            note_erasure(db)
        self._store.erase()

    def backup(self, file: Path | str) -> None:
        backup.back_up(self._store, Path(file))

    def restore(self, file: Path | str, *, replace: bool = False) -> None:
        """Makes the library what it was at the backup. If that would lose documents, it needs `replace`."""
        backup.restore(self._store, Path(file), replace)

    def close(self) -> None:
        """Unfinished imports are kept for the next `imports.start()`."""
        self._parts.closing.set()
        self.imports.join()
        self._parts.index.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _existing(db: sqlite3.Connection, name: str) -> int:
    if (collection_id := catalog.collection_id_of(db, name)) is None:
        raise _unknown(name)
    return collection_id


def _require_free(db: sqlite3.Connection, name: str) -> None:
    if catalog.collection_id_of(db, name) is not None:
        raise LibraryError(f"There is already a collection named {name}. Choose another name.")


def _unknown(name: str) -> NotFoundError:
    return NotFoundError(
        f"There is no collection named {names.printable(name)}. See the names with `h2o-pipeline collections`."
    )
