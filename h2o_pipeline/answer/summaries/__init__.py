"""Summaries and extractions, which read whole documents and not just the few passages that search finds."""

from collections.abc import Generator

from h2o_pipeline.answer.finishing import finished
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.summaries.requests import as_intended, extraction_ordered, route, summary_ordered
from h2o_pipeline.answer.types import Answer, Event, Question
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.text_model import TextModel
from h2o_pipeline.library import Collection
from h2o_pipeline.settings import AnswerSettings

__all__ = ["as_intended", "extract", "route", "stream_extract", "stream_summary", "summarize"]


def stream_summary(
    question: Question | str,
    collection: Collection,
    model: TextModel,
    settings: AnswerSettings | None = None,
    *,
    sentences: int = 0,
) -> Generator[Event, None, None]:
    """The question is a focus, a document or empty. Yields `Step`s, `Draft`s, the `Evidence` and the `Answer`."""
    if sentences < 0:
        raise SettingError(f"A summary cannot have {sentences} sentences. Give 1 or more, or 0 to suit the text.")
    request = _request(question, collection, model, settings)
    yield from finished(summary_ordered(request, sentences), request)


def stream_extract(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Generator[Event, None, None]:
    """The question says what to extract. Every item is an exact part of its document."""
    request = _request(question, collection, model, settings)
    if not any(map(str.isalnum, request.question.text)):
        raise SettingError('There is nothing to extract. Say what to look for, such as "deadlines".')
    yield from finished(extraction_ordered(request), request)


def summarize(
    question: Question | str,
    collection: Collection,
    model: TextModel,
    settings: AnswerSettings | None = None,
    *,
    sentences: int = 0,
) -> Answer:
    return _last(stream_summary(question, collection, model, settings, sentences=sentences))


def extract(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Answer:
    return _last(stream_extract(question, collection, model, settings))


def _request(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None
) -> Request:
    question = Question(question) if isinstance(question, str) else question
    return Request(question, collection, model, settings or AnswerSettings())


def _last(events: Generator[Event, None, None]) -> Answer:
    *_, answer = events
    assert isinstance(answer, Answer)
    return answer
