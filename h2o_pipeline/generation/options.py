"""The options of one generation, under transformers' names. One that cannot be honoured is an error."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.stops import Stop, make_stops

DEFAULT_NEW_TOKENS = 256


@dataclass(frozen=True)
class Options:
    max_new_tokens: int | None = None
    max_length: int | None = None  # prompt and answer together; `max_new_tokens` overrides it
    min_new_tokens: int = 0
    max_time: float | None = None
    stop: str | Sequence[str] = ()
    encounters: Sequence[int] = ()
    eos_token_id: int | Sequence[int] | None = None
    ignore_eos: bool = False
    do_sample: bool | None = None  # None: sample if any of the next four is given
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    seed: int | None = None
    logits_processor: Sequence[Callable[..., Any]] = ()
    stopping_criteria: Sequence[Callable[..., Any]] = ()
    streamer: Any = None

    @property
    def samples(self) -> bool:
        if self.temperature is not None and self.temperature < 1e-5:
            return False
        if self.do_sample is not None:
            return self.do_sample
        return any(value is not None for value in (self.temperature, self.top_k, self.top_p, self.min_p))

    @property
    def stops(self) -> list[Stop]:
        return make_stops(self.stop, self.encounters)

    def new_tokens(self, prompt_length: int) -> int:
        if self.max_new_tokens is not None:
            return self.max_new_tokens
        if self.max_length is None:
            return max(DEFAULT_NEW_TOKENS, self.min_new_tokens)
        if self.max_length <= prompt_length:
            raise SettingError(f"max_length is {self.max_length}, but the prompt has {prompt_length} tokens. Raise it.")
        return self.max_length - prompt_length


# The kind of number, and its least and greatest value.
_RANGES: dict[str, tuple[type, float, float]] = {
    "max_new_tokens": (Integral, 1, math.inf),
    "max_length": (Integral, 1, math.inf),
    "min_new_tokens": (Integral, 0, math.inf),
    "max_time": (Real, 0, math.inf),
    "temperature": (Real, 0, 1e6),
    "top_k": (Integral, 0, math.inf),
    "top_p": (Real, 0, 1),
    "min_p": (Real, 0, 1),
    "repetition_penalty": (Real, 0.001, 1e6),
    "no_repeat_ngram_size": (Integral, 0, math.inf),
    "seed": (Integral, -math.inf, math.inf),
}
_OTHER_NAMES = {"stop_sequence": "stop", "stop_strings": "stop", "random_seed": "seed"}
_ONLY_VALUE = {"num_beams": 1, "num_return_sequences": 1}
# These cannot change the text of one unpadded sequence.
_IMMATERIAL = ("pad_token_id", "bos_token_id", "use_cache", "transformers_version", "_from_model_config")


def parse_options(given: Mapping[str, Any]) -> Options:
    given = dict(given)
    if (config := given.pop("generation_config", None)) is not None:
        given = config.to_diff_dict() | given
    known = [field.name for field in fields(Options)]
    values: dict[str, Any] = {}
    for given_name, value in given.items():
        name = _OTHER_NAMES.get(given_name, given_name)
        if name in _IMMATERIAL or (name in _ONLY_VALUE and value in (None, _ONLY_VALUE[name])):
            continue
        if name in _ONLY_VALUE:
            raise SettingError(f"{name}={value!r} is not implemented. Leave it at {_ONLY_VALUE[name]}.")
        if name not in known:
            raise SettingError(f"There is no generation option {name!r}. The options are: {', '.join(known)}.")
        if value is not None:
            values[name] = _checked_number(name, value) if name in _RANGES else value
    options = Options(**values)
    make_stops(options.stop, options.encounters)
    return options


def _checked_number(name: str, value: Any) -> float:
    kind, least, most = _RANGES[name]
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= number <= most:
        wanted = "a whole number" if kind is Integral else "a number"
        span = "" if least == -math.inf else f" from {least:g} " + ("up" if most == math.inf else f"to {most:g}")
        raise SettingError(f"{name} is {value!r}. Give {wanted}{span}.")
    return int(number) if kind is Integral else float(number)
