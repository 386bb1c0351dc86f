"""A question, and what comes back: first the evidence, then the draft in pieces, then the checked answer."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.library import Passage


@dataclass(frozen=True)
class Question:
    text: str
    history: Sequence[Message] = ()
    documents: Sequence[str] | None = None  # None is all of them


@dataclass(frozen=True)
class Evidence:
    """The passages that the model reads, best first."""

    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Draft:
    """The next piece of the answer, not yet checked."""

    text: str


@dataclass(frozen=True)
class Citation:
    document: str
    page: int | None
    quote: str  # an exact part of that document and page

    @property
    def source(self) -> str:
        return f"{self.document}, page {self.page}" if self.page else self.document


@dataclass(frozen=True)
class Sentence:
    text: str
    supported: bool
    citations: tuple[Citation, ...] = ()


@dataclass(frozen=True)
class Coverage:
    read: int
    total: int


@dataclass(frozen=True)
class Timings:
    """Seconds since the question was asked."""

    search: float
    first_token: float | None
    total: float


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    found: bool
    passages: tuple[Passage, ...]
    sentences: tuple[Sentence, ...]
    timings: Timings
    coverage: Coverage | None = None
    notes: tuple[str, ...] = ()  # what was left out or cut short

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"passages": [passage.to_json() for passage in self.passages]}


Event = Evidence | Draft | Answer
