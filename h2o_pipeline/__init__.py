"""Private chat with your own documents.

The public names load when they are first used, since torch takes seconds to import.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries read their switches on import, so they are set before any of them can load.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ANONYMIZED_TELEMETRY", "False")

if TYPE_CHECKING:
    from h2o_pipeline.answer import Answer as Answer
    from h2o_pipeline.answer import ask as ask
    from h2o_pipeline.errors import H2OError as H2OError
    from h2o_pipeline.generation.chat_model import H2OChatModel as H2OChatModel
    from h2o_pipeline.generation.padding import limit_prompt as limit_prompt
    from h2o_pipeline.generation.padding import pad_or_truncate_inputs as pad_or_truncate_inputs
    from h2o_pipeline.generation.pipeline import H2OTextGenerationPipeline as H2OTextGenerationPipeline
    from h2o_pipeline.generation.pipeline import generate_token as generate_token
    from h2o_pipeline.generation.prompt_types import PromptType as PromptType
    from h2o_pipeline.generation.prompter import Prompter as Prompter
    from h2o_pipeline.generation.session import Session as Session
    from h2o_pipeline.generation.stopping import get_stopping as get_stopping
    from h2o_pipeline.library import Library as Library

_MODULES = {
    "Answer": "answer",
    "H2OChatModel": "generation.chat_model",
    "H2OError": "errors",
    "H2OTextGenerationPipeline": "generation.pipeline",
    "Library": "library",
    "PromptType": "generation.prompt_types",
    "Prompter": "generation.prompter",
    "Session": "generation.session",
    "ask": "answer",
    "generate_token": "generation.pipeline",
    "get_stopping": "generation.stopping",
    "limit_prompt": "generation.padding",
    "pad_or_truncate_inputs": "generation.padding",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
