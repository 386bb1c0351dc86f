"""Finds the quotes that a claim rests on. Code does this, because small models cite badly.

Nothing here says whether they back it: that is the check's job.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from h2o_pipeline.answer.rag.claims import MARKER, opens_a_list
from h2o_pipeline.answer.rag.ticks import as_answered
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.answer.types import Citation
from h2o_pipeline.documents.language import language_of
from h2o_pipeline.documents.sentences import line_spans, sentence_spans, split_sentences
from h2o_pipeline.library import Collection, Passage

_MOST_QUOTES = 3
_ECHO_WEIGHT = 0.5  # of a word that the claim repeats from the question
_WORTH_A_QUOTE = 0.2  # of the claim's weight
_MEANING_WEIGHT = 0.6  # of the cosine, beside the share of the claim's words
_RELEVANCE_WEIGHT = 0.3  # of the reranker's log odds, between two languages


@dataclass(frozen=True)
class Quote:
    passage: Passage
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def citation(self) -> Citation:
        return Citation(self.passage.document, self.passage.page, self.text, self.passage.place)

    @property
    def labelled(self) -> str:
        """A table's row means little without its header."""
        header, cells = self.passage.header.split(" | "), self.text.split(" | ")
        if not self.passage.place.rows or len(header) != len(cells) or header == cells:
            return self.text
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(header, cells, strict=True) if cell)

    @property
    def readable(self) -> str:
        """Nor does a list's item without the sentence that opens the list."""
        before = split_sentences(self.passage.text[: self.start]) if MARKER.match(self.text) else []
        return " ".join([*[each for each in before if opens_a_list(each)][-1:], as_answered(self.labelled)])

    def lies_in(self, other: "Quote") -> bool:
        return self.passage is other.passage and other.start <= self.start < other.end


def quotes_in(passages: Sequence[Passage]) -> list[Quote]:
    """Their sentences, or rows."""
    return [Quote(passage, *span) for passage in passages for span in _spans(passage)]


def copied_from(code: str, passages: Sequence[Passage]) -> Quote | None:
    """Where the code stands word for word, however it is spaced."""
    words = re.compile(r"(?<![\w-])" + r"\s+".join(map(re.escape, code.split())) + r"(?![\w-])")
    found = (Quote(passage, *match.span()) for passage in passages if (match := words.search(passage.text)))
    return next(found, None) if code.strip() else None


def _spans(passage: Passage) -> Iterator[tuple[int, int]]:
    """A passage that holds a table may have prose around it."""
    text = passage.text
    if not passage.place.rows:
        yield from sentence_spans(text)
        return
    for start, end in line_spans(text):
        if " | " in text[start:end]:
            yield start, end
        else:
            yield from ((start + first, start + last) for first, last in sentence_spans(text[start:end]))


class Quotes:
    def __init__(self, passages: Sequence[Passage], collection: Collection) -> None:
        self._collection = collection
        self._all = quotes_in(passages)
        self._keys = [keys_of(quote.labelled) for quote in self._all]
        self._uses = Counter(key for keys in self._keys for key in keys)

    def behind(self, claim: str, question: str = "", besides: Sequence[Quote] = ()) -> list[Quote]:
        """The nearest one, and others for whatever much of the claim is left. Neighbours are joined."""
        is_out = np.array([any(quote.lies_in(other) for other in besides) for quote in self._all])
        if is_out.all():
            return []
        asked, meaning = keys_of(question), self._meaning(claim)
        left = {
            key: math.log(1 + len(self._all) / self._uses[key]) * (_ECHO_WEIGHT if key in asked else 1)
            for key in keys_of(claim) & self._uses.keys()
        }
        whole, chosen = sum(left.values()) or 1.0, list[int]()
        while len(chosen) < _MOST_QUOTES:
            shares = np.array([sum(left.get(key, 0.0) for key in keys) for keys in self._keys]) / whole
            best = int(np.where(is_out, -np.inf, shares + meaning * (shares > 0 if chosen else 1)).argmax())
            has_a_figure = any(key[0].isdigit() and key not in asked for key in self._keys[best] & left.keys())
            if chosen and shares[best] < _WORTH_A_QUOTE and not has_a_figure:
                break
            chosen.append(best)
            left = {key: weight for key, weight in left.items() if key not in self._keys[best]}
        return self._joined(sorted(self._without_stray_rows(chosen, keys_of(claim))))

    def _without_stray_rows(self, chosen: Sequence[int], claimed: Set[str]) -> list[int]:
        """Beside the row that a claim names, another that only has its figure would seem to back a mix of the two."""
        rows = [at for at in chosen if self._all[at].passage.place.rows]
        own = {at: (self._keys[at] & claimed).difference(*(self._keys[o] for o in rows if o != at)) for at in rows}
        stray = [at for at in rows if all(key[0].isdigit() for key in own[at])]
        return [at for at in chosen if at not in stray or stray == rows]

    def _meaning(self, claim: str) -> np.ndarray:
        texts = [quote.text for quote in self._all]
        theirs = language_of(self._all[0].passage.text, ["en"]) or "en"
        # The collection's embedder may know only the documents' language. The reranker goes by both.
        if language_of(claim, [theirs]) not in (None, theirs) and (found := self._collection.relevance(claim, texts)):
            return np.array(found) * _RELEVANCE_WEIGHT
        return _MEANING_WEIGHT * (self._vectors @ self._collection.embedder.query_vector(claim))

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._collection.embedder.passage_vectors([quote.text for quote in self._all])

    def _joined(self, chosen: Sequence[int]) -> list[Quote]:
        quotes: list[Quote] = []
        for at in chosen:
            quote = self._all[at]
            if at - 1 in chosen and quotes[-1].passage is quote.passage and not quote.passage.place.rows:
                quote = Quote(quote.passage, quotes.pop().start, quote.end)
            quotes.append(quote)
        return quotes
