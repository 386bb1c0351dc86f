"""Finds the nearest vectors: through Chroma in the process that owns it, else over SQLite's vectors.

Chroma is never needed for a right answer. While it is behind, broken or another process's, search is exact.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
from filelock import BaseFileLock

from h2o_pipeline.errors import H2OError, first_line
from h2o_pipeline.library import catalog
from h2o_pipeline.library.chroma import ChromaFolder, ChromaMirror, discard, try_to_own
from h2o_pipeline.library.store import Store
from h2o_pipeline.library.vectors import ExactMirror
from h2o_pipeline.progress import log

_STEP = 512  # vectors that Chroma takes in at a time
_PATIENCE_SECONDS = 0.05
_REST_SECONDS = 60  # after Chroma has failed
_ROOM = 16 << 20  # Chroma takes a full disk badly


class VectorIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.chroma_folder
        self._ownership: BaseFileLock | None = None
        self._chroma: ChromaFolder | None = None
        self._chroma_lock = threading.Lock()
        self._rest_until = 0.0
        self._exact: dict[str, ExactMirror] = {}
        self._exact_lock = threading.Lock()

    def nearest(self, collection_id: int, query: np.ndarray, count: int, among: Sequence[int] | None) -> list[int]:
        """Passage ids, nearest first. `among` limits the search to some passages."""
        if among is None and self._chroma_lock.acquire(timeout=_PATIENCE_SECONDS):
            try:
                with self._surviving_chroma():
                    mirror, whole = self._step(collection_id)
                    if mirror and whole:
                        return mirror.nearest(query, count)
            finally:
                self._chroma_lock.release()
        with self._exact_lock, self._store.database.read() as db:
            collection = catalog.collection(db, collection_id)
            self._exact = {key: self._exact[key] for key in self._exact.keys() & _keys(db)}
            exact = self._exact.setdefault(collection["index_key"], ExactMirror())
            exact.catch_up(db, collection)
            return exact.nearest(query, count, among)

    def catch_up(self, collection_id: int, stopped: Callable[[], bool] = lambda: False) -> None:
        """Brings Chroma level with SQLite, if this process owns it or can."""
        behind = True
        while behind and not stopped():
            behind = False
            with self._chroma_lock, self._surviving_chroma():
                mirror, whole = self._step(collection_id)
                behind = mirror is not None and not whole

    def close(self) -> None:
        with self._chroma_lock:
            self._rest_until = float("inf")
            self._let_go(sound=True)

    def _step(self, collection_id: int) -> tuple[ChromaMirror | None, bool]:
        if time.monotonic() < self._rest_until:
            return None, False
        try:
            self._store.require_room(_ROOM)
        except H2OError:
            return None, False
        self._ownership = self._ownership or try_to_own(self._folder)
        if self._ownership is None:
            return None, False
        if self._chroma and not self._folder.exists():
            self._close_chroma(sound=False)
        self._chroma = self._chroma or ChromaFolder(self._folder)
        with self._store.database.read() as db:
            collection = catalog.collection(db, collection_id)
            self._chroma.keep_only(_keys(db))
            mirror = self._chroma.mirror(collection["index_key"])
            self._chroma.wipe_slack()
            whole = mirror.catch_up(db, collection, _STEP)
        self._chroma.wipe_slack()
        return mirror, whole

    @contextmanager
    def _surviving_chroma(self) -> Iterator[None]:
        try:
            yield
        except (H2OError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Chroma's Rust is not an Exception
            log.warning("The vector index failed (%s). Search goes on, and it will be rebuilt.", first_line(error))
            self._rest_until = time.monotonic() + _REST_SECONDS
            self._let_go(sound=False)

    def _close_chroma(self, sound: bool) -> None:
        chroma, self._chroma = self._chroma, None
        if chroma:
            with suppress(Exception):  # it stays unsealed, and so is rebuilt
                chroma.close(sound)

    def _let_go(self, sound: bool) -> None:
        self._close_chroma(sound)
        if self._ownership:
            if not sound:
                discard(self._folder)
            self._ownership.release()
            self._ownership = None


def _keys(db: sqlite3.Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT index_key FROM collections")}
