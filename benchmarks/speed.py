"""The tuned backend against the fastest CPU engines: speed, loss and size, in one run.

The engines take turns on the same model, threads and token ids. Prefill is the time to the first token of a prompt
with nothing cached, and decode is the 32 greedy tokens after it, with no guesses. A whole answer is the greedy reply,
of up to 128 tokens, to the prompt from which `ask` writes for an own-words question; there each engine reuses the last
prompt's opening, and guesses if it can. The share of the int8 peak counts only the layers' matrices. KL is over
Wikipedia and scientific abstracts, and GGUF files are made without an importance matrix.

An engine is ours, llama.cpp, ik_llama.cpp, ctranslate2 or openvino, with its format. The peers' modules say how to
install them. Results gather in a file, so that parts can be run again on their own.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Protocol

import divergence
import numpy as np
import question_sets as sets
import speed_report
from machine_limits import Limits

from h2o_pipeline import H2OTextGenerationPipeline
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.rag import evidence
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.backends import compile_model
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.compiler.cpu import choose_cpu
from h2o_pipeline.generation.presets import with_preset
from h2o_pipeline.generation.prompting.padding import windows
from h2o_pipeline.machine import usable_cores
from h2o_pipeline.progress import log, show_progress
from h2o_pipeline.settings import ModelSettings

STEPS, ANSWER_TOKENS = 32, 128
PEERS = {
    "llama.cpp": ("ggml_peers", "LlamaCpp"),
    "ik_llama.cpp": ("ggml_peers", "IkLlama"),
    "ctranslate2": ("ctranslate2_peer", "CTranslate2"),
    "openvino": ("openvino_peer", "OpenVino"),
}
Figures = Iterator[tuple[str, str, float]]  # an engine, a figure's name, and one sample of it


class Engine(Protocol):
    size: int  # of its weights, in bytes

    def all_logits(self, tokens: list[int]) -> np.ndarray: ...

    def stream(self, prompt: list[int], guesses: int, reuse: bool) -> Iterator[int]:
        """Greedy tokens, on past EOS, until it is closed."""


class Ours:
    def __init__(self, settings: ModelSettings) -> None:
        self.pipeline = H2OTextGenerationPipeline.from_settings(settings)
        folder = compile_model(open_checkpoint(settings.model), settings).folder
        self.size = sum(path.stat().st_size for path in folder.glob("*.irpa"))

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        context = self.pipeline.backend.new_context()
        return np.concatenate([context.forward(ids, mask, "all")[0] for ids, mask in windows(tokens)])

    def stream(self, prompt: list[int], guesses: int, reuse: bool) -> Iterator[int]:
        self.pipeline.engine.most_guesses = guesses
        options = {"ignore_eos": True, "cache_salt": "" if reuse else str(time.time())}
        with self.pipeline.stream_ids(prompt, raw=True, **options) as reply:
            yield from (piece.token for piece in reply.pieces())


class Contest:
    """Each method that gives `Figures` is a part of the benchmark."""

    def __init__(self, run: argparse.Namespace) -> None:
        self.run, self.threads = run, usable_cores()
        self.settings = with_preset(ModelSettings(run.model, "tuned", device="cpu", cpu_variant=run.cpu_variant))
        self.checkpoint, self.folder = open_checkpoint(self.settings.model), self.settings.cache / "peers"
        self.engines = {name: self._engine(*name.split(":")) for name in run.engines}
        self.ours = {name: each for name, each in self.engines.items() if isinstance(each, Ours)}
        for engine in self.engines.values():
            _timed(engine, self.texts[0][:24], 2)  # touches every weight

    @cached_property
    def texts(self) -> list[list[int]]:
        return divergence.token_runs(self.checkpoint, self.run.data)

    def rates(self) -> Figures:
        tokens, limits = np.concatenate(self.texts).tolist(), Limits(choose_cpu(self.run.cpu_variant), self.threads)
        for length in self.run.lengths:
            yield "machine", f"bandwidth {length}", limits.bytes_a_second()
            yield "machine", f"int8 peak {length}", limits.products_a_second()
            for name, engine in self.engines.items():
                first, *_, last = _timed(engine, tokens[:length], 1 + STEPS)
                yield name, f"prefill {length}", length / first
                yield name, f"decode {length}", STEPS / (last - first)
        for name, engine in self.ours.items():  # what a token cannot do without
            spec, layout = engine.pipeline.backend.decoder, engine.pipeline.backend.layout
            outputs = spec.qkv_width + spec.heads * spec.head_width + 3 * spec.mlp_width
            yield name, "products", len(spec.layers) * spec.width * outputs
            for length in set(self.run.lengths):
                yield name, f"bytes {length}", engine.size + layout.size(64) // 64 * 2 * (length + STEPS // 2)

    def answers(self) -> Figures:
        pipeline = next(iter(self.ours.values())).pipeline
        for prompt in list(self._real_prompts(pipeline)):
            for name, engine in self.engines.items():
                times = _timed(engine, prompt, ANSWER_TOKENS, pipeline.engine.eos_ids)
                yield name, "answer", times[-1]
                yield name, "answer tokens", len(times)

    def loss(self) -> Figures:
        texts = self.texts[: self.run.texts]
        expected = divergence.reference_logits(self.checkpoint, texts, self.folder)
        for name, engine in self.engines.items():
            yield name, "size", engine.size
            yield from ((name, "KL", value) for value in divergence.divergences(expected, texts, engine.all_logits))

    def _engine(self, name: str, kind: str) -> Engine:
        if name == "ours":
            return Ours(replace(self.settings, precision=kind))
        module, peer = PEERS[name]
        return getattr(import_module(module), peer)(self.checkpoint, kind, self.folder, self.threads)

    def _real_prompts(self, pipeline: H2OTextGenerationPipeline) -> Iterator[list[int]]:
        folder = self.run.data / "own-words"
        cases = [each for each in sets.json_lines(folder / "questions.jsonl") if not each["history"]]
        documents = {path.name: path for path in sorted(folder.glob("*/*"))}
        with sets.collection_of(sets.QuestionSet("own-words", documents, []), self.run.out) as collection:
            for text in (case["question"] for case in cases[: self.run.questions]):
                request = Request(Question(text), collection, pipeline)
                passages = evidence.first_look(text, evidence.search(text, request), "look_up", request)
                yield pipeline.encode(Brief(text, tuple(passages)).messages(TASKS["answer"]["write"], request))


def _timed(engine: Engine, prompt: list[int], most: int, ends: set[int] | None = None) -> list[float]:
    """The seconds until each token. With `ends`, it is a whole answer."""
    time.sleep(0.3)  # the last engine's threads spin for a while
    start, times = time.perf_counter(), []
    with closing(engine.stream(prompt, ModelSettings.guesses if ends else 0, bool(ends))) as tokens:
        for token in islice(tokens, most):
            times.append(time.perf_counter() - start)
            if token in (ends or ()):
                break
    return times


def main() -> None:
    parts = ("rates", "loss", "answers")
    engines = ["ours:int6", "ik_llama.cpp:Q6_0", "ik_llama.cpp:Q8_0", "ctranslate2:int8", "openvino:int8"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("--model", default=ModelSettings.model)
    parser.add_argument("--engines", nargs="+", default=engines, metavar="NAME:FORMAT")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cpu-variant", default="auto", help="build the peers for the same instructions")
    parser.add_argument("--lengths", nargs="+", type=int, default=[400, 2000] * 3, help="a round for each")
    parser.add_argument("--texts", type=int, default=divergence.TEXTS, help="of 512 tokens, for the loss")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--out", type=Path, default=Path(".benchmarks"), help="for the results")
    run = parser.parse_args()
    saved = run.out / f"speed-{Path(run.model).name}.json"
    run.out.mkdir(parents=True, exist_ok=True)
    show_progress()

    results, contest = json.loads(saved.read_text()) if saved.exists() else {}, Contest(run)
    for part in run.parts:
        samples = defaultdict(list)
        for engine, figure, value in getattr(contest, part)():
            log.info("%s, %s: %.4g", engine, figure, value)
            samples[f"{engine}, {figure}"].append(value)
            saved.write_text(json.dumps(results := results | samples, indent=1))
    print(speed_report.table(results))


if __name__ == "__main__":
    main()
