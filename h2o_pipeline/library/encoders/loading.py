"""Loads the small models that search and check, on whichever engine is quickest for each."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from tokenizers import Encoding, Tokenizer

from h2o_pipeline import hub
from h2o_pipeline.errors import H2OError, ModelError, UnsupportedModelError, first_line
from h2o_pipeline.progress import log
from h2o_pipeline.settings import ModelSettings

LOADING = threading.RLock()  # transformers changes global state while it loads
_SETTING_THREADS = threading.Lock()
_BATCH_TOKENS = 1024  # larger batches fall out of the CPU's caches, and are slower
_GPU_BATCH_TOKENS = 8192
_FREE_GPU_BYTES = 10e9  # the default model with full contexts, and all the search models
Result = TypeVar("Result")
_LONGEST = 512
_LONGEST_QUESTION = 96  # tokens, so that most of the room is the passage's


class TorchEncoder:
    """A single text has a further thread, so that a question never waits for an import's batch."""

    def __init__(self, folder: Path, head: str, device: str = "cpu") -> None:
        import torch

        self.model, self._head = _load_quietly(f"AutoModelFor{head}" if head else "AutoModel", folder).to(device), head
        self._cores, self._most = (
            (torch.get_num_threads(), _BATCH_TOKENS) if device == "cpu" else (1, _GPU_BATCH_TOKENS)
        )
        self._batch_threads = _one_core_threads("encode", self._cores)
        self._single_thread = _one_core_threads("encode-one", 1)

    def outputs(self, texts: Sequence[Encoding]) -> list[np.ndarray]:
        batches = list(_batches([len(text) for text in texts], self._cores, self._most))
        threads = self._single_thread if len(texts) == 1 else self._batch_threads
        made = threads.map(self._run, [[texts[index] for index in batch] for batch in batches])
        by_index = {
            index: out
            for batch, outs in zip(batches, made, strict=True)
            for index, out in zip(batch, outs, strict=True)
        }
        return [by_index[index] for index in range(len(texts))]

    def _run(self, texts: list[Encoding]) -> list[np.ndarray]:
        import torch

        def padded(rows: list[list[int]], value: int = 0) -> torch.Tensor:
            width = max(map(len, rows))
            return torch.tensor([row + [value] * (width - len(row)) for row in rows], device=self.model.device)

        config = self.model.config
        inputs = {
            "input_ids": padded([text.ids for text in texts], config.pad_token_id or 0),
            "attention_mask": padded([[1] * len(text) for text in texts]),
        }
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = padded([text.type_ids for text in texts])
        with torch.inference_mode():
            output = self.model(**inputs)
        if self._head == "SequenceClassification":
            return list(output.logits.cpu().numpy())
        rows = torch.stack([output.start_logits, output.end_logits], -1) if self._head else output.last_hidden_state
        return [row[: len(text)] for row, text in zip(rows.cpu().numpy(), texts, strict=True)]


def _batches(lengths: list[int], cores: int, most_tokens: int) -> Iterator[list[int]]:
    """Indices in groups of like length, which wastes little on padding, and enough groups for the cores."""
    most = min(most_tokens, sum(lengths) // cores)
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > most:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _one_core_threads(name: str, count: int) -> ThreadPoolExecutor:
    import torch

    return ThreadPoolExecutor(count, name, _use_one_core, (torch.get_num_threads(),))


def _load_quietly(auto_class: str, folder: Path) -> Any:
    import torch
    import transformers
    from transformers.utils import logging

    with LOADING:
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            load = getattr(transformers, auto_class).from_pretrained
            return load(folder, dtype=torch.float32, local_files_only=True, trust_remote_code=False)
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()


def _use_one_core(usual: int) -> None:
    """For the calling thread alone. Cores that share a batch all stall whenever one of them has other work."""
    import torch

    if torch.backends.openmp.is_available():
        with _SETTING_THREADS:
            torch.get_num_threads()  # torch sets a thread up at its first call, which would undo the next line
            torch.set_num_threads(1)
            # That also set what new threads start with.
            elsewhere = threading.Thread(target=torch.set_num_threads, args=(usual,))
            elsewhere.start()
            elsewhere.join()


class Encoder(Protocol):
    def outputs(self, texts: Sequence[Encoding]) -> list[np.ndarray]:
        """For each text, by the head: hidden states `[tokens, width]`, logits `[labels]`, or `[tokens, 2]`."""


def load_encoder(name: str, folder: Path, settings: ModelSettings, head: str = "") -> Encoder:
    """`head` is what follows `AutoModelFor` in transformers, or nothing for the hidden states."""
    if settings.encoder_backend != "tuned" and (gpu := _gpu_with_room(settings.device)):
        return TorchEncoder(folder, head, gpu)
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


def _gpu_with_room(asked: str) -> str:
    """The language model gains far more from a GPU, so on a small one the search models leave it the room."""
    import torch

    kind, _, number = asked.partition(":")
    if kind not in ("auto", "cuda") or (index := int(number) if number.isdecimal() else 0) >= torch.cuda.device_count():
        return ""
    return f"cuda:{index}" if torch.cuda.mem_get_info(index)[0] >= _FREE_GPU_BYTES else ""


class PairModel:
    """A model that reads a question and a text together. `role` is its setting's name, and `heads` its kinds."""

    def __init__(self, name: str, settings: ModelSettings, role: str, *heads: str) -> None:
        from transformers import AutoTokenizer

        folder = hub.fetch(name)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            kinds = config.get("architectures") or ()
            if not (head := next((head for head in heads for kind in kinds if kind.endswith(head)), "")):
                raise ValueError(f"it was not trained for {heads[0]}")  # transformers would give it random weights
            self._encoder = load_encoder(name, folder, settings, head)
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


def once(load: Callable[[str, ModelSettings], Result]) -> Callable[[str, ModelSettings], Result]:
    """Keeps what was loaded under each name, and lets only one thread load it."""
    cached = cache(load)

    def loaded(name: str, settings: ModelSettings) -> Result:
        with LOADING:
            return cached(name, settings)

    return loaded
