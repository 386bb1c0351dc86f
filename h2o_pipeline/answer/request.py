"""A question together with all that is needed to answer it. Every way of answering takes one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from h2o_pipeline.answer.types import Question, Timings
from h2o_pipeline.errors import ContextLengthError, SettingError
from h2o_pipeline.generation.text_model import TextModel
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.settings import AnswerSettings

_SHORT = 400  # characters; these fit any model, which then need not be loaded to say so
_CHARACTERS_A_TOKEN = 32  # prose has about 4, and no language comes near this
_RULING = " \t\n-=_*#./~+"  # vocabularies hold runs of these that are four times as long


class Clock:
    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._search = 0.0
        self._first_token: float | None = None

    def searched(self) -> None:
        self._search = self._search or self._now()

    def wrote(self) -> None:
        self._first_token = self._first_token or self._now()

    def timings(self) -> Timings:
        return Timings(self._search, self._first_token, self._now())

    def _now(self) -> float:
        return round(time.perf_counter() - self._start, 3)


@dataclass(frozen=True)
class Request:
    question: Question
    collection: Collection
    model: TextModel
    settings: AnswerSettings = field(default_factory=AnswerSettings)
    clock: Clock = field(default_factory=Clock)
    is_data: Callable[[Passage], bool] = lambda _: False  # such passages are computed over, and never read

    def __post_init__(self) -> None:
        check_lengths(self.question, self.model, self.settings)


def checked(question: Question | str) -> Question:
    question = Question(question) if isinstance(question, str) else question
    if not question.text.strip():
        raise SettingError("The question is empty. Type one.")
    return question


def check_lengths(question: Question, model: TextModel, settings: AnswerSettings) -> None:
    """Before any search, whose time grows with the question. Only what is short enough is tokenised."""
    earlier = (("An earlier message", str(each["content"])) for each in question.history)
    for what, text in (("The question", question.text), ("The system prompt", settings.system_prompt), *earlier):
        if len(text) > _SHORT:
            check_length(what, text, model.context_length)
    if len(question.text) > _SHORT and (tokens := model.count_tokens(question.text)) > model.context_length:
        raise ContextLengthError(
            f"The question has {tokens:,} tokens, and the model's context holds {model.context_length}. "
            "Ask a shorter question, or add the text as a document."
        )


def check_length(what: str, text: str, tokens: int | None) -> None:
    """With None, the model has not yet said how many tokens it takes."""
    if tokens and cannot_fit(text, tokens):
        raise ContextLengthError(
            f"{what} has {len(text):,} characters, and the model takes {tokens:,} tokens, which is about "
            f"{4 * tokens:,} characters. Shorten it, or add the text as a document."
        )


def cannot_fit(text: str, tokens: int) -> bool:
    """Told without a tokeniser, which takes seconds and hundreds of megabytes for a few megabytes of text."""
    most = tokens * _CHARACTERS_A_TOKEN
    return len(text) > most and len(text) - sum(map(text.count, _RULING)) * 3 // 4 > most
