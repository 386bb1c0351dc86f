"""A question and what became of it: the page's turn in a chat, while it is written and once it is saved."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from h2o_pipeline.accounts import Cited, Turn
from h2o_pipeline.answer import Answer, Citation
from h2o_pipeline.answer.export import Unanswered
from h2o_pipeline.answer.layout import Block, layout
from h2o_pipeline.answer.rag.claims import plain
from h2o_pipeline.errors import without_hints
from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.library import Passage
from h2o_pipeline.phrases import listed

Mode = Literal["ask", "summarise", "extract", "chat"]
SUMMARISE = "Summarise the ticked documents"  # stands in the chat for a summary that has no topic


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
    about: str = ""  # the key of the one document that a suggested question is asked of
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
    def blocks(self) -> list[Block]:
        """The answer, or else the draft."""
        if not self.answer:
            return layout(plain(self.draft)) if self.mode == "ask" else layout(self.draft, has_code=False)
        return layout(self.text, self.answer.sentences, has_code=self.answer.kind == "written")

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
    def about_name(self) -> str:
        return next((each.name for each in self.cited.values() if each.key == self.about), "one document")

    @property
    def changed(self) -> list[str]:
        """The documents that it quotes, and that were edited or replaced after it."""
        return sorted({each.name for each in self.cited.values() if each.quoted and each.changed})

    @property
    def change_note(self) -> str:
        names, verb = listed(self.changed or [""]), "have" if self.changed[1:] else "has"
        return f"{names} {verb} changed since this answer. Ask again for what holds now." if self.changed else ""

    @property
    def stop_note(self) -> str:
        """A draft that a failure cut short is as unchecked as one that was stopped."""
        is_unchecked = self.draft and self.mode != "chat" and (self.stopped or self.problem)
        said = ["Stopped."] * self.stopped + ["This much was not checked against the documents."] * bool(is_unchecked)
        return " ".join(said)

    @property
    def erasure_note(self) -> str:
        return "This answer was erased with its document." if self.erased else ""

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


def exported(exchange: Exchange) -> Answer | Unanswered:
    """With all that the page says about it."""
    said = (exchange.change_note, exchange.stop_note, exchange.erasure_note, exchange.problem)
    notes = tuple(without_hints(each) for each in (*(exchange.answer.notes if exchange.answer else ()), *said) if each)
    if exchange.answer:
        return replace(exchange.answer, question=exchange.question, notes=notes)
    return Unanswered(exchange.question, exchange.draft, exchange.mode == "chat", notes)


def history(exchanges: Iterable[Exchange]) -> tuple[Message, ...]:
    """What the model is told of the chat so far. An erased answer's question stays, for "it" to refer to."""
    replies = ((each.question, each.answer.answer if each.answer else each.erasure_note) for each in exchanges)
    answered = [(question, reply) for question, reply in replies if reply]
    return tuple(
        {"role": role, "content": text}
        for texts in answered
        for role, text in zip(("user", "assistant"), texts, strict=True)
    )
