import json

import numpy as np
import pytest
import torch
from transformers import (
    FalconConfig,
    GPT2Config,
    GraniteConfig,
    LlamaConfig,
    MistralConfig,
    Qwen2Config,
    Qwen3Config,
    SmolLM3Config,
)

from h2o_pipeline.compiler.architectures import describe
from h2o_pipeline.errors import ModelError, UnsupportedModelError
from tests.models import TINY, TINY_FALCON, feed, load, random_tokens, reference_logits, save_random_model, step

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
YARN = {"rope_type": "yarn", "rope_theta": 1000.0, "factor": 4.0, "original_max_position_embeddings": 256}
FAMILIES = {
    "llama3": LlamaConfig(**TINY, rope_parameters=LLAMA3_ROPE, attention_bias=True, mlp_bias=True),
    "mistral": MistralConfig(**TINY, sliding_window=70, head_dim=80),
    "qwen2": Qwen2Config(**TINY, use_sliding_window=True, sliding_window=9, max_window_layers=1, rope_parameters=YARN),
    "qwen3": Qwen3Config(**TINY, head_dim=128, tie_word_embeddings=True),
    "smollm3": SmolLM3Config(**TINY | {"num_hidden_layers": 4}),
    "granite": GraniteConfig(
        **TINY,
        tie_word_embeddings=True,
        attention_bias=True,
        embedding_multiplier=12.0,
        attention_multiplier=0.1,
        residual_multiplier=0.22,
        logits_scaling=8.0,
    ),
    "falcon": FalconConfig(**TINY_FALCON),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_matches_transformers_from_a_sharded_checkpoint(family, tmp_path):
    model = save_random_model(tmp_path, FAMILIES[family], max_shard_size="100KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    tokens = random_tokens(460)
    backend = load(tmp_path, backend="tuned", precision="fp32")

    context = backend.new_context()
    logits = np.concatenate([feed(context, tokens[:445]), step(context, tokens[445:])])
    np.testing.assert_allclose(logits, reference_logits(model, tokens), atol=2e-3)
    hidden = model(torch.tensor([tokens[:30]]), output_hidden_states=True).hidden_states[-1][0]
    np.testing.assert_allclose(feed(backend.new_context(), tokens[:30], "hidden"), hidden, atol=2e-3)


@pytest.mark.parametrize(
    ("config", "feature"),
    [
        (GPT2Config(), "model_type"),
        (LlamaConfig(hidden_act="gelu"), "hidden_act"),
        (LlamaConfig(rope_parameters={"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}), "rope_type"),
        (LlamaConfig(partial_rotary_factor=0.5), "partial_rotary_factor"),
        (LlamaConfig(quantization_config={"quant_method": "gptq"}), "quantization_config"),
        (FalconConfig(alibi=True), "alibi"),
        (FalconConfig(new_decoder_architecture=True), "new_decoder_architecture"),
        (FalconConfig(parallel_attn=False), "parallel_attn"),
    ],
)
def test_a_feature_that_is_not_implemented_is_refused_by_name(config, feature):
    with pytest.raises(UnsupportedModelError, match=f"{feature}.*--backend torch"):
        describe(config)


def test_an_early_falcon_with_pickled_weights_and_old_config_names_loads(tmp_path):
    model = save_random_model(tmp_path, FalconConfig(**TINY_FALCON))
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    old_config = {"model_type": "RefinedWebModel", "n_layer": 2, "n_head": 7, "hidden_size": 84, "vocab_size": 211}
    (tmp_path / "config.json").write_text(json.dumps(old_config | {"auto_map": {"AutoConfig": "theirs.RWConfig"}}))
    tokens = random_tokens(20)
    for backend in ("tuned", "torch"):
        logits = feed(load(tmp_path, backend=backend, precision="fp32").new_context(), tokens)
        np.testing.assert_allclose(logits, reference_logits(model, tokens), atol=2e-3)


@pytest.mark.parametrize("backend", ["tuned", "torch"])
@pytest.mark.parametrize("change", [{"intermediate_size": 128}, {"num_hidden_layers": 3}])
def test_weights_that_disagree_with_their_config_are_refused(tmp_path, change, backend):
    save_random_model(tmp_path, LlamaConfig(**TINY))
    LlamaConfig(**TINY | change).save_pretrained(tmp_path)
    with pytest.raises(ModelError):
        load(tmp_path, backend=backend)
