"""Mistral: Llama whose attention may see only the most recent tokens."""

from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures import llama
from h2o_pipeline.compiler.architectures.spec import Decoder, require


def describe(config: PreTrainedConfig) -> Decoder:
    require(config, layer_types=None)
    return llama.with_layers(config, lambda _, layer: replace(layer, sliding_window=config.sliding_window))
