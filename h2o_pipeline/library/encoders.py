"""Loads the small models that search and check, on whichever engine is quickest for each."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from tokenizers import Encoding, Tokenizer

from h2o_pipeline import hub
from h2o_pipeline.encoder_settings import encoder_settings
from h2o_pipeline.errors import H2OError, ModelError, UnsupportedModelError, first_line
from h2o_pipeline.library.torch_encoder import LOADING, TorchEncoder
from h2o_pipeline.progress import log

Result = TypeVar("Result")

_LONGEST = 512
_LONGEST_QUESTION = 96  # tokens, so that most of the room is the passage's


class Encoder(Protocol):
    def outputs(self, texts: Sequence[Encoding]) -> list[np.ndarray]:
        """For each text, by the head: hidden states `[tokens, width]`, logits `[labels]`, or `[tokens, 2]`."""


def load_encoder(name: str, folder: Path, head: str = "") -> Encoder:
    """`head` is what follows `AutoModelFor` in transformers, or nothing for the hidden states."""
    settings = encoder_settings()
    if settings.encoder_backend != "torch":
        with LOADING:
            from h2o_pipeline.backends.encoder import load_tuned_encoder

            try:
                if encoder := load_tuned_encoder(name, head, settings):
                    return encoder
            except (H2OError, OSError) as error:
                if settings.encoder_backend == "tuned":
                    raise
                if not isinstance(error, UnsupportedModelError):  # no fault, and nothing that a user can mend
                    log.info("%s runs on torch, which is slower: %s", name, error)
    return TorchEncoder(folder, head)


class PairModel:
    """A model that reads a question and a text together. `role` is its setting's name, and `heads` its kinds."""

    def __init__(self, name: str, role: str, *heads: str) -> None:
        from transformers import AutoTokenizer

        folder = hub.fetch(name)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            kinds = config.get("architectures") or ()
            if not (head := next((head for head in heads for kind in kinds if kind.endswith(head)), "")):
                raise ValueError(f"it was not trained for {heads[0]}")  # transformers would give it random weights
            self._encoder = load_encoder(name, folder, head)
            tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
            self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        except Exception as error:
            raise ModelError(
                f"{name} cannot be used as the {role} ({first_line(error)}). Name another with --{role}, or none."
            ) from error
        self.name, self.config, self.head = name, config, head
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a document's "[SEP]" is text
        self._tokenizer.enable_truncation(min(_LONGEST, config.get("max_position_embeddings", _LONGEST) - 2))

    def read(self, question: str, texts: Sequence[str], use: Callable[[Encoding, np.ndarray], Result]) -> list[Result]:
        """What `use` makes of each pair's tokens and the model's output."""
        if len(offsets := self._tokenizer.encode(question, add_special_tokens=False).offsets) > _LONGEST_QUESTION:
            question = question[: offsets[_LONGEST_QUESTION][0]]
        pairs = [self._tokenizer.encode(question, text) for text in texts]
        return list(map(use, pairs, self._encoder.outputs(pairs)))

    def output(self, first: str, second: str) -> np.ndarray:
        return self._encoder.outputs([self._tokenizer.encode(first, second)])[0]


def once(load: Callable[[str], Result]) -> Callable[[str], Result]:
    """Keeps what was loaded under each name, and lets only one thread load it."""
    cached = cache(load)

    def loaded(name: str) -> Result:
        with LOADING:
            return cached(name)

    return loaded
