"""Llama, and SmolLM2 which shares its design. Most other families are a small change to it."""

from collections.abc import Callable
from dataclasses import replace

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures.spec import Decoder, Layer, Linear, refuse, require


def describe(config: PreTrainedConfig) -> Decoder:
    require(config, hidden_act="silu")
    return Decoder(
        width=config.hidden_size,
        mlp_width=config.intermediate_size,
        heads=config.num_attention_heads,
        key_heads=config.num_key_value_heads,
        head_width=getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads,
        vocabulary=config.vocab_size,
        max_context=config.max_position_embeddings,
        epsilon=config.rms_norm_eps,
        embedding="model.embed_tokens",
        layers=tuple(_layer(config, f"model.layers.{index}") for index in range(config.num_hidden_layers)),
        final_norm="model.norm",
        output_head="model.embed_tokens" if config.tie_word_embeddings else "lm_head",
    )


def _layer(config: PreTrainedConfig, name: str) -> Layer:
    attention_bias, mlp_bias = getattr(config, "attention_bias", False), getattr(config, "mlp_bias", False)
    return Layer(
        attention_norm=f"{name}.input_layernorm",
        qkv=Linear(tuple(f"{name}.self_attn.{part}_proj" for part in "qkv"), attention_bias),
        attention_out=Linear((f"{name}.self_attn.o_proj",), attention_bias),
        mlp_norm=f"{name}.post_attention_layernorm",
        mlp_in=Linear((f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj"), mlp_bias),
        mlp_out=Linear((f"{name}.mlp.down_proj",), mlp_bias),
    )


def with_layers(config: PreTrainedConfig, change: Callable[[int, Layer], Layer]) -> Decoder:
    """Llama, with each layer changed."""
    decoder = describe(config)
    return replace(decoder, layers=tuple(change(index, layer) for index, layer in enumerate(decoder.layers)))


def sliding_window_of(config: PreTrainedConfig, index: int) -> int | None:
    """For families whose config lists the kind of each layer."""
    kind = config.layer_types[index]
    if kind not in ("full_attention", "sliding_attention"):
        raise refuse("layer_types", kind)
    return config.sliding_window if kind == "sliding_attention" else None
