"""What labelling passes on: files become concepts, concepts an index, and a text gets labels."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from h2o_pipeline.errors import H2OError

ESCO_INDEXES = ("skills", "occupations", "skillGroups", "ISCOGroups")
ESCO_DOWNLOAD = "https://esco.ec.europa.eu/en/use-esco/download"
ESCO_CREDIT = "This service uses the ESCO classification of the European Commission."
HALF = np.dtype("<f2")
"""Every store keeps vectors as these, so all give the same labels."""


class TaxonomyError(H2OError):
    """A taxonomy cannot be read, kept or used. What was loaded before stays in use."""


class NotLoadedError(TaxonomyError):
    """No taxonomy has been loaded."""


class RedisDownError(TaxonomyError):
    """Redis does not answer, or refuses."""


@dataclass(frozen=True)
class Concept:
    """In one language. Its other languages are other concepts with the same `uri`."""

    uri: str
    label: str
    synonyms: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # synonyms that are matched, and never shown
    description: str = ""
    kind: str = ""
    code: str = ""  # for a skill, its type
    reuse: str = ""  # how widely a skill applies, from transversal to occupation-specific
    language: str = "en"

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys((self.label, *self.synonyms, *self.hidden)))

    @property
    def texts(self) -> list[str]:
        """What gets a vector. The first is the label, and the last describes it."""
        return [*self.names, self.description or self.label]

    def dumps(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False)

    @classmethod
    def loads(cls, text: str | bytes) -> Self:
        fields = json.loads(text)
        return cls(**fields | {key: tuple(fields[key]) for key in ("synonyms", "hidden")})


@dataclass(frozen=True)
class IndexInfo:
    name: str
    concepts: int
    languages: str  # such as "en, fr"
    embedder: str
    fingerprint: str  # of the embedder
    width: int
    version: str  # equal for indexes that give the same labels
    is_esco: bool

    def to_json(self) -> dict[str, Any]:
        return {"index": self.name, "concepts": self.concepts, "languages": self.languages, "embedder": self.embedder}

    def dumps(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def loads(cls, text: str | bytes) -> Self:
        return cls(**json.loads(text))


@dataclass(frozen=True, eq=False)
class Index:
    """`vectors` has a row for each text of each concept, in order."""

    info: IndexInfo
    concepts: Sequence[Concept]
    vectors: np.ndarray

    @classmethod
    def of(cls, name: str, concepts: Sequence[Concept], vectors: np.ndarray, embedder: str, fingerprint: str) -> Self:
        version = hashlib.sha256("\n".join([fingerprint, *map(Concept.dumps, concepts)]).encode()).hexdigest()[:32]
        languages = ", ".join(sorted({concept.language for concept in concepts}))
        is_esco = concepts[0].uri.startswith("http://data.europa.eu/esco/")
        info = IndexInfo(name, len(concepts), languages, embedder, fingerprint, vectors.shape[1], version, is_esco)
        return cls(info, concepts, vectors)

    @classmethod
    def of_rows(cls, info: IndexInfo, rows: Sequence[tuple[str | bytes, bytes]]) -> Self:
        """The reverse of `rows`."""
        vectors = np.frombuffer(b"".join(packed for _, packed in rows), HALF).reshape(-1, info.width)
        return cls(info, [Concept.loads(concept) for concept, _ in rows], vectors)

    def rows(self) -> list[tuple[str, bytes]]:
        """Each concept as JSON, with the bytes of its vectors."""
        packed = np.split(self.vectors, self.starts[1:-1])
        return [(concept.dumps(), own.tobytes()) for concept, own in zip(self.concepts, packed, strict=True)]

    @cached_property
    def starts(self) -> np.ndarray:
        """Concept `n` has the rows from `starts[n]` up to `starts[n + 1]`."""
        return np.cumsum([0, *(len(concept.texts) for concept in self.concepts)])

    @cached_property
    def centres(self) -> np.ndarray:
        """One vector for each concept: its label, its names together and its description count alike."""
        centres = np.empty((len(self.concepts), self.info.width), np.float32)
        for number, own in enumerate(np.split(self.vectors, self.starts[1:-1])):
            rows = own.astype(np.float32)
            centres[number] = rows[0] + rows[:-1].sum(axis=0) / (len(rows) - 1) + rows[-1]
        return unit(centres)


@dataclass(frozen=True)
class Evidence:
    """`words` is `text[start:end]` of the text that was labelled."""

    words: str
    sentence: str
    start: int
    end: int
    sentence_start: int

    def in_its_sentence(self) -> tuple[str, str, str]:
        """What comes before the words, the words, and what comes after them."""
        before, after = self.start - self.sentence_start, self.end - self.sentence_start
        return self.sentence[:before], self.words, self.sentence[after:]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words, "sentence": self.sentence, "start": self.start, "end": self.end}


@dataclass(frozen=True)
class Label:
    concept: Concept
    score: float  # from 0 to 1
    evidence: tuple[Evidence, ...]
    alike: frozenset[str]  # its URI, and those that the same words name nearly as well

    def to_json(self) -> dict[str, Any]:
        found = {"preferredLabel": self.concept.label, "conceptUri": self.concept.uri, "score": round(self.score, 3)}
        return found | {"evidence": [each.to_json() for each in self.evidence]}


class TextEmbedder(Protocol):
    name: str
    fingerprint: str

    def passage_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Rows of length 1."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
