"""Qwen3: Llama with an RMS norm on each head's queries and keys."""

from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures import llama
from h2o_pipeline.compiler.architectures.spec import Decoder, Layer


def describe(config: PreTrainedConfig) -> Decoder:
    def change(index: int, layer: Layer) -> Layer:
        norms = tuple(f"model.layers.{index}.self_attn.{part}_norm" for part in "qk")
        return replace(layer, head_norms=norms, sliding_window=llama.sliding_window_of(config, index))

    return llama.with_layers(config, change)
