"""Guesses the next tokens from the text so far: an answer from documents mostly repeats its prompt.

The model reads the guesses in the same pass as the last real token. Each token is still chosen from the model's own
logits, and a guess is kept only if it turns out to be that token. So guessing changes no text, greedy or sampled.
"""

from collections.abc import Sequence

import numpy as np

_LONGEST_MATCH = 8


def guess(tokens: Sequence[int], most: int) -> list[int]:
    """What followed the longest earlier copy of the text's end. The longer that copy, the more it ventures."""
    if most < 1:
        return []
    text = np.asarray(tokens)
    ends, length = np.flatnonzero(text[:-1] == text[-1]), 1
    while length < min(_LONGEST_MATCH, len(text)):
        longer = ends[(ends >= length) & (text[ends - length] == text[-1 - length])]
        if not len(longer):
            break
        ends, length = longer, length + 1
    if not len(ends):
        return []
    return list(tokens[ends[-1] + 1 : ends[-1] + 1 + min(most, 2 * length - 1)])
