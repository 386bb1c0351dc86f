"""Private chat with your own documents.

The public names load when they are first used, since torch takes seconds to import.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from h2o_pipeline import compat

compat.install()

# These libraries read their switches on import, so they are set before any of them can load.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ANONYMIZED_TELEMETRY", "False")

if TYPE_CHECKING:
    from h2o_pipeline.answer import Answer as Answer
    from h2o_pipeline.answer import ask as ask
    from h2o_pipeline.errors import H2OError as H2OError
    from h2o_pipeline.generation.decoding.stopping_criteria import get_stopping as get_stopping
    from h2o_pipeline.generation.langchain import H2OChatModel as H2OChatModel
    from h2o_pipeline.generation.pipeline import H2OTextGenerationPipeline as H2OTextGenerationPipeline
    from h2o_pipeline.generation.pipeline import generate_token as generate_token
    from h2o_pipeline.generation.prompting.padding import limit_prompt as limit_prompt
    from h2o_pipeline.generation.prompting.padding import pad_or_truncate_inputs as pad_or_truncate_inputs
    from h2o_pipeline.generation.prompting.prompt_types import PromptType as PromptType
    from h2o_pipeline.generation.prompting.prompter import Prompter as Prompter
    from h2o_pipeline.generation.session import Session as Session
    from h2o_pipeline.library import Library as Library

_MODULES = {
    "Answer": "answer",
    "H2OChatModel": "generation.langchain",
    "H2OError": "errors",
    "H2OTextGenerationPipeline": "generation.pipeline",
    "Library": "library",
    "PromptType": "generation.prompting.prompt_types",
    "Prompter": "generation.prompting.prompter",
    "Session": "generation.session",
    "ask": "answer",
    "generate_token": "generation.pipeline",
    "get_stopping": "generation.decoding.stopping_criteria",
    "limit_prompt": "generation.prompting.padding",
    "pad_or_truncate_inputs": "generation.prompting.padding",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
