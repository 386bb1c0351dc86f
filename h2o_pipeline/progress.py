"""Tells the user what a slow step is doing. It all goes to standard error, which keeps standard output for results."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("h2o_pipeline")


def show_progress() -> None:
    """For the doors. A program that imports the package sets up `logging` as it likes."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def step(doing: str) -> Iterator[None]:
    log.info("%s ...", doing)
    start = time.perf_counter()
    yield
    log.info("%s: done in %.1f s", doing, time.perf_counter() - start)


def counted(items: Sequence[Item], doing: str) -> Iterator[Item]:
    """A step of many parts, which says how far it is every few seconds."""
    with step(doing):
        last_report = time.monotonic()
        for done, item in enumerate(items):
            if time.monotonic() - last_report > 5:
                log.info("%s: %d%%", doing, 100 * done // len(items))
                last_report = time.monotonic()
            yield item
