"""The embedder and the reranker on torch, ONNX Runtime and IREE, taking turns on the same passages.

ONNX Runtime needs `pip install onnx onnxscript` to export the models. It gets what suits torch: a text on each core.
The error is the length of the difference from torch's outputs, over their length.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import question_sets as sets
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Encoding, Tokenizer

from h2o_pipeline import hub
from h2o_pipeline.backends.encoder import load_tuned_encoder
from h2o_pipeline.library.encoders.cross_encoders import ENGLISH_RERANKER
from h2o_pipeline.library.encoders.loading import TorchEncoder
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from h2o_pipeline.machine import usable_cores
from h2o_pipeline.settings import ModelSettings

# The model, its head, and how many passages it is given.
WORK = {
    "embedder": (DEFAULT_EMBEDDER, "", 16),
    "reranker": (ENGLISH_RERANKER, "SequenceClassification", 16),
}


class Onnx:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session, self._threads = onnxruntime.InferenceSession(path, options), ThreadPoolExecutor(usable_cores())

    def outputs(self, texts: Sequence[Encoding]) -> list[np.ndarray]:
        return list(self._threads.map(self._run, texts))

    def _run(self, text: Encoding) -> np.ndarray:
        return self._session.run(None, {"ids": np.array([text.ids]), "types": np.array([text.type_ids])})[0][0]


def export(model: torch.nn.Module, path: Path) -> None:
    class Plain(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
            return self.model(input_ids=ids, token_type_ids=types)[0]

    example, names = (torch.full((1, 9), 100), torch.zeros(1, 9, dtype=torch.int64)), ["ids", "types"]
    axes = {name: {1: "tokens"} for name in names}
    torch.onnx.export(Plain().eval(), example, path, input_names=names, dynamic_axes=axes, dynamo=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("--rounds", type=int, default=5)
    run = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    passages = [str(text)[:800] for text in sets.xquad(run.data, "en").documents.values()]
    print("| model | engine | seconds | times torch's speed | error |\n" + "| --- " * 5 + "|")
    for role, (name, head, count) in WORK.items():
        folder = hub.fetch(name)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(256)
        texts = tokenizer.encode_batch([("Who won the game?", text) if head else text for text in passages[:count]])
        reference = TorchEncoder(folder, head)
        with tempfile.TemporaryDirectory() as scratch:
            floats, integers = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
            export(reference.model, floats)
            quantize_dynamic(floats, integers, per_channel=True, reduce_range=True)
            engines = {"torch fp32": reference, "ONNX Runtime fp32": Onnx(floats), "ONNX Runtime int8": Onnx(integers)}
        engines["IREE int8"] = load_tuned_encoder(name, head, ModelSettings(encoder_backend="tuned"))
        results = {label: np.concatenate(engine.outputs(texts)) for label, engine in engines.items()}
        seconds: dict[str, list[float]] = {label: [] for label in engines}
        for _ in range(run.rounds):
            for label, engine in engines.items():
                start = time.perf_counter()
                engine.outputs(texts)
                seconds[label].append(time.perf_counter() - start)
        expected, usual = results["torch fp32"], median(seconds["torch fp32"])
        for label, samples in seconds.items():
            error = np.linalg.norm(results[label] - expected) / np.linalg.norm(expected)
            print(f"| {role} | {label} | {median(samples):.2f} | {usual / median(samples):.2f} | {error:.1%} |")


if __name__ == "__main__":
    main()
