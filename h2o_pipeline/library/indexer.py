"""Keeps each collection's passages and vectors true to its embedder.

A collection records its embedder. A process with another one converts the collection from the stored blocks, unless a
living process relies on the old one: then it follows that process, so that two never undo each other's work.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from h2o_pipeline import documents
from h2o_pipeline.documents import Chunk, Reading
from h2o_pipeline.documents.chunking import MOST_EMBEDDED
from h2o_pipeline.errors import ModelError
from h2o_pipeline.library import catalog, languages, pace, vectors
from h2o_pipeline.library.store import Store
from h2o_pipeline.library.workspace import try_lock
from h2o_pipeline.progress import log, step

if TYPE_CHECKING:
    from h2o_pipeline.library.embedder import Embedder

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
AUTO = "auto"  # each collection's own embedder, and the default for a new one
_WINDOW = 128  # passages embedded between commits: all that a crash can cost
_FIRST_ROWS = 200  # of a long table
# As `to_embed`, for the passage `p` of the document `?1`.
_GETS_A_VECTOR = (
    f"(coalesce(json_extract(p.place, '$.rows[0]'), 0) <= {_FIRST_ROWS} OR "
    f"(SELECT max(json_extract(place, '$.rows[1]')) FROM passages WHERE document_id = ?1) <= {MOST_EMBEDDED + 1})"
)


def to_embed(chunks: Sequence[Chunk]) -> Sequence[Chunk]:
    if all(not each.place.rows or each.place.rows[1] <= MOST_EMBEDDED + 1 for each in chunks):
        return chunks
    return [each for each in chunks if not each.place.rows or each.place.rows[0] <= _FIRST_ROWS]


def chunks_of(reading: Reading, embedder: "Embedder") -> list[Chunk]:
    return documents.chunk(reading, embedder.count_tokens, embedder.max_tokens)


def embed_in_windows(embedder: "Embedder", texts: Sequence[str]) -> Iterator[tuple[slice, list[bytes]]]:
    for start in range(0, len(texts), _WINDOW):
        window = slice(start, min(start + _WINDOW, len(texts)))
        yield window, [vectors.to_bytes(vector) for vector in embedder.passage_vectors(texts[window])]


class Indexer:
    def __init__(self, store: Store, wanted: str) -> None:
        self._store, self._wanted = store, wanted
        self._loaded: dict[str, Embedder] = {}
        self._agreed: dict[str, Embedder] = {}  # by index key
        self._lock = threading.RLock()

    def named(self, name: str | None = None) -> "Embedder":
        """By default, the embedder that a new collection gets."""
        from h2o_pipeline.library.embedder import Embedder

        name = name or (DEFAULT_EMBEDDER if self._wanted == AUTO else self._wanted)
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = Embedder(name)
            return self._loaded[name]

    def embedder(self, collection_id: int) -> "Embedder":
        """The collection's embedder, which no other process changes from now on."""
        with self._store.database.read() as db:
            collection = catalog.collection(db, collection_id)
            in_use = db.execute("SELECT 1 FROM documents WHERE collection_id = ?", (collection_id,)).fetchone()
        if agreed := self._agreed.get(collection["index_key"]):
            return agreed
        with self._lock:
            wanted = self.named(collection["embedder"] if self._wanted == AUTO and in_use else None)
            if in_use and wanted.fingerprint != collection["fingerprint"]:
                wanted.load()  # nothing is given up for a model that does not run
            collection = self._agree(collection_id, wanted)
            if collection["fingerprint"] != wanted.fingerprint:
                log.warning(
                    "Another process is using %s with the embedder %s, so this one uses it too, and not %s.",
                    *(collection["name"], collection["embedder"], wanted.name),
                )
                wanted = self.named(collection["embedder"])
            self._agreed[collection["index_key"]] = wanted
            return wanted

    def suit_languages(self, collection_id: int, arriving: Reading | None = None) -> None:
        """Gives a collection the multilingual embedder once enough of it is not English, unless one was chosen."""
        if self._wanted != AUTO or self.embedder(collection_id).name != DEFAULT_EMBEDDER:
            return
        with self._store.database.read() as db:
            if not languages.needs_many_languages(db, collection_id, arriving):
                return
        if self._store.workspace.claimed_by_another(str(collection_id)):
            return  # that process makes the change, at its first question in another language
        try:
            wanted = self.named(MULTILINGUAL_EMBEDDER)
            wanted.load()
        except ModelError as error:
            log.warning("%s Until then, other languages than English are found by keyword.", error)
            return
        with self._lock:
            collection = self._agree(collection_id, wanted)
            if collection["fingerprint"] == wanted.fingerprint:
                self._agreed[collection["index_key"]] = wanted

    def refresh(self, collection_id: int, stopped: Callable[[], bool] = lambda: False) -> None:
        """Embeds what a change of embedder left without vectors, unless someone else is at it."""
        with self._store.database.read() as db:
            name = catalog.collection(db, collection_id)["name"]
            behind = db.execute(
                "SELECT id, (SELECT count(*) FROM passages WHERE document_id = d.id) FROM documents d "
                "WHERE collection_id = ? AND NOT embedded AND job_id IS NULL",
                (collection_id,),
            ).fetchall()
        if not behind or not (lock := try_lock(self._store.home / "embedding.lock")):
            return
        try:
            with step(f"Embedding {name} again, with {self.embedder(collection_id).name}"):
                track, done, total = pace.tracker("embedding", pace.logger(name)), 0, sum(size for _, size in behind)
                for document_id, size in behind:
                    for embedded, _ in self.embed(collection_id, document_id):
                        if stopped():
                            return
                        track(done + min(embedded, size), total)
                    done += size
        finally:
            lock.release()

    def embed(self, collection_id: int, document_id: int) -> Iterator[tuple[int, int]]:
        """Gives a document's passages the vectors that they lack. Yields how many have one, and of how many."""
        embedder, database = self.embedder(collection_id), self._store.database
        self._fit_passages(collection_id, document_id, embedder)
        with database.read() as db:
            collection = catalog.collection(db, collection_id)
            if collection["fingerprint"] != embedder.fingerprint:
                return  # it has just been changed, and `refresh` starts over
            key = collection["index_key"]
            passages = db.execute(
                "SELECT p.*, v.id AS vector FROM passages p LEFT JOIN vectors v ON v.passage_id = p.id "
                f"WHERE document_id = ?1 AND {_GETS_A_VECTOR} ORDER BY p.id",
                (document_id,),
            ).fetchall()
        missing = [passage for passage in passages if passage["vector"] is None]
        ids, texts = [row["id"] for row in missing], [catalog.as_chunk(row).searchable_text for row in missing]
        before = len(passages) - len(missing)
        if missing:
            embedder.load()
        yield before, len(passages)
        for window, made in embed_in_windows(embedder, texts):
            with database.write() as db:
                if catalog.collection(db, collection_id)["index_key"] != key:
                    return  # a backup was restored or the embedder changed, and these vectors are void
                vectors.save(db, collection_id, zip(ids[window], made, strict=True))
            yield before + window.stop, len(passages)
        with database.write() as db:
            mark_if_embedded(db, document_id)

    def _agree(self, collection_id: int, wanted: "Embedder") -> sqlite3.Row:
        workspace = self._store.workspace
        with self._store.writing(), self._store.database.write() as db:
            workspace.claim(str(collection_id))
            collection = catalog.collection(db, collection_id)
            if collection["fingerprint"] != wanted.fingerprint:
                if collection["fingerprint"] and workspace.claimed_by_another(str(collection_id)):
                    return collection
                db.execute("DELETE FROM vectors WHERE collection_id = ?", (collection_id,))
                db.execute("UPDATE documents SET embedded = 0 WHERE collection_id = ?", (collection_id,))
                db.execute(
                    "UPDATE collections SET fingerprint = ?, index_key = ? WHERE id = ?",
                    (wanted.fingerprint, catalog.new_index_key(), collection_id),
                )
            db.execute(
                "UPDATE collections SET embedder = ?1 WHERE id = ?2 AND embedder IS NOT ?1",
                (wanted.name, collection_id),
            )
            return catalog.collection(db, collection_id)

    def _fit_passages(self, collection_id: int, document_id: int, embedder: "Embedder") -> None:
        unfit = "SELECT * FROM documents WHERE id = ? AND chunked_for != ?", (document_id, embedder.chunking)
        with self._store.database.read() as db:
            if not (document := db.execute(*unfit).fetchone()):
                return
            name = PurePosixPath(document["name"]).stem
            reading = Reading(document["title"], catalog.blocks(db, document_id), name=name)
        chunks = chunks_of(reading, embedder)
        with self._store.database.write() as db:
            if (still := db.execute(*unfit).fetchone()) and still["digest"] == document["digest"]:
                catalog.set_passages(db, collection_id, document_id, chunks, embedder.chunking)


def mark_if_embedded(db: sqlite3.Connection, document_id: int) -> None:
    db.execute(
        "UPDATE documents SET embedded = 1 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM passages p "
        f"WHERE document_id = ?1 AND {_GETS_A_VECTOR} AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage_id = p.id))",
        (document_id,),
    )
