"""A question and what became of it: the page's turn in a chat, while it is written and once it is saved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from textwrap import dedent
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from h2o_pipeline.accounts import Cited, Turn
from h2o_pipeline.answer import Answer, Citation, Sentence
from h2o_pipeline.answer.rag.claims import CODE_BLOCK, MARKER
from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.library import Passage

Mode = Literal["ask", "summarise", "extract", "chat"]
SUMMARISE = "Summarise the ticked documents"  # stands in the chat for a summary that has no topic


@dataclass(frozen=True)
class TextLine:
    pieces: tuple[str | Sentence, ...]  # the sentences, and the text between them
    is_item: bool  # of a list
    number: str = ""  # of an item in a numbered list
    code: str | None = None  # for a block of code, whose piece is its sentence once it is checked


def _lines(pieces: Iterable[str | Sentence], has_code: bool) -> Iterator[TextLine]:
    line: list[str | Sentence] = [""]
    for piece in pieces:
        for part in _split_at_code(piece) if has_code and isinstance(piece, str) else [piece]:
            text = part if isinstance(part, str) else part.text
            if has_code and (block := CODE_BLOCK.fullmatch(text)):
                yield from _line(line)
                yield TextLine((part,), False, code=dedent(block["code"]))
                line = [""]
            elif isinstance(part, str):
                first, *others = part.split("\n")
                line = [line[0] + first] if len(line) == 1 and isinstance(line[0], str) else [*line, first]
                for other in others:
                    yield from _line(line)
                    line = [other]
            else:
                line.append(part)
    yield from _line(line)


def _split_at_code(text: str) -> list[str]:
    cuts = [0, *(edge for block in CODE_BLOCK.finditer(text) for edge in block.span()), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _line(pieces: Sequence[str | Sentence]) -> Iterator[TextLine]:
    """Nothing for a line with nothing on it."""
    start, others = str(pieces[0]), pieces[1:]
    if marker := MARKER.match(start):
        yield TextLine((start[marker.end() :], *others), True, marker[0].strip(" \t-*•"))
    elif others or start.strip():
        yield TextLine((start, *others), False)


@dataclass(frozen=True)
class Exchange:
    question: str
    mode: Mode = "ask"
    collection: int = 0  # its id, which outlasts a change of name
    evidence: tuple[Passage, ...] = ()  # until there is an answer, which has its own
    draft: str = ""  # likewise
    answer: Answer | None = None
    problem: str | None = None
    stopped: bool = False
    erased: bool = False  # with a document that it quoted
    wanted: Mode | None = None  # if it became a plain chat because nothing was ticked
    # These two are not saved with the reply, as they change after it.
    cited: Mapping[str, Cited] = field(default_factory=dict)
    version: tuple[int, int] = (1, 1)

    @property
    def request(self) -> str:
        return "" if (self.mode, self.question) == ("summarise", SUMMARISE) else self.question

    @property
    def passages(self) -> tuple[Passage, ...]:
        return self.answer.passages if self.answer else self.evidence

    @property
    def citations(self) -> list[Citation]:
        """In the order of their numbers."""
        sentences = self.answer.sentences if self.answer else ()
        return list(dict.fromkeys(citation for sentence in sentences for citation in sentence.citations))

    @property
    def lines(self) -> list[TextLine]:
        """The answer, or else the draft. Lines with nothing on them are left out."""
        pieces: list[str | Sentence] = []
        rest = self.text
        for sentence in self.answer.sentences if self.answer else ():
            if sentence.text and sentence.text in rest:
                between, _, rest = rest.partition(sentence.text)
                pieces += [between, sentence]
        return list(_lines([*pieces, rest], has_code=not self.answer or self.answer.kind == "written"))

    @property
    def places(self) -> dict[tuple[str, int | None], int]:
        """The number of the first passage from each document and page."""
        places: dict[tuple[str, int | None], int] = {}
        for number, passage in enumerate(self.passages):
            places.setdefault((passage.document, passage.page), number)
        return places

    def citing(self, document: str, quote: str) -> list[Citation]:
        return [each for each in self.citations if (each.document, each.quote) == (document, quote)]

    @property
    def text(self) -> str:
        return self.answer.answer if self.answer else self.draft

    def name_now(self, name: str) -> str:
        return self.cited[name].name if name in self.cited else name

    @property
    def changed(self) -> list[str]:
        """The documents that it quotes, and that were edited or replaced after it."""
        return sorted({each.name for each in self.cited.values() if each.quoted and each.changed})

    def as_turn(self) -> Turn:
        return Turn(self.question, _CODEC.dump_python(self, mode="json", exclude={"question", "cited", "version"}))


_CODEC = TypeAdapter(Exchange)


def from_turn(turn: Turn) -> Exchange:
    if turn.reply is None:
        return Exchange(turn.question, erased=True, version=turn.version)
    try:
        exchange = _CODEC.validate_python(turn.reply | {"question": turn.question})
    except ValidationError:
        exchange = Exchange(turn.question, problem="This answer was saved by another release, and cannot be shown.")
    return replace(exchange, cited=turn.cited, version=turn.version)


def history(exchanges: Iterable[Exchange]) -> tuple[Message, ...]:
    """What the model is told of the chat so far."""
    answered = [(exchange.question, exchange.answer.answer) for exchange in exchanges if exchange.answer]
    return tuple(
        {"role": role, "content": text}
        for texts in answered
        for role, text in zip(("user", "assistant"), texts, strict=True)
    )
