"""From a question to a cited answer."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from h2o_pipeline.answer.budget import Prompt, fit
from h2o_pipeline.answer.citing import cite
from h2o_pipeline.answer.model import Answer, Draft, Event, Evidence, Question, Timings
from h2o_pipeline.answer.tasks import TASKS
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.text_model import Message, TextModel
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.settings import AnswerSettings

_TASK = TASKS["answer"]


def ask(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Answer:
    *_, answer = stream_answer(question, collection, model, settings)
    assert isinstance(answer, Answer)
    return answer


def stream_answer(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Generator[Event, None, None]:
    """Yields the `Evidence`, each `Draft` piece, and the `Answer`. Closing it stops the model."""
    question, settings, clock = _checked(question), settings or AnswerSettings(), _Clock()
    found = collection.search(question.text, settings.passages, question.documents)
    clock.searched()
    if not found:
        yield Evidence(())
        yield Answer(question.text, _TASK["not_found"], False, (), (), clock.timings())
        return
    prompt = fit(partial(_with_evidence, question.text), found, question.history, model, settings.max_new_tokens)
    yield Evidence(prompt.passages)
    text, notes = yield from _write(prompt, model, settings, clock)
    sentences = cite(text, prompt.passages, question.text)
    supported = any(sentence.supported for sentence in sentences)
    if not supported:
        notes += ("No passage backs this answer. The documents may not say.",)
    yield Answer(question.text, text, supported, prompt.passages, sentences, clock.timings(), notes=notes)


def stream_chat(
    question: Question | str, model: TextModel, settings: AnswerSettings | None = None
) -> Generator[Event, None, None]:
    """A plain chat: the same events, with no evidence and nothing to cite."""
    question, settings, clock = _checked(question), settings or AnswerSettings(), _Clock()
    asked: Message = {"role": "user", "content": question.text}
    prompt = fit(lambda _, history: [*history, asked], (), question.history, model, settings.max_new_tokens)
    text, notes = yield from _write(prompt, model, settings, clock)
    yield Answer(question.text, text, False, (), (), clock.timings(), notes=notes)


class _Clock:
    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._search = 0.0
        self._first_token: float | None = None

    def searched(self) -> None:
        self._search = self._now()

    def wrote(self) -> None:
        self._first_token = self._first_token or self._now()

    def timings(self) -> Timings:
        return Timings(self._search, self._first_token, self._now())

    def _now(self) -> float:
        return round(time.perf_counter() - self._start, 3)


def _checked(question: Question | str) -> Question:
    question = Question(question) if isinstance(question, str) else question
    if not question.text.strip():
        raise SettingError("The question is empty. Type one.")
    return question


def _with_evidence(question: str, passages: Sequence[Passage], history: Sequence[Message]) -> list[Message]:
    # The best passage goes last, nearest the question, where small models attend most.
    excerpts = "".join(_TASK["excerpt"].format(source=each.source, text=each.text) for each in reversed(passages))
    asked = _TASK["user"].format(excerpts=excerpts, question=question)
    return [{"role": "system", "content": _TASK["system"]}, *history, {"role": "user", "content": asked}]


def _write(
    prompt: Prompt, model: TextModel, settings: AnswerSettings, clock: _Clock
) -> Generator[Draft, None, tuple[str, tuple[str, ...]]]:
    """Returns the whole text, and the notes that go with it."""
    pieces, notes = [], prompt.notes
    with closing(model.stream(prompt.messages, max_new_tokens=settings.max_new_tokens)) as reply:
        for piece in reply:
            clock.wrote()
            pieces.append(piece)
            yield Draft(piece)
    if reply.report and reply.report.finish_reason == "length":
        notes += ("The answer was cut off at its length limit.",)
    if reply.report and reply.report.slid_tokens:
        notes += ("The answer outgrew the model's window, so its end was written without the start of the prompt.",)
    return "".join(pieces).strip(), notes
