"""Pipelines on the real small model, and a way to make it say exactly what a test needs."""

from functools import cache

import torch

from h2o_pipeline import H2OTextGenerationPipeline
from tests.models import SMALL, small_tokenizer


@cache
def _loaded():
    return H2OTextGenerationPipeline.from_pretrained(SMALL, backend="tuned")


def make_pipeline(**options):
    """A new pipeline, with a pool of its own, on the one loaded model."""
    loaded = _loaded()
    return H2OTextGenerationPipeline(loaded.model, loaded.tokenizer, backend=loaded.backend, **options)


def says(*pieces):
    """Options that force these pieces, each tokenised alone, and then EOS."""
    tokenizer = small_tokenizer()
    tokens = [token for piece in pieces for token in ([piece] if isinstance(piece, int) else tokenizer.encode(piece))]
    remaining = iter(tokens)

    def force(input_ids, scores):
        forced = torch.full_like(scores, -torch.inf)
        forced[0, next(remaining, tokenizer.eos_token_id)] = 0
        return forced

    return {"logits_processor": [force]}


def text_of(result):
    return result[0]["generated_text"]
