"""Runs a model that `torch.export` traced. It has no cache: every call computes the last 400 tokens afresh."""

from pathlib import Path

import iree.runtime as rt
import numpy as np
from transformers import PreTrainedConfig

from h2o_pipeline.backends.base import Backend, BackendInfo, Context, Output
from h2o_pipeline.backends.runtime import load_module, read_back
from h2o_pipeline.compiler import WINDOW
from h2o_pipeline.errors import SettingError


class ExportedBackend(Backend):
    slides = True

    def __init__(
        self, info: BackendInfo, config: PreTrainedConfig, context_length: int, compiled: Path, device: rt.HalDevice
    ) -> None:
        super().__init__(info, config, context_length)
        self.device = device
        self.entry = load_module(compiled, device)["forward"]

    def new_context(self) -> "ExportedContext":
        return ExportedContext(self)


class ExportedContext(Context):
    backend: ExportedBackend

    def _append(self, tokens: list[int], output: Output) -> np.ndarray:
        if output != "last":
            raise SettingError("The exported backend gives only the last token's logits. Use the tuned or torch one.")
        visible = (self.tokens + tokens)[-self.backend.context_length :]
        ids, mask = np.zeros((2, 1, WINDOW), np.int32)
        ids[0, -len(visible) :], mask[0, -len(visible) :] = visible, 1
        return read_back(self.backend.entry(ids, mask), self.backend.device)

    def _copy_cache(self, source: Context, length: int) -> None:
        """The tokens are all the state that there is."""
