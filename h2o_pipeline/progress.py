"""Tells the user what a slow step is doing. It all goes to standard error, which keeps standard output for results."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("h2o_pipeline")
Listener = Callable[[str | None, float | None], None]
"""Is told what is being done, or None once that is over, and what share of it is done, if that is known."""
_listener: ContextVar[Listener] = ContextVar("listener", default=lambda doing, share: None)


def show_progress() -> None:
    """For the doors. A program that imports the package sets up `logging` as it likes."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """For the steps that this thread takes."""
    earlier = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(earlier)


@contextmanager
def step(doing: str) -> Iterator[None]:
    log.info("%s ...", doing)
    start = time.perf_counter()
    _listener.get()(doing, None)
    yield
    _listener.get()(None, None)
    log.info("%s: done in %.1f s", doing, time.perf_counter() - start)


def counted(items: Sequence[Item], doing: str) -> Iterator[Item]:
    """A step of many parts, which says how far it is every few seconds."""
    with step(doing):
        last_report = time.monotonic()
        for done, item in enumerate(items):
            _listener.get()(doing, done / len(items))
            if time.monotonic() - last_report > 5:
                log.info("%s: %d%%", doing, 100 * done // len(items))
                last_report = time.monotonic()
            yield item
