"""Tells the user what a slow step is doing. It all goes to standard error, which keeps standard output for results."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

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
