"""A question together with all that is needed to answer it. Every way of answering takes one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from h2o_pipeline.answer.types import Question, Timings
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.text_model import TextModel
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.settings import AnswerSettings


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


def checked(question: Question | str) -> Question:
    question = Question(question) if isinstance(question, str) else question
    if not question.text.strip():
        raise SettingError("The question is empty. Type one.")
    return question
