"""CTranslate2 as a peer, for models of Llama's shape. It picks its kernels for the CPU by itself.

pip install ctranslate2
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs import Activation, TransformerDecoderModelSpec

from h2o_pipeline.compiler.architectures import describe
from h2o_pipeline.compiler.checkpoint import Checkpoint
from h2o_pipeline.generation.decoding.pool import shared_prefix


class CTranslate2:
    """`kind` is a compute type, such as int8. It has no speculation, and caches only a prefix that it is told of."""

    def __init__(self, checkpoint: Checkpoint, kind: str, folder: Path, threads: int) -> None:
        folder /= f"{Path(checkpoint.name).name}-{checkpoint.commit or 'local'}-ctranslate2-{kind}"
        if not (folder / "config.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            _convert(checkpoint, kind, folder)
        self.size, self._last = (folder / "model.bin").stat().st_size, list[int]()
        self._logit_scale = describe(checkpoint.config).logit_scale
        self._generator = ctranslate2.Generator(str(folder), compute_type=kind, intra_threads=threads)

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        return np.array(self._generator.forward_batch([tokens]))[0] * self._logit_scale

    def stream(self, prompt: list[int], guesses: int, reuse: bool) -> Iterator[int]:
        names, shared = list(map(str, prompt)), shared_prefix(self._last, prompt[:-1]) if reuse else 0
        self._last = prompt[:shared] or prompt  # so that it settles on the opening that all prompts share
        steps = self._generator.generate_tokens(names[shared:], static_prompt=names[:shared] or None, end_token=[])
        return (step.token_id for step in steps)


def _convert(checkpoint: Checkpoint, kind: str, folder: Path) -> None:
    """It has no converter for Granite, whose multipliers are folded into the weights here. Tokens are named by id."""
    decoder = describe(checkpoint.config)
    checkpoint = replace(checkpoint, module_scales=decoder.module_scales)

    def weight(*modules: str) -> torch.Tensor:
        shapes = [checkpoint.tensor(f"{module}.weight").shape for module in modules]
        joined = checkpoint.joined([f"{each}.weight" for each in modules], (sum(s[0] for s in shapes), *shapes[0][1:]))
        return joined.float() if joined.ndim == 1 else joined.clone()

    spec = TransformerDecoderModelSpec.from_config(
        len(decoder.layers),
        decoder.heads,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=checkpoint.config.rope_parameters["rope_theta"],
        num_heads_kv=decoder.key_heads,
    )
    theirs = spec.decoder
    theirs.scale_embeddings, theirs.embeddings.weight = (
        False,
        weight(decoder.embedding).float() * decoder.embedding_scale,
    )
    theirs.layer_norm.gamma, theirs.projection.weight = weight(decoder.final_norm), weight(decoder.output_head)
    for target, layer in zip(theirs.layer, decoder.layers, strict=True):
        attention, mlp = target.self_attention, target.ffn
        attention.layer_norm.gamma, mlp.layer_norm.gamma = weight(layer.attention_norm), weight(layer.mlp_norm)
        attention.linear[0].weight = weight(*layer.qkv.modules)
        attention.linear[1].weight = weight(*layer.attention_out.modules)
        mlp.linear_0.weight, mlp.linear_0_noact.weight = map(weight, layer.mlp_in.modules)
        mlp.linear_1.weight = weight(*layer.mlp_out.modules)
    spec.register_vocabulary(list(map(str, range(decoder.vocabulary))))
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = decoder.epsilon
    spec.validate()
    spec.optimize(kind)
    spec.save(str(folder))
