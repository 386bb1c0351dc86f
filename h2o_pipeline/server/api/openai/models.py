"""The names that a request's `model` may have."""

import re
import time
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.presets import preset_of
from h2o_pipeline.server.api.dependencies import Caller, Server, Services
from h2o_pipeline.server.errors import UnknownModelError

DOCS = "docs:"
# Many programs have one of OpenAI's names built in. The reply names the model that really answered.
_OPENAIS_WRITERS = re.compile(r"gpt-.+|o\d(-.+)?")
_OPENAIS_EMBEDDERS = re.compile(r"text-embedding-.+")
_STARTED = int(time.time())

router = APIRouter(prefix="/v1", tags=["OpenAI"])


@router.get("/models", summary="List the language model, the collections and the embedder")
def list_models(services: Server, user: Caller) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [
            _entry(services.models.name) | {"max_model_len": services.models.context_length},
            *(_entry(DOCS + view.name) for view in user.collections()),
            _entry(embedder_name(services)),
        ],
    }


@router.get("/models/{model:path}", summary="Describe one model")
def get_model(model: str, services: Server, user: Caller) -> dict[str, Any]:
    entries: list[dict[str, Any]] = list_models(services, user)["data"]
    for entry in entries:
        if entry["id"] == model:
            return entry
    raise UnknownModelError("model", f"There is no model {model[:200]!r} here. They are listed at /v1/models.")


def answering_name(asked: str, services: Services) -> str:
    return asked if asked.startswith(DOCS) else services.models.name


def embedder_name(services: Services) -> str:
    name = services.library.embedder.name
    return Path(name).name if Path(name).is_absolute() else name


def require_language_model(asked: str, services: Services) -> None:
    served = services.models.name
    if not (_names(asked, served) or _OPENAIS_WRITERS.fullmatch(asked) or preset_of(asked).model == served):
        raise _unknown(asked, f"Use {served}, or {DOCS}NAME to ask a collection")


def require_embedder(asked: str, services: Services) -> None:
    served = embedder_name(services)
    if not (_names(asked, served) or _OPENAIS_EMBEDDERS.fullmatch(asked)):
        raise _unknown(asked, f"For embeddings, use {served}")


def _names(asked: str, served: str) -> bool:
    return asked in ("", "default") or asked.rpartition("/")[2].lower() == served.rpartition("/")[2].lower()


def _unknown(asked: str, way_out: str) -> OptionError:
    return UnknownModelError("model", f"The model {asked[:200]!r} is not served here. {way_out}.")


def _entry(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": _STARTED, "owned_by": "h2o-pipeline"}
