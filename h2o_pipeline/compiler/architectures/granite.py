"""Granite: Llama with four multipliers. Three of them are folded into the weights next to them."""

from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures import llama
from h2o_pipeline.compiler.architectures.spec import Decoder


def describe(config: PreTrainedConfig) -> Decoder:
    decoder = llama.describe(config)
    on_queries = config.attention_multiplier * decoder.head_width**0.5  # the kernels divide by that root
    scales = []
    for layer in decoder.layers:
        scales.append((layer.qkv.modules[0], on_queries))
        scales += [(linear.modules[0], config.residual_multiplier) for linear in (layer.attention_out, layer.mlp_out)]
    # The embedding may be the output head too, so neither's multiplier can go into that matrix.
    return replace(
        decoder,
        module_scales=tuple(scales),
        embedding_scale=config.embedding_multiplier,
        logit_scale=1 / config.logits_scaling,
    )
