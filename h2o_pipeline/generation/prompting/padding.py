"""Fits a prompt to the compiled model's window of 400 tokens."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from h2o_pipeline.compiler import WINDOW
from h2o_pipeline.errors import SettingError

FALCON_PAD_ID = 11  # h2oGPT's choice; padding is masked, so any id does


def pad_or_truncate_inputs(
    input_ids: Any,
    attention_mask: Any,
    max_padding_length: int = WINDOW,
    do_truncation: bool = False,
    pad_token_id: int = FALCON_PAD_ID,
) -> tuple[Any, Any]:
    """Pads `[batch, n]` ids and mask on the left. Tensors give tensors; anything else gives numpy arrays.

    Longer input keeps its last `max_padding_length` tokens with `do_truncation`. Without it nothing is lost: the
    result is a whole number of windows.
    """
    as_array = torch.as_tensor if isinstance(input_ids, torch.Tensor) else np.asarray
    ids, mask = (torch.as_tensor(values, dtype=torch.int64) for values in (input_ids, attention_mask))
    if ids.ndim != 2 or ids.shape != mask.shape or max_padding_length < 1:
        raise SettingError(
            f"Ids of shape {list(ids.shape)} and a mask of shape {list(mask.shape)} cannot be padded to "
            f"{max_padding_length}. Give both as [1, n], and a length from 1 up."
        )
    if do_truncation:
        ids, mask = ids[:, -max_padding_length:], mask[:, -max_padding_length:]
    missing = -ids.shape[1] % max_padding_length if ids.shape[1] else max_padding_length
    pad = torch.nn.functional.pad
    return as_array(pad(ids, (missing, 0), value=pad_token_id)), as_array(pad(mask, (missing, 0), value=0))


def windows(tokens: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The ids and mask of each successive window. Only the first has padding."""
    ids, mask = pad_or_truncate_inputs([tokens], [[1] * len(tokens)])
    for start in range(0, ids.shape[1], WINDOW):
        yield ids[:, start : start + WINDOW], mask[:, start : start + WINDOW]


def limit_prompt(
    prompt_text: str, tokenizer: PreTrainedTokenizerBase, max_prompt_length: int | None = None
) -> tuple[str, int | None]:
    """The end of the text that fits in the tokenizer's and the caller's limit, and its number of tokens."""
    limits = [n for n in (getattr(tokenizer, "model_max_length", None), max_prompt_length) if n is not None]
    if not limits:
        return prompt_text, None

    def count(start: int) -> int:
        return len(tokenizer(prompt_text[start:], verbose=False)["input_ids"])

    if (whole := count(0)) <= min(limits):
        return prompt_text, whole
    too_early, fits = 0, len(prompt_text)
    while fits - too_early > 1:
        middle = (too_early + fits) // 2
        too_early, fits = (too_early, middle) if count(middle) <= min(limits) else (middle, fits)
    return prompt_text[fits:], count(fits)
