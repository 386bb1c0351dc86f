"""How likely the model found a token, before any temperature, penalty or schema."""

from collections.abc import Callable

import numpy as np

from h2o_pipeline.generation.text_model import Logprob


def logprob_of(
    token: int, logits: np.ndarray, alternatives: int, spell: Callable[[int], bytes], allowed: np.ndarray | None = None
) -> Logprob:
    """`logits` is one row. `spell` gives a token's bytes. `allowed` is a mask that limits the alternatives."""
    shifted = logits.astype(np.float64) - logits.max()
    values = shifted - np.log(np.exp(shifted).sum())
    ids = np.arange(len(values)) if allowed is None else np.flatnonzero(allowed)
    count = min(alternatives, len(ids))
    best = ids[np.argpartition(-values[ids], count - 1)[:count]].tolist() if count else []
    likeliest = tuple(Logprob(spell(id), float(values[id])) for id in sorted(best, key=lambda id: (-values[id], id)))
    return Logprob(spell(token), float(values[token]), likeliest)
