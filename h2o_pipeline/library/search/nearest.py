"""Finds the nearest vectors: through Chroma where this process can use it, else over SQLite's vectors.

Chroma is never needed for a right answer. While it is behind, broken or another process's, search is exact.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from h2o_pipeline.errors import H2OError, first_line
from h2o_pipeline.library.search.chroma import Place
from h2o_pipeline.library.storage import catalog
from h2o_pipeline.library.storage.chroma import ChromaMirror
from h2o_pipeline.library.storage.home import Store
from h2o_pipeline.library.storage.vectors import ExactMirror, index_keys
from h2o_pipeline.progress import log

_STEP = 512  # vectors that Chroma takes in at a time
_PATIENCE_SECONDS = 0.05


class VectorIndex:
    def __init__(self, store: Store, place: Place) -> None:
        self._store, self._place = store, place
        self._chroma_lock = threading.Lock()
        self._rest_until = 0.0
        self._failing = False
        self._exact: dict[str, ExactMirror] = {}
        self._exact_lock = threading.Lock()

    def nearest(self, collection_id: int, query: np.ndarray, count: int, among: Sequence[int] | None) -> list[int]:
        """Passage ids, nearest first. `among` limits the search to some passages."""
        if among is None and self._chroma_lock.acquire(timeout=_PATIENCE_SECONDS):
            try:
                with self._surviving_chroma():
                    mirror, whole = self._step(collection_id, verify=True)
                    if mirror and whole:
                        return mirror.nearest(query, count)
            finally:
                self._chroma_lock.release()
        with self._exact_lock, self._store.database.read() as db:
            collection = catalog.collection(db, collection_id)
            self._exact = {key: self._exact[key] for key in self._exact.keys() & index_keys(db)}
            exact = self._exact.setdefault(collection["index_key"], ExactMirror())
            exact.catch_up(db, collection)
            return exact.nearest(query, count, among)

    def catch_up(self, collection_id: int, stopped: Callable[[], bool] = lambda: False) -> None:
        """Brings Chroma level with SQLite, if this process can use it."""
        behind = True
        while behind and not stopped():
            behind = False
            with self._chroma_lock, self._surviving_chroma():
                mirror, whole = self._step(collection_id)
                behind = mirror is not None and not whole

    def close(self) -> None:
        with self._chroma_lock:
            self._rest_until = float("inf")
            self._place.leave(sound=True)

    def _step(self, collection_id: int, verify: bool = False) -> tuple[ChromaMirror | None, bool]:
        """`verify` notices a server that has lost vectors."""
        if time.monotonic() < self._rest_until:
            return None, False
        with self._place.visit() as mirrors:
            if mirrors is None:
                return None, False
            with self._store.database.read() as db:
                collection = catalog.collection(db, collection_id)
                mirrors.keep_only(index_keys(db))
                mirror = mirrors.mirror(collection["index_key"])
                whole = mirror.catch_up(db, collection, _STEP)
            if verify and whole and not mirror.is_intact():
                mirrors.forget(collection["index_key"])
                whole = False
        if self._failing:
            self._failing = False
            log.info("%s works again.", self._place.name)
        return mirror, whole

    @contextmanager
    def _surviving_chroma(self) -> Iterator[None]:
        try:
            yield
        except (H2OError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Chroma's Rust is not an Exception
            if not self._failing:
                log.warning(
                    "%s failed (%s). Search goes on without it, and it catches up once it works again.",
                    *(self._place.name, first_line(error)[:200]),
                )
            self._failing, self._rest_until = True, time.monotonic() + self._place.rest_seconds
            self._place.leave(sound=False)
