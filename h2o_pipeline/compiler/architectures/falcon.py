"""Falcon-7B: one layer norm feeds attention and the MLP side by side, and all heads share one key head."""

from transformers import PreTrainedConfig

from h2o_pipeline.compiler.architectures.spec import Decoder, Layer, Linear, require


def describe(config: PreTrainedConfig) -> Decoder:
    require(
        config, alibi=False, new_decoder_architecture=False, multi_query=True, parallel_attn=True, activation="gelu"
    )
    embedding = "transformer.word_embeddings"
    return Decoder(
        width=config.hidden_size,
        mlp_width=config.ffn_hidden_size,
        heads=config.num_attention_heads,
        key_heads=1,
        head_width=config.hidden_size // config.num_attention_heads,
        vocabulary=config.vocab_size,
        max_context=config.max_position_embeddings,
        epsilon=config.layer_norm_epsilon,
        embedding=embedding,
        layers=tuple(_layer(f"transformer.h.{index}", config.bias) for index in range(config.num_hidden_layers)),
        final_norm="transformer.ln_f",
        output_head=embedding if config.tie_word_embeddings else "lm_head",
        norm="layer_norm",
        activation="gelu",
        parallel_block=True,
    )


def _layer(name: str, has_bias: bool) -> Layer:
    return Layer(
        attention_norm=f"{name}.input_layernorm",
        qkv=Linear((f"{name}.self_attention.query_key_value",), has_bias),
        attention_out=Linear((f"{name}.self_attention.dense",), has_bias),
        mlp_norm=f"{name}.input_layernorm",
        mlp_in=Linear((f"{name}.mlp.dense_h_to_4h",), has_bias),
        mlp_out=Linear((f"{name}.mlp.dense_4h_to_h",), has_bias),
    )
