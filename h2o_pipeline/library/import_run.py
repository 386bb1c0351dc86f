"""One go at an import: read, index the text, OCR, embed, finish. It can be cut off anywhere and run again.

A new document can be searched as soon as its text is read, but belongs to its job until the end. An edited one is
prepared in the job's drafts, and takes the old one's place in one transaction.
"""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from h2o_pipeline.documents import Chunk, ReadCancelled, Reading, read_document, read_scanned_pages
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.library import catalog, codec, jobs, pace, sources, vectors
from h2o_pipeline.library.indexer import Indexer, chunks_of, embed_in_windows, mark_if_embedded, to_embed
from h2o_pipeline.library.model import Outcome, Progress, Stage
from h2o_pipeline.library.sources import Source
from h2o_pipeline.library.store import Store
from h2o_pipeline.settings import Limits

_OCR_PAGES = 8  # between commits
_BYTES_A_PASSAGE = 8_000  # with its vector and keywords, in the database and in its log


class Stopped(Exception):
    """The job was cancelled, or the library is closing."""


@dataclass(frozen=True)
class Tools:
    store: Store
    indexer: Indexer
    limits: Limits
    closing: threading.Event


class ImportRun:
    def __init__(self, tools: Tools, job_id: str, password: str | None, on_progress: Callable[[Progress], None]):
        self._tools, self._store, self._id, self._on_progress = tools, tools.store, job_id, on_progress
        with self._store.database.read() as db:
            self._job = self._still_ours(db)
        self._collection_id: int = self._job["collection_id"]
        self._source = Source(self._job["name"], self._job["location"])
        self._path = self._store.originals.path(self._job["digest"])
        self._embedder = tools.indexer.embedder(self._collection_id)
        self._options: dict[str, Any] = {
            "name": self._source.name,
            "password": password,
            "limits": tools.limits,
            "cancelled": self._is_stopped,
        }

    def run(self, ocr: bool) -> Outcome | None:
        """None if it has scans and `ocr` is False; its text pages are indexed all the same."""
        try:
            reading = read_document(self._path, ocr=False, on_progress=self._tracker("reading"), **self._options)
            chunks = self._chunks(reading)
            shown = self._show_early(reading, chunks)
            if reading.unread_pages:
                if not ocr:
                    return None
                reading = self._with_scans(reading)
                chunks, shown = self._chunks(reading), None
        except ReadCancelled as error:
            raise Stopped from error
        if not chunks:
            raise DocumentError(f"{self._source.name} holds no text that can be read. Check that it is the right file.")
        return self._finish(reading, chunks, shown, {} if shown else self._prepare_vectors(to_embed(chunks)))

    def _chunks(self, reading: Reading) -> list[Chunk]:
        self._tools.indexer.suit_languages(self._collection_id, reading)
        self._embedder = self._tools.indexer.embedder(self._collection_id)
        return chunks_of(reading, self._embedder)

    def _show_early(self, reading: Reading, chunks: Sequence[Chunk]) -> int | None:
        """Indexes the text of a new document, keywords first, and returns its id."""
        with self._write() as db:
            if document := db.execute("SELECT id FROM documents WHERE job_id = ?", (self._id,)).fetchone():
                document_id = int(document["id"])
            else:
                self._store.require_room(len(chunks) * _BYTES_A_PASSAGE)
                if not chunks or self._relatives(db):
                    return None
                name = catalog.free_name(db, self._collection_id, self._source.name)
                document_id, _ = self._insert(db, name, reading, chunks)
        track = self._tracker("embedding")
        for done, total in self._tools.indexer.embed(self._collection_id, document_id):
            if self._is_stopped():
                raise Stopped
            track(done, total)
        return document_id

    def _with_scans(self, text: Reading) -> Reading:
        track, total = self._tracker("ocr"), len(text.unread_pages)
        if text.format != "pdf":
            return read_document(self._path, on_progress=track, **self._options)
        with self._store.database.read() as db:
            finished = [codec.load_scans(draft) for draft in jobs.drafts(db, self._id, "scans").values()]
        left = sorted(set(text.unread_pages).difference(*(scans.pages for scans in finished)))
        while left:
            pages, left, done = left[:_OCR_PAGES], left[_OCR_PAGES:], total - len(left)
            track(done, total)
            found = read_scanned_pages(
                self._path,
                pages,
                on_progress=lambda read, _, done=done: track(done + read, total),  # type: ignore[misc]
                **self._options,
            )
            finished.append(codec.Scans(tuple(pages), tuple(found.blocks), found.warnings))
            with self._write() as db:
                jobs.save_drafts(db, self._id, "scans", [(str(pages[0]), codec.dump_scans(finished[-1]))])
        blocks = [*text.blocks, *(block for scans in finished for block in scans.blocks)]
        warnings = [*text.warnings, *(warning for scans in finished for warning in scans.warnings)]
        blocks.sort(key=lambda block: block.place.page or 0)
        return replace(text, blocks=tuple(blocks), unread_pages=(), warnings=tuple(dict.fromkeys(warnings)))

    def _prepare_vectors(self, chunks: Sequence[Chunk]) -> dict[str, bytes]:
        """A vector for each chunk, by `_key`. Only text that is new is embedded."""
        kind = f"vectors {self._embedder.fingerprint}"
        with self._store.database.read() as db:
            ready = jobs.drafts(db, self._id, kind)
            for relative in self._relatives(db):
                held = db.execute(
                    "SELECT * FROM passages p JOIN vectors v ON v.passage_id = p.id WHERE document_id = ?",
                    (relative["id"],),
                )
                ready |= {_key(catalog.as_chunk(row)): row["vector"] for row in held}
        texts = {_key(chunk): chunk.searchable_text for chunk in chunks}
        keys = [key for key in texts if key not in ready]
        track, before = self._tracker("embedding"), len(texts) - len(keys)
        track(before, len(texts))
        for window, made in embed_in_windows(self._embedder, [texts[key] for key in keys]):
            ready |= zip(keys[window], made, strict=True)
            with self._write() as db:
                jobs.save_drafts(db, self._id, kind, zip(keys[window], made, strict=True))
            track(before + window.stop, len(texts))
        return ready

    def _finish(self, reading: Reading, chunks: Sequence[Chunk], shown: int | None, ready: dict[str, bytes]) -> Outcome:
        with self._write() as db:
            if twin := sources.recognise(db, self._collection_id, self._source, self._job["digest"]):
                outcome = sources.unchanged(twin, self._source)
            else:
                old = sources.document_at(db, self._collection_id, self._source.location)
                document = None if old else db.execute("SELECT * FROM documents WHERE id = ?", (shown,)).fetchone()
                if document:
                    document_id, name = document["id"], document["name"]
                else:
                    name = self._make_way(db, old)
                    document_id, passage_ids = self._insert(db, name, reading, chunks)
                    if catalog.collection(db, self._collection_id)["fingerprint"] != self._embedder.fingerprint:
                        ready = {}  # another import has changed the embedder meanwhile
                    pairs = zip(passage_ids, map(_key, chunks), strict=True)
                    vectors.save(db, self._collection_id, ((row, ready[key]) for row, key in pairs if key in ready))
                    mark_if_embedded(db, document_id)
                db.execute("UPDATE documents SET job_id = NULL WHERE id = ?", (document_id,))
                sources.attach(db, document_id, self._source)
                outcome = Outcome(name, "updated" if old else "added", warnings=reading.warnings)
            jobs.finish(db, self._id, outcome)
        return outcome

    def _make_way(self, db: sqlite3.Connection, old: sqlite3.Row | None) -> str:
        """Deletes what the finished document replaces, and returns the name that it should have."""
        name = self._source.name
        for relative in self._relatives(db):
            if relative["job_id"] is not None:
                catalog.delete_document(db, relative)
                name = relative["name"] if relative["job_id"] == self._id else name
        if old and sources.withdraw(db, old, self._job["location"], edited=True) != old["name"]:
            name = old["name"]
        return catalog.free_name(db, self._collection_id, name)

    def _relatives(self, db: sqlite3.Connection) -> list[sqlite3.Row]:
        """The file's old self, and any document with the same content."""
        old = sources.document_at(db, self._collection_id, self._source.location)
        return [*sources.with_content(db, self._collection_id, self._job["digest"]), *([old] if old else [])]

    def _insert(
        self, db: sqlite3.Connection, name: str, reading: Reading, chunks: Sequence[Chunk]
    ) -> tuple[int, list[int]]:
        document_id = catalog.insert_document(db, self._job, name, self._path.stat().st_size, reading)
        return document_id, catalog.set_passages(db, self._collection_id, document_id, chunks, self._embedder.chunking)

    def _tracker(self, stage: Stage) -> Callable[[int, int], None]:
        def publish(progress: Progress) -> None:
            with self._write() as db:
                jobs.set_progress(db, self._id, progress)
            self._on_progress(progress)

        return pace.tracker(stage, publish)

    @contextmanager
    def _write(self) -> Iterator[sqlite3.Connection]:
        with self._store.database.write() as db:
            self._still_ours(db)
            yield db

    def _still_ours(self, db: sqlite3.Connection) -> sqlite3.Row:
        job = jobs.running(db, self._id, self._store.workspace.id)
        if job is None or self._tools.closing.is_set():
            raise Stopped
        return job

    def _is_stopped(self) -> bool:
        with self._store.database.read() as db:
            return self._tools.closing.is_set() or not jobs.running(db, self._id, self._store.workspace.id)


def _key(chunk: Chunk) -> str:
    return hashlib.sha256(chunk.searchable_text.encode()).hexdigest()
