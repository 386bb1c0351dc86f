"""OpenVINO as a peer, through its GenAI pipeline, with its own prompt lookup and prefix cache.

pip install openvino-genai

Its exporter needs an older transformers, so `pip install optimum-intel` in an environment of its own, and put that
one's `optimum-cli` on the PATH.
"""

import queue
import subprocess
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import openvino
import openvino_genai as genai

from h2o_pipeline.compiler.checkpoint import Checkpoint

_MOST_TOKENS = 256


class _Tokens(genai.StreamerBase):
    def __init__(self) -> None:
        super().__init__()
        self.made: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self.status = genai.StreamingStatus.RUNNING

    def write(self, tokens: int | list[int]) -> genai.StreamingStatus:
        for token in np.atleast_1d(tokens).tolist():
            self.made.put(token)
        return self.status

    def end(self) -> None:
        self.made.put(None)


class OpenVino:
    """`kind` is a weight format, such as int8."""

    def __init__(self, checkpoint: Checkpoint, kind: str, folder: Path, threads: int) -> None:
        self._folder = folder / f"{Path(checkpoint.name).name}-{checkpoint.commit or 'local'}-openvino-{kind}"
        if not (weights := self._folder / "openvino_model.bin").exists():
            options = ["--task", "text-generation-with-past", "--weight-format", kind, "--model", checkpoint.folder]
            subprocess.run(["optimum-cli", "export", "openvino", *options, self._folder], check=True)
        self.size, self._options = weights.stat().st_size, {"INFERENCE_NUM_THREADS": threads}
        self._pipelines: dict[bool, genai.LLMPipeline] = {}

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        self._plain.reset_state()
        ids, places = np.array([tokens]), np.arange(len(tokens))[None]
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": places, "beam_idx": [0]}
        return self._plain.infer({name: np.asarray(value) for name, value in given.items()})[0][0]

    def stream(self, prompt: list[int], guesses: int, reuse: bool) -> Iterator[int]:
        if reuse not in self._pipelines:
            scheduler = genai.SchedulerConfig()
            scheduler.enable_prefix_caching, scheduler.max_num_batched_tokens = reuse, 512
            options = self._options | {"scheduler_config": scheduler} | ({"prompt_lookup": True} if guesses else {})
            self._pipelines = {reuse: genai.LLMPipeline(self._folder, "CPU", **options)}
        config = genai.GenerationConfig(max_new_tokens=_MOST_TOKENS, ignore_eos=True)
        if guesses:
            config.num_assistant_tokens, config.max_ngram_size = min(guesses, 3), 3
        tokens, ids = _Tokens(), openvino.Tensor(np.array([prompt]))
        writing = threading.Thread(target=self._pipelines[reuse].generate, args=(ids, config, tokens))
        writing.start()
        try:
            yield from iter(tokens.made.get, None)
        finally:
            tokens.status = genai.StreamingStatus.CANCEL
            writing.join()

    @cached_property
    def _plain(self) -> openvino.InferRequest:
        """The pipeline gives no logits."""
        return openvino.compile_model(self._folder / "openvino_model.xml", "CPU", self._options).create_infer_request()
