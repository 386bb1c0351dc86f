"""Turns counts into progress with the time left, at a rate that a person can read."""

import time
from collections.abc import Callable

from h2o_pipeline.library.types import Progress, Stage
from h2o_pipeline.progress import log

_PUBLISH_SECONDS = 0.5
_LOG_SECONDS = 5


def tracker(stage: Stage, publish: Callable[[Progress], None]) -> Callable[[int, int], None]:
    """A function to call with the units done and their total.

    Speed is measured from the first call, so that neither loading a model nor work from before a restart counts.
    """
    first: tuple[float, int] | None = None
    published = -float("inf")

    def track(done: int, total: int) -> None:
        nonlocal first, published
        now = time.monotonic()
        started, done_before = first = first or (now, done)
        if now - published >= _PUBLISH_SECONDS:
            published = now
            left = (now - started) * (total - done) / (done - done_before) if done > done_before else None
            publish(Progress(stage, done, total, left))

    return track


def logger(name: str) -> Callable[[Progress], None]:
    """Logs a line every few seconds, and so nothing for quick work."""
    logged = time.monotonic()

    def publish(progress: Progress) -> None:
        nonlocal logged
        if progress.done and time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            log.info("%s: %s", name, progress)

    return publish
