"""The queue for the model: a few answers run at once, and the others wait in the order in which they came."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from h2o_pipeline.errors import RateLimitError
from h2o_pipeline.settings import ServerSettings

MOST_WAITING = ServerSettings.max_waiting
_RETRY_SECONDS = 5


class RequestQueue:
    def __init__(self, at_once: int, most_waiting: int = MOST_WAITING) -> None:
        self._at_once, self._most_waiting = at_once, most_waiting
        self._members: dict[object, int | None] = {}
        self._lock = threading.Lock()

    @property
    def length(self) -> int:
        return len(self._members)

    @contextmanager
    def joined(self, member: object, visitor: int | None = None, bounded: bool = False) -> Iterator[None]:
        """A visitor gets one place. In a long queue they get none, nor does a program, so the page is never shut."""
        with self._lock:
            if visitor is not None and visitor in self._members.values():
                message = "Another of your questions is still being answered. Ask again when it has ended."
                raise RateLimitError(message, _RETRY_SECONDS)
            if (bounded or visitor is not None) and len(self._members) >= self._at_once + self._most_waiting:
                raise RateLimitError("Too many questions are waiting already. Ask again in a minute.", _RETRY_SECONDS)
            self._members[member] = visitor
        try:
            yield
        finally:
            with self._lock:
                del self._members[member]

    def place(self, member: object) -> int:
        """1 for the next to be served, and 0 for one that is not waiting."""
        with self._lock:
            waiting = list(self._members)[self._at_once :]
        return waiting.index(member) + 1 if member in waiting else 0
