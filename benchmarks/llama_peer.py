"""llama.cpp as a peer: converts a SmolLM2 checkpoint to GGUF, and runs it on token ids.

Build it for this CPU, since prebuilt copies use only the oldest instructions:

    CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF" pip install --no-binary llama-cpp-python llama-cpp-python gguf
"""

import ctypes
import json
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from safetensors import safe_open

from h2o_pipeline.compiler.checkpoint import Checkpoint


def gguf_file(checkpoint: Checkpoint, kind: str, folder: Path) -> Path:
    """`kind` is one of llama.cpp's formats, such as Q8_0. Its own quantiser makes the file, once."""
    stem = f"{Path(checkpoint.name).name}-{checkpoint.commit or 'local'}"
    target, floats, partial = (folder / f"{stem}-{ending}.gguf" for ending in (kind, "F16", "partial"))
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        _write_floats(checkpoint, floats)
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        llama_cpp._logger.set_verbose(False)
        if llama_cpp.llama_model_quantize(bytes(floats), bytes(partial), ctypes.byref(options)):
            raise SystemExit(f"llama.cpp could not write {kind}.")
        floats.unlink()
        partial.rename(target)
    return target


class LlamaCpp:
    def __init__(self, path: Path, threads: int, context: int, flash_attention: bool, all_logits: bool = False) -> None:
        self._model = llama_cpp.Llama(
            str(path),
            n_ctx=context,
            n_batch=512,
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=flash_attention,
            logits_all=all_logits,
            verbose=False,
        )

    def reset(self) -> None:
        self._model.reset()

    def feed(self, tokens: list[int]) -> None:
        self._model.eval(tokens)

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        self.reset()
        self.feed(tokens)
        return self._model.scores[: len(tokens)].copy()


def _write_floats(checkpoint: Checkpoint, path: Path) -> None:
    config = checkpoint.config
    out = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    out.add_context_length(config.max_position_embeddings)
    out.add_embedding_length(config.hidden_size)
    out.add_block_count(config.num_hidden_layers)
    out.add_feed_forward_length(config.intermediate_size)
    out.add_head_count(config.num_attention_heads)
    out.add_head_count_kv(config.num_key_value_heads)
    out.add_layer_norm_rms_eps(config.rms_norm_eps)
    out.add_rope_freq_base(float(config.rope_parameters["rope_theta"]))
    out.add_rope_dimension_count(config.head_dim)
    out.add_vocab_size(config.vocab_size)
    _describe_tokenizer(out, checkpoint)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for shard in checkpoint.weight_files:
        with safe_open(shard, "pt") as tensors:
            for name in tensors.keys():  # noqa: SIM118 (it is not a dict)
                weight = tensors.get_tensor(name)
                if name.endswith(("q_proj.weight", "k_proj.weight")):
                    # transformers rotates the two halves of a head; GGUF rotates neighbouring pairs.
                    weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
                weight = weight.half() if weight.ndim == 2 else weight.float()
                out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.contiguous().numpy())
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _describe_tokenizer(out: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    tokenizer = json.loads((checkpoint.folder / "tokenizer.json").read_bytes())
    special = {token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    kinds = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(vocabulary)
    out.add_token_types([kinds.CONTROL if id in special else kinds.NORMAL for id in range(len(vocabulary))])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
    out.add_bos_token_id(checkpoint.config.bos_token_id)
    out.add_eos_token_id(checkpoint.config.eos_token_id)
    out.add_add_bos_token(False)
