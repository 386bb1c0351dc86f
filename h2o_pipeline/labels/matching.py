"""Finds the concepts that a sentence may name, by their words and by meaning, and weighs what speaks for each.

The store proposes the concepts nearest to each phrase, and the keywords those that it names outright. All the rest is
computed here, so it is the same with every store. `benchmarks/labels.py --fit` gives the weights.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from h2o_pipeline.documents.language import stem
from h2o_pipeline.labels.prompts import ASIDES, FUNCTION_WORDS
from h2o_pipeline.labels.sentences import WORD, Phrase, clean, is_telling, phrases_of
from h2o_pipeline.labels.types import Concept, Index

Stems = frozenset[str]
QUALIFIER = re.compile(r"\s+\(.*?\)")  # as in "Java (computer programming)"
_FUNCTION_SHARE = 0.08  # of a language's descriptions have the word
_LEAST_DESCRIPTIONS = 200
WEIGHTS = {
    "closeness": 5.05,  # of the phrase to the concept's centre and to its nearest name
    "context": 4.42,  # of the whole sentence to the centre
    "rank": -1.08,  # the logarithm of the concept's place among those of the phrase
    "one word": -0.49,
    "overshadowed": -4.2,  # by how much a longer phrase around it matches something better
    "coverage": 1.57,  # how much of a name the sentence has, in any order
    "breadth": 0.61,  # ESCO's transversal skills are asked for most, and those of one occupation least
}
# From the weighted sum to the log odds that a label is right.
CALIBRATION = {"slope": 1.07, "aside lead": -4.52, "bias": -8.07}
LIKELY = 0.2
_POSSIBLE = 0.03  # a sentence with nothing better names nothing
_LIKE_AN_ASIDE = 0.25  # nor does one that is so like an aside, unless it has a likely concept
_BREADTH = {"transversal": 1.0, "occupation-specific": -1.0}
_CANDIDATES = 20  # for each phrase
_LABEL_FIRST = 0.3  # puts the concept that has a phrase as its label before those that have it as a synonym
_FITTED_CONCEPTS = 14_000
_SMALLNESS = 0.6
_PHRASES_AT_ONCE = 512


class Keywords:
    def __init__(self, concepts: Sequence[Concept]) -> None:
        self._concepts = concepts
        self._languages = sorted({concept.language for concept in concepts})
        self.function_words = FUNCTION_WORDS.union(*(_commonest(concepts, each) for each in self._languages))
        self._stems: dict[str, dict[str, str]] = {language: {} for language in self._languages}
        self._names = [
            [self._stemmed(QUALIFIER.sub("", name), concept.language, remember=True) for name in concept.names]
            for concept in concepts
        ]
        self._bearers: dict[tuple[str, Stems], list[int]] = {}
        for number, names in enumerate(self._names):
            for name in filter(None, set(names)):
                self._bearers.setdefault((concepts[number].language, name), []).append(number)
        counts = Counter(each for names in self._names for each in frozenset().union(*names))
        self._rarity = {each: math.log(1 + len(concepts) / count) for each, count in counts.items()}

    def named(self, phrase: str) -> dict[int, bool]:
        """The concepts that have the phrase as a name, and whether it is their label."""
        keys = [(language, self._stemmed(phrase, language)) for language in self._languages]
        return {number: self._names[number][0] == key[1] for key in keys for number in self._bearers.get(key, ())}

    def coverage(self, sentence: str, numbers: Sequence[int]) -> list[float]:
        """For each concept, the most that the sentence has of any of its names. Rare words count for more."""
        stems = {language: self._stemmed(sentence, language) for language in self._languages}

        def share(name: Stems, present: Stems) -> float:
            return self._weight(common) / self._weight(name) if (common := name & present) else 0.0

        return [max(share(name, stems[self._concepts[n].language]) for name in self._names[n]) for n in numbers]

    def _weight(self, stems: Stems) -> float:
        return math.fsum(self._rarity[each] for each in stems)

    def _stemmed(self, text: str, language: str, remember: bool = False) -> Stems:
        """Only the taxonomy's own words are remembered, never a user's."""
        known, stems = self._stems[language], set()
        for word in WORD.findall(text):
            if (found := known.get(word)) is None:
                found = stem(word.lower(), language) if is_telling(word, self.function_words) else ""
                if remember:
                    known[word] = found
            stems.add(found)
        return frozenset(stems - {""})


def _commonest(concepts: Sequence[Concept], language: str) -> set[str]:
    """The function words of a language that we have no list for."""
    descriptions = [concept.description for concept in concepts if concept.language == language][:2000]
    if language == "en" or len(descriptions) < _LEAST_DESCRIPTIONS:
        return set()
    counts = Counter(word for description in descriptions for word in set(WORD.findall(description.lower())))
    return {word for word, count in counts.items() if count > _FUNCTION_SHARE * len(descriptions) and len(word) <= 5}


@dataclass(frozen=True)
class Signs:
    """What speaks for each pair of a phrase and a concept in one sentence."""

    phrases: list[Phrase]
    concepts: np.ndarray  # their numbers
    values: np.ndarray  # [phrase, concept, sign], in the order of WEIGHTS
    aside: float  # how like the sentence is to something that adverts say besides skills
    aside_lead: float  # by how much more than to any concept


@dataclass(frozen=True)
class Match:
    concept: Concept
    phrase: Phrase
    score: float  # from 0 to 1


class Matcher:
    def __init__(
        self,
        index: Index,
        embed: Callable[[Sequence[str]], np.ndarray],
        nearest: Callable[[np.ndarray, int], np.ndarray],
    ) -> None:
        self.index, self._embed, self._nearest = index, embed, nearest

    def matches(self, sentences: Sequence[str], at_least: int = 0, always: bool = False) -> Iterator[list[Match]]:
        """For each sentence, its concepts, best first, each with the phrase that speaks for it most.

        One that names nothing has none, unless `always`.
        """
        # The fewer concepts there are, the farther the right one tends to be, and the less chance can explain.
        bias = CALIBRATION["bias"] + _SMALLNESS * math.log(_FITTED_CONCEPTS / len(self.index.concepts))
        for signs in self.signs(sentences, at_least):
            sums = signs.values @ np.array(list(WEIGHTS.values()))
            odds = CALIBRATION["slope"] * sums.max(axis=0) + CALIBRATION["aside lead"] * signs.aside_lead + bias
            scores, best = 1 / (1 + np.exp(-odds)), sums.argmax(axis=0)
            names_something = scores.max() >= (LIKELY if signs.aside > _LIKE_AN_ASIDE else _POSSIBLE)
            yield [
                Match(self.index.concepts[signs.concepts[at]], signs.phrases[best[at]], float(scores[at]))
                for at in np.argsort(-odds, kind="stable")
                if names_something or always
            ]

    def signs(self, sentences: Sequence[str], at_least: int = 0) -> Iterator[Signs]:
        batch: list[list[Phrase]] = []
        for number, sentence in enumerate(sentences, 1):
            batch.append(phrases_of(sentence, self._keywords.function_words))
            if number == len(sentences) or sum(map(len, batch)) >= _PHRASES_AT_ONCE:
                yield from self._signs_of_batch(batch, at_least)
                batch = []

    def nearest_concepts(self, vector: np.ndarray, count: int) -> list[Concept]:
        """Each once, in its nearest language."""
        languages = len(self.index.info.languages.split(","))
        numbers = np.sort(self._nearest(vector[None], min(count * languages, len(self.index.concepts)))[0])
        found: dict[str, Concept] = {}
        for number in numbers[np.argsort(-self.index.centres[numbers] @ vector, kind="stable")]:
            found.setdefault(self.index.concepts[number].uri, self.index.concepts[number])
        return list(found.values())[:count]

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self.index.concepts)

    @cached_property
    def _asides(self) -> np.ndarray:
        return self._embed(ASIDES)

    @cached_property
    def _unrelated(self) -> float:
        """The cosine of texts that have little in common: about 0.15 with one embedder, and 0.9 with another."""
        return float(np.median(self._asides @ self._asides.T))

    def _likeness(self, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """On one scale for all embedders: 0 is unrelated, and 1 the same."""
        return np.asarray((vectors @ others.T - self._unrelated) / (1 - self._unrelated))

    def _signs_of_batch(self, batch: list[list[Phrase]], at_least: int) -> Iterator[Signs]:
        rows: dict[str, int] = {}
        places = [[rows.setdefault(clean(each.text), len(rows)) for each in phrases] for phrases in batch]
        vectors, size = self._embed(list(rows)), len(self.index.concepts)
        nearest = self._nearest(vectors, min(_CANDIDATES, size))
        for phrases, own in zip(batch, places, strict=True):
            candidates = set(nearest[own].ravel().tolist())
            if len(candidates) < min(wanted := at_least * len(self.index.info.languages.split(",")), size):
                candidates.update(self._nearest(vectors[own[:1]], min(wanted, size))[0].tolist())
            yield self._signs_of(phrases, vectors[own], candidates)

    def _signs_of(self, phrases: list[Phrase], vectors: np.ndarray, candidates: set[int]) -> Signs:
        named = [self._keywords.named(phrase.text) for phrase in phrases]
        numbers = sorted(candidates.union(*named))
        is_label = np.zeros((len(phrases), len(numbers)))
        for row, found in enumerate(named):
            is_label[row, np.searchsorted(numbers, list(found))] = list(found.values())

        to_centres = self._likeness(vectors, self.index.centres[numbers])
        closeness = (to_centres + self._to_nearest_names(vectors, numbers)) / 2
        places = np.argsort(-closeness - _LABEL_FIRST * is_label, axis=1, kind="stable").argsort(axis=1)
        signs = {
            "closeness": closeness,
            "context": to_centres[0],
            "rank": np.log1p(places),
            "one word": np.array([[phrase.is_one_word] for phrase in phrases]),
            "overshadowed": _overshadowed(phrases, closeness.max(axis=1))[:, None],
            "coverage": np.array(self._keywords.coverage(phrases[0].text, numbers)),
            "breadth": np.array([_BREADTH.get(self.index.concepts[number].reuse, 0.0) for number in numbers]),
        }
        values = np.stack(np.broadcast_arrays(*(signs[name] for name in WEIGHTS)), axis=-1)
        # A user's own taxonomy may well be about pay or holidays.
        aside = float(self._likeness(vectors[0], self._asides).max()) if self.index.info.is_esco else -1.0
        return Signs(phrases, np.array(numbers), values, aside, max(0.0, aside - float(to_centres[0].max())))

    def _to_nearest_names(self, vectors: np.ndarray, numbers: list[int]) -> np.ndarray:
        starts = self.index.starts
        names = [self.index.vectors[starts[number] : starts[number + 1] - 1] for number in numbers]
        likeness = self._likeness(vectors, np.concatenate(names, dtype=np.float32))
        return np.maximum.reduceat(likeness, np.cumsum([0, *map(len, names[:-1])]), axis=1)


def _overshadowed(phrases: Sequence[Phrase], best: np.ndarray) -> np.ndarray:
    """As "vision" is by "computer vision"."""
    starts, ends = np.array([(phrase.start, phrase.end) for phrase in phrases]).T
    is_within = (starts[:, None] >= starts) & (ends[:, None] <= ends)
    return np.asarray(np.where(is_within, best, -np.inf).max(axis=1) - best)
