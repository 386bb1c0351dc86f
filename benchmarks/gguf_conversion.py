"""Writes a SmolLM2 or Granite checkpoint in llama.cpp's format, unquantised, with its tokenizer and chat template.

Granite is written as a Llama, with its multipliers in its weights, since ik_llama.cpp applies them wrongly.
"""

import json
from pathlib import Path

import gguf
import torch
from safetensors import safe_open

from h2o_pipeline.compiler.architectures import describe
from h2o_pipeline.compiler.checkpoint import Checkpoint


def write_gguf(checkpoint: Checkpoint, path: Path, matrices: torch.dtype = torch.float16) -> None:
    config, decoder = checkpoint.config, describe(checkpoint.config)
    out = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    out.add_context_length(config.max_position_embeddings)
    out.add_embedding_length(config.hidden_size)
    out.add_block_count(config.num_hidden_layers)
    out.add_feed_forward_length(config.intermediate_size)
    out.add_head_count(config.num_attention_heads)
    out.add_head_count_kv(config.num_key_value_heads)
    out.add_layer_norm_rms_eps(config.rms_norm_eps)
    out.add_rope_freq_base(float(config.rope_parameters["rope_theta"]))
    out.add_rope_dimension_count(decoder.head_width)
    out.add_vocab_size(config.vocab_size)
    _describe_tokenizer(out, checkpoint)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    scales = dict(decoder.module_scales) | {decoder.embedding: decoder.embedding_scale}
    scales[decoder.final_norm] = decoder.logit_scale
    if decoder.embedding_scale != 1:
        out.add_tensor("output.weight", checkpoint.tensor(f"{decoder.output_head}.weight").to(matrices).numpy())
    for shard in checkpoint.weight_files:
        with safe_open(shard, "pt") as tensors:
            for name in tensors.keys():  # noqa: SIM118 (it is not a dict)
                weight = tensors.get_tensor(name).float() * scales.get(name.removesuffix(".weight"), 1)
                if name.endswith(("q_proj.weight", "k_proj.weight")):
                    # transformers rotates the two halves of a head; GGUF rotates neighbouring pairs.
                    weight = weight.unflatten(0, (-1, 2, decoder.head_width // 2)).transpose(1, 2).flatten(0, 2)
                weight = weight.to(matrices) if weight.ndim == 2 else weight
                out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.contiguous().numpy())
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _describe_tokenizer(out: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    tokenizer = json.loads((checkpoint.folder / "tokenizer.json").read_bytes())
    special = {token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = sorted(ids, key=ids.get)
    kinds = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("refact" if checkpoint.config.model_type == "granite" else "smollm")
    out.add_token_list(vocabulary)
    out.add_token_types([kinds.CONTROL if id in special else kinds.NORMAL for id in range(len(vocabulary))])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
    out.add_bos_token_id(checkpoint.config.bos_token_id)
    out.add_eos_token_id(checkpoint.config.eos_token_id)
    out.add_add_bos_token(False)
    out.add_chat_template(json.loads((checkpoint.folder / "tokenizer_config.json").read_bytes())["chat_template"])
