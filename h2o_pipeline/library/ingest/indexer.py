"""Keeps each collection's passages and vectors true to its embedder.

The multilingual embedder is slower, and weaker on English. A few foreign passages do without it: their words are rare
in the collection, so keywords find them.

A collection records its embedder. A process with another one converts the collection from the stored blocks, unless a
living process relies on the old one: then it follows that process, so that two never undo each other's work.
"""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from h2o_pipeline import documents
from h2o_pipeline.documents import Chunk, Reading
from h2o_pipeline.documents.language import is_english
from h2o_pipeline.errors import ModelError
from h2o_pipeline.library.ingest import tracking
from h2o_pipeline.library.storage import catalog, codec, vectors
from h2o_pipeline.library.storage.home import Store
from h2o_pipeline.library.storage.workspace import try_lock
from h2o_pipeline.progress import log, step
from h2o_pipeline.settings import ModelSettings

if TYPE_CHECKING:
    from h2o_pipeline.library.encoders.embedder import Embedder

_FOREIGN_SHARE = 0.1
_SAMPLE = 60
_PIECE = 600  # characters: about a passage
_LEAST_LETTERS = 20
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
AUTO = "auto"  # each collection's own embedder, and the default for a new one
_WINDOW = 128  # passages embedded between commits: all that a crash can cost


def needs_many_languages(db: sqlite3.Connection, collection_id: int, arriving: Reading | None) -> bool:
    prose = "\n".join(block.text for block in arriving.blocks if not block.table) if arriving else ""
    starts = range(0, len(prose), _PIECE)
    new_share = _foreign_share([prose[start : start + _PIECE] for start in starts[:: len(starts) // _SAMPLE + 1]])
    if arriving and new_share < 0.5:
        return False
    ids = catalog.passage_ids(db, collection_id)
    sample = catalog.passages_by_id(db, ids[:: len(ids) // _SAMPLE + 1])
    old_share = _foreign_share(["" if codec.load_place(row["place"]).rows else row["text"] for row in sample])
    foreign = new_share * len(starts) + old_share * len(ids)
    return foreign > 0 and foreign >= _FOREIGN_SHARE * (len(starts) + len(ids))


def _foreign_share(texts: Sequence[str]) -> float:
    wordy = [text for text in texts if sum(map(str.isalpha, text)) >= max(_LEAST_LETTERS, len(text) / 2)]
    return sum(not is_english(text) for text in wordy) / max(1, len(texts))


def chunks_of(reading: Reading, embedder: "Embedder") -> list[Chunk]:
    return documents.chunk(reading, embedder.count_tokens, embedder.max_tokens)


def embed_in_windows(embedder: "Embedder", texts: Sequence[str]) -> Iterator[tuple[slice, list[bytes]]]:
    for start in range(0, len(texts), _WINDOW):
        window = slice(start, min(start + _WINDOW, len(texts)))
        yield window, [vectors.to_bytes(vector) for vector in embedder.passage_vectors(texts[window])]


def text_key(chunk: Chunk) -> str:
    return hashlib.sha256(chunk.searchable_text.encode()).hexdigest()


def held_vectors(db: sqlite3.Connection, document_id: int) -> dict[str, bytes]:
    """By `text_key`, so that only new text is embedded."""
    rows = vectors.with_passages(db, document_id)
    return {text_key(catalog.as_chunk(row)): row["vector"] for row in rows if row["vector"]}


def store_text(
    db: sqlite3.Connection,
    document_id: int,
    reading: Reading,
    chunks: Sequence[Chunk],
    ready: dict[str, bytes],
    embedder: "Embedder",
) -> None:
    """Gives a document this text in place of any other, with the vectors that are `ready` for it."""
    document = catalog.document_by_id(db, document_id)
    assert document
    collection = catalog.collection(db, document["collection_id"])
    catalog.set_reading(db, document_id, reading)
    passage_ids = catalog.set_passages(db, collection["id"], document_id, chunks, embedder.chunking)
    if ready and collection["fingerprint"] == embedder.fingerprint:  # another import may have changed the embedder
        pairs = zip(passage_ids, map(text_key, chunks), strict=True)
        vectors.save(db, collection["id"], ((row, ready[key]) for row, key in pairs if key in ready))
        vectors.mark_if_embedded(db, document_id)


class Indexer:
    def __init__(self, store: Store, wanted: str, encoders: ModelSettings) -> None:
        self._store, self._wanted, self._encoders = store, wanted, encoders
        self.in_background = threading.Event()  # set once a thread keeps the vectors and Chroma up to date
        self._loaded: dict[str, Embedder] = {}
        self._agreed: dict[str, Embedder] = {}  # by index key
        self._lock = threading.RLock()

    def named(self, name: str | None = None) -> "Embedder":
        """By default, the embedder that a new collection gets."""
        from h2o_pipeline.library.encoders.embedder import Embedder

        name = name or (DEFAULT_EMBEDDER if self._wanted == AUTO else self._wanted)
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = Embedder(name, self._encoders)
            return self._loaded[name]

    def embedder(self, collection_id: int) -> "Embedder":
        """The collection's embedder, which no other process changes from now on."""
        with self._store.database.read() as db:
            collection = catalog.collection(db, collection_id)
            in_use = catalog.has_documents(db, collection_id)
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
            if not needs_many_languages(db, collection_id, arriving):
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
            behind = vectors.behind(db, collection_id)
        if not behind or not (lock := try_lock(self._store.home / "embedding.lock")):
            return
        try:
            with step(f"Embedding {name} again, with {self.embedder(collection_id).name}"):
                track, done, total = (
                    tracking.tracker("embedding", tracking.logger(name)),
                    0,
                    sum(size for _, size in behind),
                )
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
            passages = vectors.with_passages(db, document_id)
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
            vectors.mark_if_embedded(db, document_id)

    def _agree(self, collection_id: int, wanted: "Embedder") -> sqlite3.Row:
        workspace = self._store.workspace
        with self._store.writing(), self._store.database.write() as db:
            workspace.claim(str(collection_id))
            collection = catalog.collection(db, collection_id)
            if collection["fingerprint"] != wanted.fingerprint:
                if collection["fingerprint"] and workspace.claimed_by_another(str(collection_id)):
                    return collection
                vectors.discard(db, collection_id, wanted.fingerprint)
            vectors.name_embedder(db, collection_id, wanted.name)
            return catalog.collection(db, collection_id)

    def _fit_passages(self, collection_id: int, document_id: int, embedder: "Embedder") -> None:
        def unfit(db: sqlite3.Connection) -> sqlite3.Row | None:
            document = catalog.document_by_id(db, document_id)
            return document if document and document["chunked_for"] != embedder.chunking else None

        with self._store.database.read() as db:
            if not (document := unfit(db)):
                return
            name = PurePosixPath(document["name"]).stem
            reading = Reading(document["title"], catalog.blocks(db, document_id), name=name)
        chunks = chunks_of(reading, embedder)
        with self._store.database.write() as db:
            if (still := unfit(db)) and still["digest"] == document["digest"]:
                catalog.set_passages(db, collection_id, document_id, chunks, embedder.chunking)
