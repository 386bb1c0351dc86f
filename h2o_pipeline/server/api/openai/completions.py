"""`/v1/completions`: a text or token ids, continued with no template."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import ConfigDict, Field, StrictInt
from starlette.responses import Response

from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.text_model import Logprob
from h2o_pipeline.server.api.openai import fields
from h2o_pipeline.server.api.openai.choices import Json, Shape, respond
from h2o_pipeline.server.api.openai.fields import MOST_CHOICES, Format, Sampling
from h2o_pipeline.server.api.openai.models import DOCS
from h2o_pipeline.server.api.openai.types import Finish, Order, Piece, Text, logprob_json

Words = Annotated[str, Field(min_length=1)]
Ids = Annotated[list[Annotated[StrictInt, Field(ge=0)]], Field(min_length=1)]
Texts = Words | Ids | Annotated[list[Words], Field(min_length=1)] | Annotated[list[Ids], Field(min_length=1)]

router = APIRouter(prefix="/v1", tags=["OpenAI"])


class CompletionRequest(Sampling):
    model_config = ConfigDict(json_schema_extra={"examples": [{"prompt": "The capital of France is", "max_tokens": 8}]})

    prompt: Texts
    max_tokens: int = Field(16, ge=1)
    n: int = Field(1, ge=1, le=MOST_CHOICES)
    best_of: int | None = Field(None, description="Only the value of n.")
    logprobs: int | None = Field(None, ge=0, le=20)
    echo: bool = Field(False, description="Only for a text, and without logprobs.")
    suffix: Literal[""] = ""
    response_format: Format = Format()


def as_list(texts: Texts) -> list[str | list[int]]:
    return [texts] if isinstance(texts, str) or isinstance(texts[0], int) else list(texts)


@router.post("/completions", summary="Continue a text")
async def create_completion(request: CompletionRequest) -> Response:
    prompts = as_list(request.prompt)
    if request.model.startswith(DOCS):
        raise OptionError("model", "A collection continues no text. Ask it at /v1/chat/completions.")
    if len(prompts) * request.n > MOST_CHOICES:
        raise OptionError("prompt", f"A request has {MOST_CHOICES} choices at most. Send fewer prompts, or lower n.")
    if request.best_of not in (None, request.n):
        raise OptionError("best_of", "best_of is not supported by this server. Ask for n choices, with logprobs.")
    if request.echo and (request.logprobs is not None or not isinstance(prompts[0], str)):
        raise OptionError("echo", "echo works only for a text, and without logprobs. Leave it out.")
    schema = fields.format_schema(request.response_format)
    options = request.options(max_new_tokens=request.max_tokens, logprobs=request.logprobs, schema=schema)
    shape = Shape("cmpl-", "text_completion", "text_completion", partial(_whole, request), partial(_chunks, request))
    return respond(request, Order(request.model, prompts, options, request.n), shape)


def _whole(request: CompletionRequest, index: int, pieces: Iterable[Piece]) -> Json:
    *written, finish = pieces
    assert isinstance(finish, Finish)
    texts = [piece for piece in written if isinstance(piece, Text)]
    prompt = _prompt_text(request, index)
    return {
        "text": (prompt if request.echo else "") + "".join(piece.text for piece in texts),
        "logprobs": _logprobs(request, [each for piece in texts for each in piece.logprobs], len(prompt)),
        "finish_reason": finish.reason,
    }


def _chunks(request: CompletionRequest, index: int, pieces: Iterable[Piece]) -> Iterator[Json]:
    offset = len(prompt := _prompt_text(request, index))
    if request.echo:
        yield {"text": prompt}
    for piece in pieces:
        if isinstance(piece, Text):
            yield {"text": piece.text, "logprobs": _logprobs(request, piece.logprobs, offset)}
            offset += len(piece.text)
        elif isinstance(piece, Finish):
            yield {"text": "", "finish_reason": piece.reason}


def _prompt_text(request: CompletionRequest, index: int) -> str:
    prompt = as_list(request.prompt)[index // request.n]
    return prompt if isinstance(prompt, str) else ""


def _logprobs(request: CompletionRequest, logprobs: Sequence[Logprob], offset: int) -> Json | None:
    if request.logprobs is None:
        return None
    entries, offsets = [logprob_json(each) for each in logprobs], []
    for each in logprobs:
        offsets.append(offset)
        offset += sum(byte & 0xC0 != 0x80 for byte in each.token)  # the bytes that start a character
    return {
        "tokens": [entry["token"] for entry in entries],
        "token_logprobs": [entry["logprob"] for entry in entries],
        "top_logprobs": [
            {each["token"]: each["logprob"] for each in (*entry["top_logprobs"], entry)} for entry in entries
        ],
        "text_offset": offsets,
    }
