"""What visitors may use up: space, and the model's time. No limit goes by address: through a tunnel, all have one.

Anyone can drop a cookie and come back as a new visitor, so each limit has a twin for all visitors together.
"""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager

from h2o_pipeline.accounts.chats import ROW_BYTES
from h2o_pipeline.accounts.types import Person, Space, as_person
from h2o_pipeline.errors import AccessError, RateLimitError
from h2o_pipeline.library import Library
from h2o_pipeline.library.storage import jobs, ownership, people
from h2o_pipeline.settings import VisitorSettings

_MB = 1_000_000
_MINUTE = 60
_ARRIVALS_A_MINUTE = 30
_UPLOADS_A_MINUTE = 60
_PICTURES_A_MINUTE = (30, 90)  # for one visitor, and for all
_TABS_A_MINUTE = (20, 120)
_MOST_VISITORS = 1_000


class Throttle:
    def __init__(self, window_seconds: float) -> None:
        self._window = window_seconds
        self._events: dict[Hashable, deque[float]] = {}
        self._lock = threading.Lock()

    def take(self, limits: Mapping[Hashable, int]) -> float:
        """Counts one event for every key and returns 0, or counts none and returns the seconds to wait."""
        now = time.monotonic()
        with self._lock:
            for key, events in list(self._events.items()):
                while events and events[0] <= now - self._window:
                    events.popleft()
                if not events:
                    del self._events[key]
            full = [self._events[key] for key, most in limits.items() if len(self._events.get(key, ())) >= most]
            if full:
                return max(events[0] for events in full) + self._window - now
            for key in limits:
                self._events.setdefault(key, deque()).append(now)
            return 0

    def give_back(self, *keys: Hashable) -> None:
        """Uncounts the latest event of each key."""
        with self._lock:
            for key in keys:
                if self._events.get(key):
                    self._events[key].pop()


def in_words(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds > 90 else f"{max(seconds, 2):.0f} seconds"


def _make_way(db: sqlite3.Connection) -> None:
    """The earliest visitor who has saved nothing goes, so that crawlers cannot keep people out."""
    if (idle := people.idlest_visitor(db)) is None:
        raise RateLimitError("This page has as many visitors as it can take. Try again later.", 600)
    ownership.delete_person(db, idle["id"])


class Visitors:
    def __init__(self, library: Library, settings: VisitorSettings) -> None:
        self.settings = settings
        self._library, self._store, self._database = library, library.store, library.store.database
        self._throttle = Throttle(_MINUTE)
        self._adding = threading.Lock()

    def arrive(self) -> Person:
        self._take({"arrivals": _ARRIVALS_A_MINUTE}, "Many visitors are arriving at once.")
        with self._database.write() as db:
            if people.count_visitors(db) >= _MOST_VISITORS:
                _make_way(db)
            return as_person(people.add_visitor(db, time.time() + self.settings.visitor_hours * 3600))

    def before_asking(self, person: Person) -> None:
        self._take_for(person, "ask", "questions", self.settings.visitor_rate, self.settings.all_visitors_rate)

    def before_drawing(self, person: Person) -> None:
        self._take_for(person, "see", "pages", *_PICTURES_A_MINUTE)

    def before_new_tab(self, person: Person) -> None:
        self._take_for(person, "open", "tabs", *_TABS_A_MINUTE)

    def before_importing(self) -> None:
        self._take({"imports": _UPLOADS_A_MINUTE}, "Visitors may add only so many files a minute.")

    def space(self, person: Person) -> Space:
        with self._database.read() as db:
            return Space(self._used(db, person.id), self.settings.visitor_mb * _MB)

    def room(self, person: Person | None) -> int:
        """The bytes that this visitor may still add, or with None that all of them together may."""
        with self._database.read() as db:
            total = self.settings.all_visitors_mb * _MB - self._used(db, None)
            return min(total, self.settings.visitor_mb * _MB - self._used(db, person.id)) if person else total

    def require_room(self, db: sqlite3.Connection, person: Person, size: int) -> None:
        if self._used(db, person.id) + size > self.settings.visitor_mb * _MB:
            raise AccessError(
                f"That does not fit in your {self.settings.visitor_mb:,} MB. Remove a document or a chat first."
            )
        if self._used(db, None) + size > self.settings.all_visitors_mb * _MB:
            raise AccessError("The space for visitors is full. Try again later.")

    @contextmanager
    def adding(self, person: Person, size: int) -> Iterator[None]:
        """One at a time, so that two uploads cannot both take the last of the room."""
        with self._adding:
            with self._database.read() as db:
                self.require_room(db, person, size)
            self.before_importing()
            yield

    def expire(self, erase: bool = False) -> None:
        """Erases the visitors whose time is up. With `erase`, what others deleted leaves the disk in any case."""
        with self._database.read() as db:
            due = people.expired(db)
        if due:
            with self._database.write() as db:
                for person_id in people.expired(db):
                    ownership.delete_person(db, person_id)
        if due or erase:
            self._store.erase()

    def stop_overflows(self) -> None:
        """A small file can unpack to much text, which is known only once it is read. Such an import is undone."""
        with self._database.read() as db:
            running = people.visitors_imports(db)
            over = [job for job, person in running if self._used(db, person) > self.settings.visitor_mb * _MB]
        for job_id in over:
            if self._library.imports.cancel(job_id):
                cause = f"Its text does not fit in your {self.settings.visitor_mb:,} MB. Add a smaller file."
                with self._database.write() as db:
                    jobs.blame(db, job_id, cause)

    def _take_for(self, person: Person, verb: str, things: str, each: int, together: int) -> None:
        limits = {(things, person.id): each, things: together}
        self._take(limits, f"Visitors may {verb} only so many {things} a minute.")

    def _take(self, limits: dict, reason: str) -> None:
        if wait := self._throttle.take(limits):
            raise RateLimitError(f"{reason} Try again in {in_words(wait)}.", wait)

    def _used(self, db: sqlite3.Connection, person_id: int | None) -> int:
        stored, waiting = people.visitors_bytes(db, person_id, ROW_BYTES)
        return stored + sum(map(self._size_of, waiting))

    def _size_of(self, digest: str) -> int:
        try:
            return self._store.originals.path(digest).stat().st_size
        except FileNotFoundError:  # its import has just ended
            return 0
