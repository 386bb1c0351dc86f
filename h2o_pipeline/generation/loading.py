"""From a model's name to what a pipeline is made of."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from transformers import (
    AutoTokenizer,
    GenerationConfig,
    GenerationMixin,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from h2o_pipeline import hub
from h2o_pipeline.backends import Backend, load_backend
from h2o_pipeline.backends.torch import TorchBackend
from h2o_pipeline.compiler.checkpoint import Checkpoint, open_checkpoint
from h2o_pipeline.errors import ModelError, first_line
from h2o_pipeline.generation.presets import EARLIER_DEFAULT, with_preset
from h2o_pipeline.generation.remote.connecting import connect
from h2o_pipeline.progress import log
from h2o_pipeline.settings import ModelSettings


class WeightlessModel(PreTrainedModel, GenerationMixin):
    """Has no weights. It gives transformers' base pipeline the config and the device that it asks a model for."""

    def __init__(self, config: PreTrainedConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        if folder and (folder / "generation_config.json").exists():
            self.generation_config = GenerationConfig.from_pretrained(folder)

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32


@dataclass(frozen=True)
class Loaded:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    backend: Backend
    prompt_type: str


def load_model(settings: ModelSettings, tokenizer: PreTrainedTokenizerBase | None = None) -> Loaded:
    settings = with_preset(settings)
    if settings.is_remote:
        return _load_remote(settings, tokenizer)
    try:
        return _load_local(settings, tokenizer)
    except ModelError as error:
        if settings.model != ModelSettings.model or tokenizer or not hub.find(EARLIER_DEFAULT, hub.DESCRIPTION):
            raise
        log.warning("%s Until then, %s answers, which is on this machine.", error, EARLIER_DEFAULT)
        return _load_local(replace(settings, model=EARLIER_DEFAULT), None)


def _load_local(settings: ModelSettings, tokenizer: PreTrainedTokenizerBase | None) -> Loaded:
    checkpoint = open_checkpoint(settings.model, settings.trust_remote_code)
    tokenizer = tokenizer or _load_tokenizer(checkpoint)
    backend = load_backend(checkpoint, settings)
    log.info("Loaded %s", backend.info)
    model = (
        backend.model if isinstance(backend, TorchBackend) else WeightlessModel(checkpoint.config, checkpoint.folder)
    )
    return Loaded(model, tokenizer, backend, settings.prompt_type)


def _load_remote(settings: ModelSettings, given: PreTrainedTokenizerBase | None) -> Loaded:
    def tokenizer_of(name: str) -> PreTrainedTokenizerBase:
        trusted = settings.trust_remote_code and name == settings.model  # never a name that the engine gave
        return _load_tokenizer(open_checkpoint(name, trusted))

    backend, tokenizer = connect(settings, tokenizer_of, given)
    log.info("Using %s", backend.info)
    return Loaded(WeightlessModel(backend.config), tokenizer, backend, settings.prompt_type)


def _load_tokenizer(checkpoint: Checkpoint) -> PreTrainedTokenizerBase:
    try:
        if not any(any(checkpoint.folder.glob(name)) for name in ("tokenizer.json", "*.model", "vocab.*")):
            raise FileNotFoundError("it has no tokenizer.json")
        return AutoTokenizer.from_pretrained(
            checkpoint.folder, config=checkpoint.config, trust_remote_code=checkpoint.trust_remote_code
        )
    except Exception as error:  # the tokenizers library raises plain Exception
        message = f"The tokenizer of {checkpoint.name} cannot be loaded ({first_line(error)}). Download it again."
        raise ModelError(message) from error
