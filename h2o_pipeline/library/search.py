"""Fuses keyword and vector hits into one ranking.

Scores are blended, not ranks: a rank cannot tell the only passage with a rare word from the best of many weak matches.
"""

import sqlite3
from collections.abc import Sequence

import numpy as np

from h2o_pipeline.library import codec, keywords, vectors
from h2o_pipeline.library.database import IN_LIST, as_list
from h2o_pipeline.library.model import Passage

CANDIDATES = 50  # from each index, at least
MOST_PASSAGES = 10_000
_KEYWORD_WEIGHT = 0.5
_IDENTIFIER_BONUS = 0.5
_LEAST_SPREAD = 0.05  # of cosines; less is noise, as among near-identical files, and must not be stretched


def passages_in(db: sqlite3.Connection, collection_id: int, documents: Sequence[str]) -> list[int]:
    rows = db.execute(
        "SELECT p.id FROM documents d JOIN passages p ON p.document_id = d.id "
        f"WHERE collection_id = ? AND name {IN_LIST}",
        (collection_id, as_list(documents)),
    )
    return [passage_id for (passage_id,) in rows]


def fuse(
    db: sqlite3.Connection, hits: keywords.KeywordHits, nearest: Sequence[int], query: np.ndarray | None, k: int
) -> list[Passage]:
    """The best `k` passages. Candidates that have since been removed fall out here."""
    similarities: dict[int, float] = {}
    if query is not None:
        embedded, matrix = vectors.load(db, {*hits.scores, *hits.identifiers, *nearest})
        similarities = dict(zip(embedded, (matrix @ query).tolist(), strict=True)) if embedded else {}
    best_keywords = max(hits.scores.values(), default=1.0)
    closest = max(similarities.values(), default=0.0)
    spread = max(closest - min(similarities.values(), default=0.0), _LEAST_SPREAD)

    def score(passage_id: int) -> float:
        words = hits.scores.get(passage_id, 0.0) / best_keywords
        meaning = 1 - (closest - similarities[passage_id]) / spread if passage_id in similarities else words
        blend = _KEYWORD_WEIGHT * words + (1 - _KEYWORD_WEIGHT) * meaning
        return round(blend + _IDENTIFIER_BONUS * hits.identifiers.get(passage_id, 0.0), 6)

    best = sorted({*hits.scores, *hits.identifiers, *similarities}, key=lambda passage: (-score(passage), passage))[:k]
    rows = db.execute(
        f"SELECT p.*, d.name FROM passages p JOIN documents d ON d.id = p.document_id WHERE p.id {IN_LIST}",
        (as_list(best),),
    ).fetchall()
    rows.sort(key=lambda row: best.index(row["id"]))
    return [
        Passage(
            row["name"],
            row["text"],
            score(row["id"]),
            codec.load_place(row["place"]),
            row["context"],
            similarities.get(row["id"]),
        )
        for row in rows
    ]
