"""Imports in the background, for a server. They survive a restart, and passwords stay in memory.

Text and OCR each have their threads, so that a short note never waits for a long scan. One more follows the work of
other processes and a change of embedder, and one reads again what an earlier release stored.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from h2o_pipeline.errors import H2OError, LibraryError, PasswordError
from h2o_pipeline.library import names
from h2o_pipeline.library.ingest.job import Importer
from h2o_pipeline.library.ingest.rereading import reread
from h2o_pipeline.library.search.nearest import VectorIndex
from h2o_pipeline.library.storage import catalog, jobs, vectors
from h2o_pipeline.library.storage.home import Incoming
from h2o_pipeline.library.storage.ownership import OWNER_ID
from h2o_pipeline.library.storage.sources import Source
from h2o_pipeline.library.types import Job
from h2o_pipeline.progress import log

if TYPE_CHECKING:
    from h2o_pipeline.library.collection import Collection

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 30.0
_AT_ONCE = 3  # imports, for text and again for OCR
_LARGE = 200_000  # bytes


def next_turn(waiting: Sequence[Any], under_way: Sequence[Any]) -> str | None:
    """The job that may start now. Each has an `id`, a `sender` and a `size`, and the oldest come first.

    A person's large files are read one by one, and beside them their small ones. Whoever has the fewest files waiting
    is served first, and one thread is kept free of large files.
    """
    busy = {(job["sender"], job["size"] > _LARGE) for job in under_way}
    takes_large = sum(job["size"] > _LARGE for job in under_way) < _AT_ONCE - 1
    sent = Counter(job["sender"] for job in waiting)
    free = [
        job
        for job in waiting
        if (job["sender"], job["size"] > _LARGE) not in busy and (takes_large or job["size"] <= _LARGE)
    ]
    return min(free, key=lambda job: sent[job["sender"]])["id"] if free else None


class ImportQueue:
    def __init__(self, importer: Importer, index: VectorIndex, open_collection: Callable[[str], "Collection"]) -> None:
        self._importer, self._index, self._open_collection = importer, index, open_collection
        self._store, self._indexer, self._closing = importer.store, importer.indexer, importer.closing
        self._passwords: dict[str, str | None] = {}
        self._threads: dict[threading.Thread, threading.Event] = {}  # each with the event that wakes it
        self._lock = threading.Lock()
        self._reread: set[int] = set()  # what could not be read again is tried at the next start

    def start(self) -> None:
        """Starts the threads, which take up whatever was left unfinished. It returns at once."""
        with self._lock:
            if self._threads or self._closing.is_set():
                return
            self._indexer.in_background.set()
            duties: dict[str, Callable[[], bool]] = {"upkeep": self._keep_up, "rereading": self._reread_next}
            for at in range(_AT_ONCE):
                duties[f"text-{at}"] = partial(self._import_next, False)
                duties[f"ocr-{at}"] = partial(self._import_next, True)
            for name, duty in duties.items():
                wake = threading.Event()
                thread = threading.Thread(target=self._repeat, args=(duty, wake), name=f"library-{name}", daemon=True)
                self._threads[thread] = wake
                thread.start()

    def submit(
        self,
        collection: "Collection | str",
        path: Path | str | Incoming,
        *,
        name: str | None = None,
        password: str | None = None,
        sender: int = OWNER_ID,
    ) -> str:
        """Queues an upload and returns its job's id. `path` may be deleted as soon as this returns.

        Raises `DocumentError` for a file that cannot be opened or is too large; other faults show in the job.
        """
        target = self._open_collection(collection) if isinstance(collection, str) else collection
        file = path if isinstance(path, Incoming) else Path(path)
        source = Source(names.document_name(name or (file.name if isinstance(file, Path) else "Upload")), None, sender)
        job_id = self._importer.enter(target.id, file, source)
        return self._queue(job_id, password) if self.job(job_id).active else job_id

    def jobs(self, collection: "Collection | str | None" = None) -> list[Job]:
        """Unfinished and recent imports, oldest first, those of other processes too."""
        name = collection if collection is None or isinstance(collection, str) else collection.name
        with self._store.database.read() as db:
            return list(map(self._as_it_is, jobs.listed(db, name)))

    def job(self, job_id: str) -> Job:
        with self._store.database.read() as db:
            return self._as_it_is(jobs.get(db, job_id))

    def wait(self, job_id: str, timeout: float = float("inf")) -> Job:
        """The job once it is no longer active, or as it is after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while (job := self.job(job_id)).active and time.monotonic() < deadline:
            time.sleep(0.05)
        return job

    def unlock(self, job_id: str, password: str) -> None:
        """Tries a locked import again."""
        if (job := self.job(job_id)).state != "locked":
            raise LibraryError(f"{job.document} is not waiting for a password. Add it again if its import has ended.")
        self._queue(job_id, password)

    def replace_namesake(self, job_id: str) -> None:
        """Has a finished upload take the place of the older document of the same name, whose bytes are removed."""
        self._importer.replace_namesake(job_id)

    def cancel(self, job_id: str) -> bool:
        """Stops an import and takes back what it had stored. False if it had already ended."""
        self._passwords.pop(job_id, None)
        return self._importer.cancel(job_id)

    def dismiss(self, job_id: str) -> None:
        """Takes an import off the list, cancelling it if need be. A finished document stays."""
        self._passwords.pop(job_id, None)
        self._importer.dismiss(job_id)

    def join(self) -> None:
        """Waits for the threads to notice that the library is closing."""
        self._wake()
        for thread in list(self._threads):
            thread.join()

    def _as_it_is(self, job: Job) -> Job:
        if job.state == "locked":
            return replace(job, wrong_password=bool(self._passwords.get(job.id)))
        cause = self._importer.unrecorded.get(job.id)
        return replace(job, state="failed", error=cause) if cause and job.active else job

    def _queue(self, job_id: str, password: str | None) -> str:
        self._passwords[job_id] = password  # before a thread can take the job
        self._importer.queue(job_id)
        self.start()
        self._wake()
        return job_id

    def _wake(self) -> None:
        with self._lock:
            for wake in self._threads.values():
                wake.set()

    def _repeat(self, duty: Callable[[], bool], wake: threading.Event) -> None:
        """`duty` says whether it found work."""
        while not self._closing.is_set():
            wake.clear()
            try:
                pause = 0.0 if duty() else _POLL_SECONDS
            except catalog.NotFoundError:
                pause = _POLL_SECONDS  # a collection was deleted under it
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, H2OError))
                pause = _RETRY_SECONDS
            if not self._closing.is_set():
                wake.wait(pause)

    def _import_next(self, ocr: bool) -> bool:
        if not (job_id := self._importer.take_next(ocr, next_turn)):
            return False
        try:
            if self._importer.work(job_id, self._passwords.get(job_id), ocr):
                self._passwords.pop(job_id, None)
        except PasswordError:
            pass  # the job says so, and waits
        except H2OError:
            self._passwords.pop(job_id, None)  # the job has the message, and logs keep no names of documents
        self._wake()
        return True

    def _reread_next(self) -> bool:
        """Only while nobody waits for an upload."""
        with self._store.database.read() as db:
            due = [] if jobs.backlog(db) else [each for each in catalog.outdated(db) if each not in self._reread]
        if due:
            self._reread.add(due[0])
            reread(self._importer, due[0])
        return bool(due)

    def _keep_up(self) -> bool:
        stopped = self._closing.is_set
        self._importer.record_failures()
        with self._store.database.read() as db:
            in_use = vectors.collections_with_an_embedder(db)
        for collection_id in in_use:
            self._indexer.embedder(collection_id)
            self._indexer.refresh(collection_id, stopped)
            self._index.catch_up(collection_id, stopped)
        return False
