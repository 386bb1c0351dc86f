"""Short names for models, with the prompt type that each needs and the languages that it writes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from h2o_pipeline.settings import ModelSettings


@dataclass(frozen=True)
class Preset:
    model: str
    prompt_type: str = "auto"
    languages: tuple[str, ...] = ()  # ISO 639-1 codes, from the model's card


PRESETS = {
    "smollm2-135m": Preset("HuggingFaceTB/SmolLM2-135M-Instruct", languages=("en",)),
    "smollm2-360m": Preset("HuggingFaceTB/SmolLM2-360M-Instruct", languages=("en",)),
    "smollm2-1.7b": Preset("HuggingFaceTB/SmolLM2-1.7B-Instruct", languages=("en",)),
    "smollm3-3b": Preset(
        "HuggingFaceTB/SmolLM3-3B",
        languages=("en", "fr", "es", "de", "it", "pt", "ar", "zh", "ru"),  # it saw less of the last three
    ),
    "granite-3.3-2b": Preset(
        "ibm-granite/granite-3.3-2b-instruct",
        languages=("en", "de", "es", "fr", "ja", "pt", "ar", "cs", "it", "ko", "nl", "zh"),
    ),
    "docuchat": Preset("h2oai/h2ogpt-gm-oasst1-en-2048-falcon-7b-v3", "prompt_answer", languages=("en",)),
}
# What an installation from an earlier release has, and goes on with while it cannot download today's default.
EARLIER_DEFAULT = PRESETS["smollm2-1.7b"].model


def preset_of(model: str) -> Preset:
    """A preset is found by its own name or its model's; a folder of that name comes first. Others get a blank one."""
    for name, preset in PRESETS.items():
        if model.lower() in (name, preset.model.lower()) and not Path(model).is_dir():
            return preset
    return Preset(model)


def parameters_of(model: str, config: Any) -> float | None:
    """Estimated from the config. An engine has none to show, but its model's name mostly tells, as "qwen3:8b" does."""
    config = config.get_text_config()
    width, layers = getattr(config, "hidden_size", None), getattr(config, "num_hidden_layers", None)
    if width and layers:
        inner = getattr(config, "intermediate_size", None) or 8 * width / 3
        return float(width * (layers * (3 * width + 3 * inner) + config.vocab_size))
    sizes = re.findall(r"(?<![a-z\d.])(?:\d+x)?(\d+(?:\.\d+)?)([mb])(?![a-z])", Path(model).name.lower())
    return max((float(number) * {"m": 1e6, "b": 1e9}[unit] for number, unit in sizes), default=None)


def with_preset(settings: ModelSettings) -> ModelSettings:
    """A chosen prompt type comes before the preset's."""
    preset = preset_of(settings.model)
    prompt_type = preset.prompt_type if settings.prompt_type == "auto" else settings.prompt_type
    return replace(settings, model=preset.model, prompt_type=prompt_type)
