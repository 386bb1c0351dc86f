"""Prefill and decode rates of the tuned and torch backends and of llama.cpp, in one run.

All get the same model, threads and token ids, and take turns. Rates are medians, with the least and the greatest.
llama.cpp runs with flash attention on and off, and is credited with the better of each rate. KL is the mean divergence
from fp32 over the same tokens. See `llama_peer.py` for how to install the peer.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import torch
from llama_peer import LlamaCpp, gguf_file
from transformers import AutoTokenizer

from h2o_pipeline.backends import Backend, compile_model, load_backend
from h2o_pipeline.backends.machine import usable_cores
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.generation.padding import windows
from h2o_pipeline.generation.presets import with_preset
from h2o_pipeline.progress import show_progress
from h2o_pipeline.settings import ModelSettings

PEER_FORMATS = {"int8": "Q8_0", "int4": "Q4_0"}
TEXT = Path(__file__).parents[1] / "LICENSE"


class Ours:
    def __init__(self, backend: Backend) -> None:
        self._context = backend.new_context()

    def reset(self) -> None:
        self._context.truncate(0)

    def feed(self, tokens: list[int]) -> None:
        for ids, mask in windows(tokens) if len(tokens) > 1 else [(np.array([tokens]), None)]:
            self._context.forward(ids, mask)

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        self.reset()
        return np.concatenate([self._context.forward(ids, mask, "all")[0] for ids, mask in windows(tokens)])


def rates(engine: Ours | LlamaCpp, prompt: list[int], steps: list[int]) -> tuple[float, float]:
    engine.reset()
    start = time.perf_counter()
    engine.feed(prompt)
    prefilled = time.perf_counter()
    for token in steps:
        engine.feed([token])
    return len(prompt) / (prefilled - start), len(steps) / (time.perf_counter() - prefilled)


def mean_kl(expected: np.ndarray, actual: np.ndarray) -> float:
    p, q = (torch.from_numpy(logits).log_softmax(-1) for logits in (expected, actual))
    return (p.exp() * (p - q)).sum(-1).mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--precision", default="int8", choices=PEER_FORMATS)
    parser.add_argument("--prompt", type=int, default=400, help="tokens")
    parser.add_argument("--steps", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    show_progress()

    threads, kind = usable_cores(), PEER_FORMATS[arguments.precision]
    torch.set_num_threads(threads)
    settings = with_preset(ModelSettings(arguments.model, "tuned", arguments.precision, "cpu"))
    checkpoint = open_checkpoint(settings.model)
    text = " ".join(TEXT.read_text(encoding="utf-8").split()) * 4
    tokens = AutoTokenizer.from_pretrained(checkpoint.folder).encode(text, verbose=False)
    tokens = tokens[: arguments.prompt + arguments.steps]
    gguf = gguf_file(checkpoint, kind, settings.cache / "peers")
    tuned = load_backend(checkpoint, settings)
    engines = {
        "tuned": Ours(tuned),
        "torch": Ours(load_backend(checkpoint, replace(settings, backend="torch", precision="fp32"))),
        "flash": LlamaCpp(gguf, threads, len(tokens) + 64, flash_attention=True),
        "no flash": LlamaCpp(gguf, threads, len(tokens) + 64, flash_attention=False),
    }

    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in engines}
    for _ in range(1 + arguments.rounds):
        for name, engine in engines.items():
            time.sleep(0.3)  # the last engine's threads spin for a while
            samples[name].append(rates(engine, tokens[: arguments.prompt], tokens[arguments.prompt :]))
    by_phase = {name: list(zip(*rounds[1:], strict=True)) for name, rounds in samples.items()}  # after a warm-up
    peer = [max(pair, key=median) for pair in zip(by_phase["flash"], by_phase["no flash"], strict=True)]

    expected = engines["torch"].all_logits(tokens)
    peer_logits = LlamaCpp(gguf, threads, len(tokens) + 64, flash_attention=False, all_logits=True).all_logits(tokens)
    our_bytes = sum(path.stat().st_size for path in compile_model(checkpoint, settings).folder.glob("*.irpa"))
    rows = [
        (f"tuned {arguments.precision}", by_phase["tuned"], engines["tuned"].all_logits(tokens), our_bytes),
        ("torch fp32", by_phase["torch"], expected, None),
        (f"llama.cpp {kind}", peer, peer_logits, gguf.stat().st_size),
    ]
    print(f"{settings.model}, {tuned.info.device}, {threads} threads, {arguments.prompt} + {arguments.steps} tokens\n")
    print("| | prefill, tokens/s | to peer | decode, tokens/s | to peer | KL | weights, MB |\n" + "| --- " * 7 + "|")
    for name, phases, logits, size in rows:
        cells = [
            f"{median(ours):.1f} ({min(ours):.1f} to {max(ours):.1f}) | {median(ours) / median(theirs):.2f}"
            for ours, theirs in zip(phases, peer, strict=True)
        ]
        print(
            f"| {name} | {' | '.join(cells)} | {mean_kl(expected, logits):.4f} | {round(size / 1e6) if size else ''} |"
        )


if __name__ == "__main__":
    main()
