"""Keyword and vector hits, fused into one ranking, whose head is then reranked.

Scores are blended, not ranks: a rank cannot tell the only passage with a rare word from the best of many weak matches.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from h2o_pipeline.documents.language import language_of
from h2o_pipeline.library.ingest.indexer import Indexer
from h2o_pipeline.library.search.nearest import VectorIndex
from h2o_pipeline.library.search.titles import Names, named_in
from h2o_pipeline.library.storage import catalog, codec, keywords, vectors
from h2o_pipeline.library.storage.home import Store
from h2o_pipeline.library.types import Passage

CANDIDATES = 50  # from each index, at least
MOST_PASSAGES = 10_000
_KEYWORD_WEIGHT = 0.5
_IDENTIFIER_BONUS = 0.5
_NAME_BONUS = 0.3
_CONTEXT_WEIGHT = 0.5
_LEAST_SPREAD = 0.05  # of cosines; less is noise, as among near-identical files, and must not be stretched
_RERANKED = 20  # each costs as much as embedding a passage, so only those that could still come first are read
_WITHIN_REACH = 0.7
_RELEVANCE_WEIGHT = 0.08
_LONG_DOCUMENT = 20  # pages
_SAME_PAGE = 0.2  # taken off for each better hit from a long document's page

Relevance = Callable[[str, Sequence[Passage]], list[float] | None]


@dataclass(frozen=True)
class Search:
    store: Store
    indexer: Indexer
    index: VectorIndex
    collection_id: int
    documents: Sequence[str] | None
    keywords_only: bool

    def fused(self, query: str, context: str, k: int) -> list[Passage]:
        """The best `k` passages. Candidates that have since been removed fall out here."""
        with self.store.database.read() as db:
            catalog.collection(db, self.collection_id)
            names = _names(db, self.collection_id, self.documents)
        if not query or not names:
            return []
        count = min(max(k, CANDIDATES), MOST_PASSAGES)
        scores, similarities = self._scores(query, self.documents, count)
        if context:
            in_context, _ = self._scores(f"{query} {context}", self.documents, count)
            scores = {
                each: (1 - _CONTEXT_WEIGHT) * scores.get(each, 0) + _CONTEXT_WEIGHT * in_context.get(each, 0)
                for each in scores | in_context
            }
        named = named_in(query, names)
        if named.strengths and named.rest:
            inside, cosines = self._scores(named.rest, list(named.strengths), count)
            similarities = cosines | similarities
            scores |= {each: max(score, scores.get(each, 0.0)) for each, score in inside.items()}
        with self.store.database.read() as db:
            rows = catalog.passages_by_id(db, list(scores))

        def score(row: sqlite3.Row) -> float:
            return scores[row["id"]] + _NAME_BONUS * named.strengths.get(row["name"], 0.0)

        # In a long report, the passages of one page would otherwise fill the top, and crowd out the other places.
        passages, from_page = [], Counter[tuple[str, int | None]]()
        for row in sorted(rows, key=lambda row: (-score(row), row["id"])):
            name, place = row["name"], codec.load_place(row["place"])
            lowered = round(score(row) - _SAME_PAGE * from_page[name, place.page], 6)
            from_page[name, place.page] += bool(place.page) and (row["pages"] or 0) >= _LONG_DOCUMENT
            passages.append(Passage(name, row["text"], lowered, place, row["context"], similarities.get(row["id"])))
        return sorted(passages, key=lambda passage: -passage.score)[:k]

    def reranked(self, query: str, context: str, k: int, relevance: Relevance) -> list[Passage]:
        passages = self.fused(query, context, max(k, _RERANKED))
        head = [passage for passage in passages[:_RERANKED] if passage.score >= passages[0].score - _WITHIN_REACH]
        if not head or not (relevances := relevance(query, head)):
            return passages[:k]
        # Measured from the least, so that what was not read stays behind what was.
        rescored = [
            replace(each, relevance=found, score=round(each.score + _RELEVANCE_WEIGHT * (found - min(relevances)), 6))
            for each, found in zip(head, relevances, strict=True)
        ]
        return [*sorted(rescored, key=lambda passage: -passage.score), *passages[len(head) :]][:k]

    def _scores(
        self, query: str, documents: Sequence[str] | None, count: int
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Blended scores and cosines, by passage id."""
        vector, nearest = None, []
        if not self.keywords_only:
            vector = self.indexer.embedder(self.collection_id).query_vector(query)
            if not self.indexer.in_background.is_set():
                self.indexer.refresh(self.collection_id)
            with self.store.database.read() as db:
                among = _passages_in(db, self.collection_id, documents)
            nearest = self.index.nearest(self.collection_id, vector, count, among) if among != [] else []
        with self.store.database.read() as db:
            catalog.collection(db, self.collection_id)
            among = _passages_in(db, self.collection_id, documents)  # again: a document may have been replaced
            language = None if self.keywords_only else language_of(query, ["en"])
            return _blend(db, keywords.search(db, self.collection_id, query, count, among, language), nearest, vector)


def _names(db: sqlite3.Connection, collection_id: int, documents: Sequence[str] | None) -> Names:
    chosen = None if documents is None else set(documents)
    return tuple(each for each in catalog.titles(db, collection_id) if chosen is None or each[0] in chosen)


def _passages_in(db: sqlite3.Connection, collection_id: int, documents: Sequence[str] | None) -> list[int] | None:
    return None if documents is None else catalog.passage_ids(db, collection_id, documents)


def _blend(
    db: sqlite3.Connection, hits: keywords.KeywordHits, nearest: Sequence[int], query: np.ndarray | None
) -> tuple[dict[int, float], dict[int, float]]:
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
        return blend + _IDENTIFIER_BONUS * hits.identifiers.get(passage_id, 0.0)

    return {each: score(each) for each in {*hits.scores, *hits.identifiers, *similarities}}, similarities
