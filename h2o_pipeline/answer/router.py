"""Sends a question to the first way of answering that takes it."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from h2o_pipeline.answer import summaries
from h2o_pipeline.answer.catalogue import answer_from_catalogue
from h2o_pipeline.answer.decisions import Intent, Strength, intent_of, strength_of
from h2o_pipeline.answer.drafting import check_room, fit, write
from h2o_pipeline.answer.encoders import judge_for, reader_for
from h2o_pipeline.answer.finishing import finished
from h2o_pipeline.answer.rag import evidence
from h2o_pipeline.answer.rag.answering import Events, look_up
from h2o_pipeline.answer.rag.follow_ups import Asked, resolve
from h2o_pipeline.answer.request import Clock, Request, check_lengths, checked
from h2o_pipeline.answer.tables import compute, tables_in_play
from h2o_pipeline.answer.types import Answer, Event, Evidence, Question
from h2o_pipeline.generation.text_model import Message, TextModel
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.settings import AnswerSettings


def ask(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Answer:
    *_, answer = stream_answer(question, collection, model, settings)
    assert isinstance(answer, Answer)
    return answer


def stream_answer(
    question: Question | str, collection: Collection, model: TextModel, settings: AnswerSettings | None = None
) -> Generator[Event, None, None]:
    """Yields the `Evidence`, any `Step`s and `Draft` pieces, and last the `Answer`, which may replace the draft.

    Closing it stops the model.
    """
    request = Request(checked(question), collection, model, settings or AnswerSettings())
    yield from finished(_routed(request), request)


def _routed(request: Request) -> Generator[Event, None, None]:
    if answer := answer_from_catalogue(request):
        yield from _at_once(answer)
    # A small model cannot tell kinds of request apart, so their usual wordings do.
    elif (is_small := strength_of(request.model) is Strength.SMALL) and (events := summaries.route(request)):
        yield from events
    else:
        yield from _searching_first(request, is_small)


def _searching_first(request: Request, is_small: bool) -> Generator[Event, None, None]:
    """Search needs no model, so its hits are shown while the model decides what is wanted."""
    hits = evidence.search(request.question.text, request)
    request.clock.searched()
    yield Evidence(tuple(hits[: request.settings.passages]))
    if hits:
        check_room(request.question.text, request.model, request.settings.max_new_tokens)
    asked = resolve(request) if hits else Asked(request.question.text)
    intent = intent_of(asked.text, request.model) if hits and not is_small else "look_up"
    if events := summaries.as_intended(request, intent):
        yield from events
    else:
        yield from _from_tables_or_text(request, asked, hits, intent)


def _from_tables_or_text(request: Request, asked: Asked, hits: Sequence[Passage], intent: Intent) -> Events:
    """Whichever search puts first gets the question first, and the other gets it if that one cannot say.

    The model would see only a few of a spreadsheet's rows, so it never answers from them by reading.
    """
    is_counted = intent in ("compute", "extract")
    near = hits if is_counted else hits[: 2 * request.settings.passages]
    in_reports = is_counted or strength_of(request.model) is Strength.SMALL
    has_rows = intent != "draft" and any(each.place.rows for each in near)
    if not has_rows or not (scope := tables_in_play(asked.query, hits, request, in_reports)):
        yield from look_up(request, asked, hits, intent)
        return
    text = [each for each in hits if not scope.is_data(each)]
    is_first = is_counted or scope.holds(hits[0]) or scope.is_data(hits[0])
    computed = compute(scope, request, asked.notes) if is_first else None
    if text and not (computed and computed.found):
        with closing(look_up(replace(request, is_data=scope.is_data), asked, text, intent)) as events:
            for event in events:
                if not isinstance(event, Answer) or event.found:
                    yield event
        if isinstance(event, Answer) and event.found:
            return
        if not computed and not scope.is_mentioned:
            yield event
            return
    computed = computed or compute(scope, request, asked.notes)
    yield computed if computed.found or not text or scope.is_data(hits[0]) else event


def stream_chat(
    question: Question | str, model: TextModel, settings: AnswerSettings | None = None
) -> Generator[Event, None, None]:
    """A plain chat: the same events, with no evidence and nothing to cite."""
    question, settings, clock = checked(question), settings or AnswerSettings(), Clock()
    check_lengths(question, model, settings)
    asked: Message = {"role": "user", "content": question.text}
    system: list[Message] = [{"role": "system", "content": settings.system_prompt}] if settings.system_prompt else []
    prompt = fit(lambda _, history: [*system, *history, asked], (), question.history, model, settings.max_new_tokens)
    text, notes = yield from write(prompt.messages, model, settings, clock)
    notes = prompt.notes + notes
    yield Answer(question.text, text, False, (), (), clock.timings(), notes=notes, kind="chat")


def warm_up(collection: Collection, settings: AnswerSettings | None = None) -> None:
    """Loads the models that search and check, so that the first question does not wait for them."""
    settings = settings or AnswerSettings()
    collection.embedder.load()
    collection.relevance("What is this?", ["This is a test."])
    reader_for(settings, collection.encoders)
    judge_for(settings, collection.encoders)


def _at_once(answer: Answer) -> list[Event]:
    return [Evidence(answer.passages), answer]
