"""Qwen2 and Qwen2.5: Llama with biases on queries, keys and values."""

from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures import llama
from h2o_pipeline.compiler.architectures.spec import Decoder, Layer


def describe(config: PreTrainedConfig) -> Decoder:
    def change(index: int, layer: Layer) -> Layer:
        qkv = replace(layer.qkv, has_bias=True)
        return replace(layer, qkv=qkv, sliding_window=llama.sliding_window_of(config, index))

    return llama.with_layers(config, change)
