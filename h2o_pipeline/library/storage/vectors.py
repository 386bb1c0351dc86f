"""Vectors in SQLite, and copies of them that are quicker to search.

A copy, in memory or in Chroma, is a `Mirror`: it learns from SQLite what has come and gone, whichever process did it.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from h2o_pipeline.documents.chunking import MOST_EMBEDDED
from h2o_pipeline.documents.types import Chunk
from h2o_pipeline.library.storage import catalog
from h2o_pipeline.library.storage.database import IN_LIST, as_list

_BATCH = 4096
_FIRST_ROWS = 200  # of a long table
# As `to_embed`, for the passage `p` of the document `?1`.
_GETS_A_VECTOR = (
    f"(coalesce(json_extract(p.place, '$.rows[0]'), 0) <= {_FIRST_ROWS} OR "
    f"(SELECT max(json_extract(place, '$.rows[1]')) FROM passages WHERE document_id = ?1) <= {MOST_EMBEDDED + 1})"
)


def to_bytes(vector: np.ndarray) -> bytes:
    return vector.astype("<f4").tobytes()


def save(db: sqlite3.Connection, collection_id: int, vectors: Iterable[tuple[int, bytes]]) -> None:
    """By passage id. A passage that has gone meanwhile, or has its vector, is passed over."""
    db.executemany(
        "INSERT OR IGNORE INTO vectors (collection_id, passage_id, vector) SELECT ?, id, ? FROM passages WHERE id = ?",
        [(collection_id, vector, passage_id) for passage_id, vector in vectors],
    )


def load(db: sqlite3.Connection, passage_ids: Iterable[int]) -> tuple[list[int], np.ndarray]:
    """Those of the passages that have a vector, and a row for each."""
    rows = db.execute(
        f"SELECT passage_id, vector FROM vectors WHERE passage_id {IN_LIST}", (as_list(passage_ids),)
    ).fetchall()
    matrix = np.frombuffer(b"".join(row["vector"] for row in rows), "<f4")
    return [row["passage_id"] for row in rows], matrix.reshape(len(rows), -1 if rows else 0)


def to_embed(chunks: Sequence[Chunk]) -> Sequence[Chunk]:
    if all(not each.place.rows or each.place.rows[1] <= MOST_EMBEDDED + 1 for each in chunks):
        return chunks
    return [each for each in chunks if not each.place.rows or each.place.rows[0] <= _FIRST_ROWS]


def with_passages(db: sqlite3.Connection, document_id: int) -> list[sqlite3.Row]:
    """The document's passages that get a `vector`, which is None until they have it."""
    return db.execute(
        "SELECT p.*, v.vector FROM passages p LEFT JOIN vectors v ON v.passage_id = p.id "
        f"WHERE document_id = ?1 AND {_GETS_A_VECTOR} ORDER BY p.id",
        (document_id,),
    ).fetchall()


def mark_if_embedded(db: sqlite3.Connection, document_id: int) -> None:
    db.execute(
        "UPDATE documents SET embedded = 1 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM passages p "
        f"WHERE document_id = ?1 AND {_GETS_A_VECTOR} AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage_id = p.id))",
        (document_id,),
    )


def behind(db: sqlite3.Connection, collection_id: int) -> list[sqlite3.Row]:
    """The id and the number of passages of each finished document that lacks vectors."""
    return db.execute(
        "SELECT id, (SELECT count(*) FROM passages WHERE document_id = d.id) FROM documents d "
        "WHERE collection_id = ? AND NOT embedded AND job_id IS NULL",
        (collection_id,),
    ).fetchall()


def discard(db: sqlite3.Connection, collection_id: int, fingerprint: str) -> None:
    """For those of another embedder."""
    db.execute("DELETE FROM vectors WHERE collection_id = ?", (collection_id,))
    db.execute("UPDATE documents SET embedded = 0 WHERE collection_id = ?", (collection_id,))
    db.execute(
        "UPDATE collections SET fingerprint = ?, index_key = ? WHERE id = ?",
        (fingerprint, catalog.new_index_key(), collection_id),
    )


def name_embedder(db: sqlite3.Connection, collection_id: int, name: str) -> None:
    db.execute("UPDATE collections SET embedder = ?1 WHERE id = ?2 AND embedder IS NOT ?1", (name, collection_id))


def collections_with_an_embedder(db: sqlite3.Connection) -> list[int]:
    return [each for (each,) in db.execute("SELECT id FROM collections WHERE embedder IS NOT NULL")]


def index_keys(db: sqlite3.Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT index_key FROM collections")}


class Mirror(ABC):
    """A copy of one collection's vectors, by passage id. It is not thread-safe."""

    def __init__(self, held: Iterable[int] = ()) -> None:
        self._held = set(held)
        self._wanted: list[int] = []
        self._last_seen = 0
        self._removals: int | None = None

    def catch_up(self, db: sqlite3.Connection, collection: sqlite3.Row, at_most: int | None = None) -> bool:
        """Takes in up to `at_most` new vectors, and says whether the copy is now whole."""
        self._compare(db, collection)
        taken = self._wanted[:at_most]
        for start in range(0, len(taken), _BATCH):
            passage_ids, matrix = load(db, taken[start : start + _BATCH])
            if passage_ids:
                self._add(passage_ids, matrix)
                self._held.update(passage_ids)
        del self._wanted[:at_most]
        return not self._wanted

    def _compare(self, db: sqlite3.Connection, collection: sqlite3.Row) -> None:
        anew = collection["removals"] != self._removals
        rows = db.execute(
            "SELECT id, passage_id FROM vectors WHERE collection_id = ? AND id > ? ORDER BY id",
            (collection["id"], 0 if anew else self._last_seen),
        ).fetchall()
        if anew:
            if gone := self._held - {passage_id for _, passage_id in rows}:
                self._remove(sorted(gone))
                self._held -= gone
            self._wanted, self._removals = [], collection["removals"]
        self._wanted += [passage_id for _, passage_id in rows if passage_id not in self._held]
        if rows:
            self._last_seen = rows[-1]["id"]

    @abstractmethod
    def _add(self, passage_ids: list[int], matrix: np.ndarray) -> None: ...

    @abstractmethod
    def _remove(self, passage_ids: list[int]) -> None: ...


class ExactMirror(Mirror):
    """Compares the query with every vector."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []  # in parts, so that growing copies little

    def nearest(self, query: np.ndarray, count: int, among: Sequence[int] | None) -> list[int]:
        if not self._parts:
            return []
        passage_ids = np.concatenate([ids for ids, _ in self._parts])
        # einsum stays on this thread; BLAS would start threads that fight with torch's.
        similarities = np.concatenate([np.einsum("ij,j->i", matrix, query) for _, matrix in self._parts])
        if among is not None:
            chosen = np.isin(passage_ids, among)
            passage_ids, similarities = passage_ids[chosen], similarities[chosen]
        return list(passage_ids[np.argsort(-similarities)[:count]].tolist())

    def _add(self, passage_ids: list[int], matrix: np.ndarray) -> None:
        ids = np.array(passage_ids)
        if self._parts and len(self._parts[-1][0]) < _BATCH:
            last_ids, last_matrix = self._parts.pop()
            ids, matrix = np.concatenate([last_ids, ids]), np.concatenate([last_matrix, matrix])
        self._parts.append((ids, matrix))

    def _remove(self, passage_ids: list[int]) -> None:
        for position, (ids, matrix) in enumerate(self._parts):
            if (gone := np.isin(ids, passage_ids)).any():
                self._parts[position] = ids[~gone], matrix[~gone]
