"""Short names for models, with the prompt type that each needs."""

from dataclasses import dataclass, replace
from pathlib import Path

from h2o_pipeline.settings import ModelSettings


@dataclass(frozen=True)
class Preset:
    model: str
    prompt_type: str = "auto"


PRESETS = {
    "smollm2-135m": Preset("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "smollm2-360m": Preset("HuggingFaceTB/SmolLM2-360M-Instruct"),
    "smollm2-1.7b": Preset("HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    "smollm3-3b": Preset("HuggingFaceTB/SmolLM3-3B"),
    "docuchat": Preset("h2oai/h2ogpt-gm-oasst1-en-2048-falcon-7b-v3", "prompt_answer"),
}


def with_preset(settings: ModelSettings) -> ModelSettings:
    """A preset is found by its own name or its model's. A folder of that name, or a chosen prompt type, comes first."""
    for name, preset in PRESETS.items():
        if settings.model.lower() in (name, preset.model.lower()) and not Path(settings.model).is_dir():
            prompt_type = preset.prompt_type if settings.prompt_type == "auto" else settings.prompt_type
            return replace(settings, model=preset.model, prompt_type=prompt_type)
    return settings
