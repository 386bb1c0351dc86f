"""Short names for models, with the prompt type that each needs and the languages that it writes."""

from dataclasses import dataclass, replace
from pathlib import Path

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


def preset_of(model: str) -> Preset:
    """A preset is found by its own name or its model's; a folder of that name comes first. Others get a blank one."""
    for name, preset in PRESETS.items():
        if model.lower() in (name, preset.model.lower()) and not Path(model).is_dir():
            return preset
    return Preset(model)


def with_preset(settings: ModelSettings) -> ModelSettings:
    """A chosen prompt type comes before the preset's."""
    preset = preset_of(settings.model)
    prompt_type = preset.prompt_type if settings.prompt_type == "auto" else settings.prompt_type
    return replace(settings, model=preset.model, prompt_type=prompt_type)
