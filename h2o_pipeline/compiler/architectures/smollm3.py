"""SmolLM3: Llama with no rotary embedding in some layers, every fourth in the published model."""

from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures import llama
from h2o_pipeline.compiler.architectures.spec import Decoder, Layer


def describe(config: PreTrainedConfig) -> Decoder:
    def change(index: int, layer: Layer) -> Layer:
        rotary = bool(config.no_rope_layers[index])  # despite the name, 1 means that the layer has it
        return replace(layer, rotary=rotary, sliding_window=llama.sliding_window_of(config, index))

    return llama.with_layers(config, change)
