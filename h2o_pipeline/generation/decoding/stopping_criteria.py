"""h2oGPT's `get_stopping`: our stops as criteria for transformers' own `generate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import (
    MaxLengthCriteria,
    MaxTimeCriteria,
    PreTrainedTokenizerBase,
    StoppingCriteria,
    StoppingCriteriaList,
)

from h2o_pipeline.generation.decoding.stops import Stop, StopScanner, make_stops
from h2o_pipeline.generation.prompting.prompt_types import find_format


class StopOnText(StoppingCriteria):
    """Matches decoded text, so a stop is found however it was split into tokens.

    It serves one generation at a time. A call that does not continue the last one starts a new generation, whose
    prompt is all but the last token.
    """

    def __init__(self, stops: Sequence[Stop], tokenizer: PreTrainedTokenizerBase) -> None:
        self.stops, self.tokenizer = stops, tokenizer
        self._prompt_length = 0
        self._last_ids: torch.Tensor | None = None

    def __call__(self, input_ids: torch.Tensor, scores: Any = None, **kwargs: Any) -> Any:
        if self._last_ids is None or not torch.equal(input_ids[:, :-1], self._last_ids):
            self._prompt_length = input_ids.shape[1] - 1
        self._last_ids = input_ids
        done = [self._has_stop(row[self._prompt_length :].tolist()) for row in input_ids]
        return torch.tensor(done, dtype=torch.bool, device=input_ids.device)

    def _has_stop(self, tokens: list[int]) -> bool:
        scanner = StopScanner(self.stops)
        scanner.feed(str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)), last=True)
        return scanner.stopped_by is not None


def get_stopping(
    prompt_type: object,
    prompt_dict: Mapping[str, Any] | str | None,
    tokenizer: PreTrainedTokenizerBase,
    device: object = None,
    human: str = "<human>:",
    bot: str = "<bot>:",
    model_max_length: int | None = None,
    stop: str | Sequence[str] | None = None,
    encounters: Sequence[int] = (),
    max_time: float | None = None,
) -> StoppingCriteriaList:
    """The prompt type's stops, the caller's, and EOS. `device` is not needed: the result follows the ids' device."""
    format = find_format(prompt_type, prompt_dict)
    own = [text.replace("<human>:", human).replace("<bot>:", bot) for text in format.stops]
    stops = [*make_stops(own, format.encounters), *make_stops(stop, encounters), *make_stops(tokenizer.eos_token)]
    criteria = StoppingCriteriaList([StopOnText(stops, tokenizer)])
    if model_max_length:
        criteria.append(MaxLengthCriteria(model_max_length))
    if max_time is not None:
        criteria.append(MaxTimeCriteria(max_time))
    return criteria
