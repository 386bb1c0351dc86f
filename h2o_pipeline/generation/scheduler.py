"""One thread owns the model. It gives each running job one window or one token in turn; the others wait in order.

The thread exists only while there is work.
"""

import atexit
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from h2o_pipeline.backends import Context
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.pool import ContextPool


class Job(Protocol):
    prompt: list[int]
    cancelled: threading.Event

    def steps(self, context: Context) -> Iterator[None]:
        """Yields between calls to the model. `context` already holds a prefix of the prompt."""

    def end(self, error: BaseException | None = None) -> None:
        """Called once, after the job's context is free again."""


@dataclass(frozen=True)
class _Running:
    job: Job
    context: Context
    steps: Iterator[None]


class Scheduler:
    def __init__(self, pool: ContextPool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._waiting: deque[Job] = deque()
        self._running: list[_Running] = []
        self._thread: threading.Thread | None = None
        _schedulers.add(self)

    def submit(self, job: Job) -> None:
        if threading.current_thread() is self._thread:
            raise SettingError("A processor, criterion or streamer cannot wait for its own pipeline. Use a second one.")
        with self._lock:
            if self._thread is None:
                thread = threading.Thread(target=self._work, name="h2o-scheduler", daemon=True)
                thread.start()
                self._thread = thread
            self._waiting.append(job)

    def cancel_all(self) -> None:
        """Returns once the model has stopped."""
        with self._lock:
            thread = self._thread
            for job in [*self._waiting, *(running.job for running in self._running)]:
                job.cancelled.set()
        if thread:
            thread.join()

    def _work(self) -> None:
        while self._admit():
            for running in list(self._running):
                self._step(running)

    def _admit(self) -> bool:
        """Starts the waiting jobs that there is room for. False when there is nothing left to do."""
        with self._lock:
            for job in [job for job in self._waiting if job.cancelled.is_set()]:
                self._waiting.remove(job)
                job.end()
            while self._waiting and self._pool.has_room:
                job = self._waiting.popleft()
                try:
                    context = self._pool.take(job.prompt)
                    self._running.append(_Running(job, context, job.steps(context)))
                except Exception as error:
                    job.end(error)
            if not self._running:
                self._thread = None
            return bool(self._running)

    def _step(self, running: _Running) -> None:
        failure = None
        try:
            if not running.job.cancelled.is_set():
                next(running.steps)
                return
        except StopIteration:
            pass
        except BaseException as error:  # it is the caller's to handle, and must not end the other jobs
            failure = error
        with self._lock:
            self._running.remove(running)
            self._pool.give_back(running.context)
        running.job.end(failure)


_schedulers: weakref.WeakSet[Scheduler] = weakref.WeakSet()


@atexit.register
def _stop_before_exit() -> None:
    """A thread that is inside native code when the interpreter shuts down can crash the process."""
    for scheduler in list(_schedulers):
        scheduler.cancel_all()
