"""Carries an `Order` out, one choice after another. Each choice after the first finds its prompt in the cache."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from h2o_pipeline.errors import OptionError, SettingError
from h2o_pipeline.generation.text_model import Prompt, TextModel
from h2o_pipeline.server.api.dependencies import require_own_prompts
from h2o_pipeline.server.api.openai import documents, models
from h2o_pipeline.server.api.openai.tool_calls import ToolTurn, ended, texts
from h2o_pipeline.server.api.openai.types import Finish, Order, Piece, Usage
from h2o_pipeline.server.api.responses import ApiRunner

_PARAMS = {"schema": "response_format", "min_new_tokens": "min_tokens", "max_new_tokens": "max_tokens"}


def write(order: Order, runner: ApiRunner) -> Generator[tuple[int, Piece], None, None]:
    """Each piece comes with the index of its choice."""
    try:
        if order.model.startswith(models.DOCS):
            yield from ((0, piece) for piece in documents.answer(order, runner))
        else:
            yield from _choices(order, runner)
    except OptionError as error:
        error.option = (_PARAMS | dict(order.names)).get(error.option, error.option)
        raise
    except SettingError as error:  # the options were checked on the way in, which leaves the prompt
        chats = any(isinstance(each, Mapping) for each in order.prompts[0])
        raise OptionError(order.names.get("messages", "messages") if chats else "prompt", str(error)) from error


def _choices(order: Order, runner: ApiRunner) -> Iterator[tuple[int, Piece]]:
    require_own_prompts(runner.user)
    model = runner.model
    models.require_language_model(order.model, runner.services)
    options = _defaults(order, runner) | dict(order.options)
    for number, prompt in enumerate(order.prompts):
        for choice in range(order.n):
            seeded = options | ({"seed": options["seed"] + choice} if "seed" in options else {})
            pieces = (
                ToolTurn(model, prompt, order.tools, seeded).pieces() if order.tools else _plain(model, prompt, seeded)
            )
            for piece in pieces:
                if choice and isinstance(piece, Finish):  # the prompt counts once
                    piece = replace(piece, usage=Usage(completion=piece.usage.completion))
                yield number * order.n + choice, piece


def _defaults(order: Order, runner: ApiRunner) -> dict[str, Any]:
    """A request that asks for variety gets OpenAI's temperature of 1, and any other the server's."""
    varied = order.n > 1 or not {"top_p", "top_k", "min_p"}.isdisjoint(order.options)
    temperature = runner.services.settings.answer.temperature or (1.0 if varied else 0.0)
    return {"temperature": temperature, "max_new_tokens": runner.model.context_length}


def _plain(model: TextModel, prompt: Prompt, options: dict[str, Any]) -> Iterator[Piece]:
    if not model.tool_format and any(isinstance(each, Mapping) and each["role"] == "tool" for each in prompt):
        raise OptionError("messages", "This model's prompt format has no place for a tool's result. Leave it out.")
    with closing(model.stream(prompt, **options | ({"raw": True} if isinstance(prompt, str) else {}))) as reply:
        yield from texts(reply)
    report = ended(reply)
    yield Finish("stop" if report.finish_reason == "stop" else "length", Usage.of(report))
