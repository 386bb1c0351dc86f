"""The backends and the search models on a CUDA GPU: their speed, and how far they are from fp32 on the CPU.

Prefill is the time to the first token of a prompt with nothing cached, and decode is the 32 greedy tokens after it. The
error of a language model is the spread of its logits' differences over the spread of the logits, and that of a search
model is the length of the difference over the length of the output. Each rate is the median of three rounds.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
import torch
from transformers import AutoTokenizer

from h2o_pipeline import H2OTextGenerationPipeline, hub
from h2o_pipeline.backends.verification import relative_error
from h2o_pipeline.compiler.calibration import sample_tokens
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.compiler.reference import float_logits
from h2o_pipeline.library.encoders.cross_encoders import ENGLISH_RERANKER
from h2o_pipeline.library.encoders.loading import TorchEncoder, load_encoder
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from h2o_pipeline.settings import AnswerSettings, ModelSettings

STEPS, ROUNDS, PASSAGES = 32, 3, 256
LENGTHS = {"torch": (400, 2000), "exported": (360,)}  # an exported model's prompt and answer share 400 tokens
SEARCH = {
    "embedder": DEFAULT_EMBEDDER,
    "reranker": ENGLISH_RERANKER,
    "reader": AnswerSettings.reader,
    "judge": AnswerSettings.judge,
}
Row = tuple[str, str]


def language_model(model: str, backend: str) -> Iterator[Row]:
    pipeline = H2OTextGenerationPipeline.from_settings(ModelSettings(model, backend, device="cuda", guesses=0))
    checkpoint, context = open_checkpoint(model), pipeline.backend.new_context()
    tokens = sample_tokens(checkpoint, pipeline.backend.vocabulary)
    actual = np.concatenate([context.forward([tokens[at : at + 8]]) for at in range(0, 64, 8)])
    error = relative_error(float_logits(checkpoint, tokens[:64])[7::8], actual)
    yield f"{backend}, {pipeline.backend.info.precision}: error", f"{error:.1%}"

    def rates(length: int) -> tuple[float, float]:
        options = {"ignore_eos": True, "cache_salt": str(time.time()), "max_new_tokens": 1 + STEPS}
        start = time.perf_counter()
        with pipeline.stream_ids((tokens * length)[:length], raw=True, **options) as reply:
            first, *_, last = (time.perf_counter() for piece in reply.pieces() if piece.token is not None)
        return length / (first - start), STEPS / (last - first)

    for length in LENGTHS[backend]:
        prefill, decode = np.median([rates(length) for _ in range(1 + ROUNDS)][1:], axis=0)
        yield f"{backend}: prefill to {length}; decode after it", f"{prefill:,.0f}; {decode:.1f} tokens a second"


def search_model(role: str, name: str) -> Iterator[Row]:
    folder, head = hub.fetch(name), "" if role == "embedder" else "SequenceClassification"
    tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.no_padding()
    words = __doc__.split() * 3
    texts = [tokenizer.encode(" ".join(words[at % 50 :][: 60 + at % 61])) for at in range(PASSAGES)]
    encoder = load_encoder(name, folder, ModelSettings(device="cuda"), head)
    if not isinstance(encoder, TorchEncoder) or encoder.model.device.type != "cuda":
        raise SystemExit(f"{name} did not go to the GPU, which may have too little free memory.")
    expected, actual = (np.concatenate(each.outputs(texts[:16])) for each in (TorchEncoder(folder, head), encoder))
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    yield role, f"{PASSAGES / _seconds(lambda: encoder.outputs(texts)):,.0f} passages a second; error {error:.0e}"


def _seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median([once() for _ in range(1 + ROUNDS)][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=ModelSettings.model)
    parser.add_argument("--parts", nargs="+", choices=[*LENGTHS, *SEARCH], default=[*LENGTHS, *SEARCH])
    for role, name in SEARCH.items():
        parser.add_argument(f"--{role}", default=name)
    run = parser.parse_args()
    print(f"| {torch.cuda.get_device_name()} | |\n| --- | --- |")
    for part in run.parts:
        rows = language_model(run.model, part) if part in LENGTHS else search_model(part, getattr(run, part))
        for figure, value in rows:
            print(f"| {figure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
