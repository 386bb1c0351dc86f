"""SkillGPT's six routes, with its wire shapes. Redis is the operator's setting, and never a request's."""

import json
from collections.abc import Generator
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter
from pydantic import ConfigDict, Field
from starlette.responses import PlainTextResponse, Response

from h2o_pipeline.errors import AccessError, H2OError, OptionError, is_out_of_memory
from h2o_pipeline.labels import Concept
from h2o_pipeline.labels.labelling import check_length
from h2o_pipeline.labels.taxonomy import MOST_LABELS
from h2o_pipeline.phrases import counted
from h2o_pipeline.server.api.dependencies import Caller, Server, require_own_prompts
from h2o_pipeline.server.api.responses import ApiRunner, Streamed, Unstreamed
from h2o_pipeline.server.api.schemas import Body

router = APIRouter(tags=["SkillGPT"])

_MOST_NEW_TOKENS = 1024
_GREEDY_BELOW = 1e-4
_OUT_OF_MEMORY, _FAILED = 1, 2
_ITS_REDIS = {"redis_host": "localhost", "redis_port": "6379"}  # what its client sends unasked


class _Request(Body):
    model_config = ConfigDict(extra="ignore")  # its client sends `model`, and the same fields to every route


class GenerateStream(_Request):
    prompt: str
    temperature: Annotated[float, Field(ge=0)] = 1.0
    max_new_tokens: Annotated[int, Field(ge=1)] = 256
    stop: str = ""


class EmbedText(_Request):
    prompt: str


class InitEmbedding(_Request):
    redis_host: str = _ITS_REDIS["redis_host"]
    redis_port: str | int = _ITS_REDIS["redis_port"]

    def require_no_redis(self) -> None:
        for name, default in _ITS_REDIS.items():
            if str(getattr(self, name)) != default:
                raise OptionError(name, f"A request cannot choose {name}. Leave it out; the server has --redis-url.")


class _Labelling(InitEmbedding):
    esco_index: str | None = None
    num_relevant: Annotated[int, Field(ge=1, le=MOST_LABELS)] = 5


class LabelText(_Labelling):
    prompt: str


class LabelEmbedding(_Labelling):
    embedding: list[float]


@router.post("/generate_stream")
async def generate_stream(body: GenerateStream, user: Caller) -> Response:
    """Continues a prompt. Each frame is `{text, error_code}` and a NUL; `text` is the prompt and the answer so far."""
    require_own_prompts(user)

    def frames(runner: ApiRunner) -> Generator[str, None, None]:
        model, text = runner.model, body.prompt
        most = min(body.max_new_tokens, _MOST_NEW_TOKENS, model.context_length // 2)
        temperature = 0 if body.temperature < _GREEDY_BELOW else body.temperature
        options = {"max_new_tokens": most, "temperature": temperature, "stop": [body.stop] if body.stop else []}
        if model.count_tokens(text) + most > model.context_length:
            options["truncation"] = True  # SkillGPT keeps the end of a long prompt
        try:
            with closing(model.stream(text, raw=True, **options)) as reply:
                for piece in reply:
                    yield _frame(text := text + piece)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            yield _frame("The server ran out of memory. Try a shorter prompt, or a smaller model.", _OUT_OF_MEMORY)
        else:
            yield _frame(text)

    return Streamed(frames, "application/octet-stream", _failure, idle="", last="", given=[("The prompt", body.prompt)])


@router.post("/embed_text")
async def embed_text(body: EmbedText) -> Response:
    """`{embedding}`, by the taxonomy's embedder."""
    check_length(body.prompt)
    return Unstreamed(lambda runner: {"embedding": runner.services.models.taxonomy.embed(body.prompt).tolist()})


@router.post("/label_text")
async def label_text(body: LabelText) -> Response:
    """`{labels}`: the concepts that best match the text's phrases, best first, each as a string of JSON."""
    body.require_no_redis()
    check_length(body.prompt)

    def labels(runner: ApiRunner) -> dict[str, list[str]]:
        found = runner.services.models.taxonomy.label(body.prompt, body.esco_index, body.num_relevant, listed=True)
        return {"labels": [_encoded(label.concept) for label in found]}

    return Unstreamed(labels)


@router.post("/label_embedding")
async def label_embedding(body: LabelEmbedding) -> Response:
    """`{labels}`: the concepts nearest to a vector from `/embed_text`."""
    body.require_no_redis()

    def labels(runner: ApiRunner) -> dict[str, list[str]]:
        found = runner.services.models.taxonomy.nearest(body.embedding, body.esco_index, body.num_relevant)
        return {"labels": list(map(_encoded, found))}

    return Unstreamed(labels)


@router.post("/init_esco_embedding", response_class=PlainTextResponse)
def init_esco_embedding(user: Caller, services: Server, body: InitEmbedding | None = None) -> str:
    """For the owner: loads the taxonomy again. Until that has succeeded, the old one is in use."""
    if not user.may_use_server_paths:
        raise AccessError("Only the owner can load the taxonomy again.")
    (body or InitEmbedding()).require_no_redis()
    loaded = (f"{info.name} ({counted(info.concepts, 'concept')})" for info in services.models.taxonomy.reload())
    return f"Loaded {', '.join(loaded)}."


@router.post("/get_status")
async def get_status(services: Server) -> dict[str, str]:
    """`{model_name}`"""
    return {"model_name": services.models.name}


def _frame(text: str, error_code: int = 0) -> str:
    return json.dumps({"text": text, "error_code": error_code}) + "\0"


def _failure(error: H2OError) -> str:
    return _frame(str(error), _FAILED)


def _encoded(concept: Concept) -> str:
    fields = {
        "preferredLabel": concept.label,
        "conceptType": concept.kind,
        "altLabels": "\n".join(concept.synonyms),
        "description": concept.description,
        "conceptUri": concept.uri,
        "code": concept.code,
    }
    return json.dumps(fields | ({"skillType": concept.code} if concept.kind == "KnowledgeSkillCompetence" else {}))
