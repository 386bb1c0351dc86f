"""Search, ask, summarise and extract."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import ConfigDict, Field
from starlette.responses import Response

from h2o_pipeline import answer
from h2o_pipeline.accounts import UserSession
from h2o_pipeline.answer import Answer, Event, Evidence, Question
from h2o_pipeline.errors import OptionError
from h2o_pipeline.library import Collection
from h2o_pipeline.server.api import schemas
from h2o_pipeline.server.api.dependencies import Caller, require_own_prompts
from h2o_pipeline.server.api.responses import ApiRunner, Streamed, Unstreamed, event
from h2o_pipeline.server.api.schemas import Body

Way = Callable[..., Generator[Event, None, None]]

_SETTINGS = {"passages", "max_new_tokens", "system_prompt", "temperature", "top_p"}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {
        "model": schemas.Answer,
        "description": "The answer. With `stream`, the events `evidence`, `step` and `draft`, and last `answer`.",
        "content": {"text/event-stream": {}},
    }
}

router = APIRouter(prefix="/v1/collections/{collection}", tags=["Questions"])


class Search(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "watering", "k": 4}]})

    query: str = Field(max_length=20_000)
    k: int = Field(4, ge=1, le=100)
    documents: list[str] | None = Field(None, description="Without it, all of them.")


class Asking(Body):
    """The last five fields are the server's settings of the same names."""

    documents: list[str] | None = Field(None, description="Without it, all of them.")
    stream: bool = False
    passages: int | None = Field(None, ge=1, le=100)
    max_new_tokens: int | None = Field(None, ge=1, le=10**6)
    system_prompt: str | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)


class Earlier(Body):
    role: Literal["user", "assistant"]
    content: str


class Ask(Asking):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question": "Which files are there?"}]})

    question: str
    history: list[Earlier] = Field(default_factory=list)


class Summarize(Asking):
    model_config = ConfigDict(json_schema_extra={"examples": [{"sentences": 3}]})

    focus: str = Field("", description="Only what is said about this.")
    sentences: int = Field(0, ge=0, le=1000, description="0 suits the text.")


class Extract(Asking):
    model_config = ConfigDict(json_schema_extra={"examples": [{"what": "dates and amounts"}]})

    what: str


@router.post("/search", summary="Find the passages that fit a query")
def search(collection: str, request: Search, user: Caller) -> schemas.Found:
    if not request.query.strip():
        raise OptionError("query", "The query is empty. Give some words to look for.")
    searched = _collection(user, collection, request.documents)
    user.before_asking()
    passages = searched.search(request.query, request.k, request.documents)
    return schemas.Found(query=request.query, passages=[schemas.Passage(**each.to_json()) for each in passages])


@router.post("/ask", responses=_ANSWERS, summary="Answer a question, with a quote for each sentence")
async def ask(collection: str, request: Ask) -> Response:
    history = [turn.model_dump() for turn in request.history]
    return _respond(collection, request, answer.stream_answer, Question(request.question, history, request.documents))


@router.post("/summarize", responses=_ANSWERS, summary="Summarise whole documents")
async def summarize(collection: str, request: Summarize) -> Response:
    way = partial(answer.stream_summary, sentences=request.sentences)
    return _respond(collection, request, way, Question(request.focus, documents=request.documents))


@router.post("/extract", responses=_ANSWERS, summary="List every deadline, amount, name or other thing")
async def extract(collection: str, request: Extract) -> Response:
    return _respond(collection, request, answer.stream_extract, Question(request.what, documents=request.documents))


def answering(runner: ApiRunner, collection: str, way: Way, question: Question, **settings: Any) -> Iterator[Event]:
    """The last event is the `Answer`."""
    asked = _collection(runner.user, collection, question.documents)
    if settings:
        require_own_prompts(runner.user)
    with closing(way(question, asked, runner.model, replace(runner.services.settings.answer, **settings))) as events:
        for each in events:
            runner.check()
            yield each


def _respond(collection: str, request: Asking, way: Way, question: Question) -> Response:
    settings = request.model_dump(include=_SETTINGS, exclude_none=True)

    def whole(runner: ApiRunner) -> dict[str, Any]:
        *_, last = answering(runner, collection, way, question, **settings)
        return _fields(last)

    def frames(runner: ApiRunner) -> Generator[str, None, None]:
        for each in answering(runner, collection, way, question, **settings):
            kind = type(each).__name__.lower()
            yield event({"type": kind, **_fields(each)}, kind)

    given = [
        ("The question", question.text),
        ("The history", "".join(each["content"] for each in question.history)),
        ("The system prompt", request.system_prompt or ""),
    ]
    return Streamed(frames, given=given) if request.stream else Unstreamed(whole, given)


def _fields(each: Event) -> dict[str, Any]:
    if isinstance(each, Evidence):
        return {"passages": [passage.to_json() for passage in each.passages]}
    return each.to_json() if isinstance(each, Answer) else asdict(each)


def _collection(user: UserSession, name: str, documents: Sequence[str] | None) -> Collection:
    collection = user.read(name)
    for document in dict.fromkeys(documents or ()):
        collection.document(document)  # a misspelt name is an error, not an empty result
    return collection
