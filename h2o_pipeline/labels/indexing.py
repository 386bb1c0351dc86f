"""Turns a path into indexes. No text is embedded twice: not in one load, not after a stop, and not in the next load."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from h2o_pipeline.labels import sources
from h2o_pipeline.labels.embedders import Embedders
from h2o_pipeline.labels.stores.sqlite import EmbeddedStore
from h2o_pipeline.labels.types import HALF, Concept, Index, TextEmbedder
from h2o_pipeline.library import Progress
from h2o_pipeline.library.ingest import tracking
from h2o_pipeline.phrases import counted
from h2o_pipeline.progress import log, step

OnProgress = Callable[[Progress], None]
"""Only its fraction and its time mean something. What it raises stops the load."""

_BATCH_WORK = 30_000  # about characters: a few seconds, and all that a stop can cost
_WORK_OF_A_TEXT = 10  # besides its characters
_LOG_SECONDS = 10


def build(
    path: Path,
    name: str | None,
    most_bytes: int,
    store: EmbeddedStore,
    embedders: Embedders,
    on_progress: OnProgress | None,
) -> list[Index]:
    indexes: dict[str, list[Concept]] = {}
    brought: dict[str | None, dict[str, np.ndarray]] = {}  # by the embedder's fingerprint
    earlier: dict[str, str | None] = {info.name: info.embedder for info in store.infos()}
    if files := _parquet_files(path):
        from h2o_pipeline.labels.stores import parquet

        for part in parquet.read(files, name):
            indexes.setdefault(part.index, []).extend(part.concepts)
            brought.setdefault(part.fingerprint, {}).update(part.vectors)
            earlier[part.index] = part.embedder or earlier.get(part.index)
    else:
        indexes = sources.read_concepts(path, name, most_bytes)

    # One embedder for them all, so that a text's vector can be compared with any of them.
    concepts = [concept for own in indexes.values() for concept in own]
    embedder = embedders.for_concepts(concepts, next(filter(None, map(earlier.get, indexes)), None))
    known = store.known_vectors(embedder.fingerprint) | brought.get(embedder.fingerprint, {})
    missing = {text for concept in concepts for text in concept.texts} - known.keys()
    if missing:
        with step(f"Embedding {counted(len(missing), 'text')} of {counted(len(concepts), 'concept')}"):
            by_length = sorted(missing, key=lambda text: (len(text), text))
            known |= _embed(by_length, embedder, store, on_progress or _logger())

    def stacked(own: list[Concept]) -> np.ndarray:
        return np.stack([known[text] for concept in own for text in concept.texts])

    return [Index.of(key, own, stacked(own), embedder.name, embedder.fingerprint) for key, own in indexes.items()]


def _parquet_files(path: Path) -> list[Path]:
    if path.is_dir():  # beside the CSV files, they are only an export of those
        return [] if any(path.glob("*.csv")) else sorted(path.glob("*.parquet"))
    return [path] if path.suffix.lower() == ".parquet" else []


def _embed(
    texts: Sequence[str], embedder: TextEmbedder, store: EmbeddedStore, on_progress: OnProgress
) -> dict[str, np.ndarray]:
    made: dict[str, np.ndarray] = {}
    work = np.cumsum([0, *(min(len(text), 1200) + _WORK_OF_A_TEXT for text in texts)])  # embedders cut a long text
    track = tracking.tracker("embedding", on_progress)
    while (start := len(made)) < len(texts):
        # The first batch is small, since it also loads the model, and the pace is measured from its end.
        batch = texts[start : int(np.searchsorted(work, work[start] + min(_BATCH_WORK, work[start] + 1000)))]
        vectors = dict(zip(batch, embedder.passage_vectors(batch).astype(HALF), strict=True))
        store.keep_drafts(embedder.fingerprint, vectors.items())
        made |= vectors
        track(int(work[len(made)]), int(work[-1]))
    return made


def _logger() -> OnProgress:
    logged = time.monotonic()

    def publish(progress: Progress) -> None:
        nonlocal logged
        if progress.seconds_left and time.monotonic() - logged >= _LOG_SECONDS:
            logged, minutes = time.monotonic(), -(-progress.seconds_left // 60)
            log.info("%d%%, about %d min left. If you stop, it goes on from here.", 100 * progress.fraction, minutes)

    return publish
