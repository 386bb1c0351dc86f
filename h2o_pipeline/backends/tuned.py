"""Runs the decoder that `compiler/` emits: quantised weights, and a cache that is changed in place."""

import mmap
from pathlib import Path

import iree.runtime as rt
import numpy as np
from transformers import PreTrainedConfig

from h2o_pipeline.backends.base import Backend, BackendInfo, Context, Output, memory_guard
from h2o_pipeline.backends.runtime import load_module
from h2o_pipeline.compiler import WINDOW
from h2o_pipeline.compiler.architectures import describe
from h2o_pipeline.compiler.architectures.rotary import rotary_of
from h2o_pipeline.compiler.kernels.common import HEADER_FIELDS
from h2o_pipeline.compiler.kernels.kv_cache import CacheLayout
from h2o_pipeline.compiler.quantise import WeightFormat

_CACHE_TYPES = {"f16": (np.float16, rt.HalElementType.FLOAT_16), "f32": (np.float32, rt.HalElementType.FLOAT_32)}


class TunedBackend(Backend):
    def __init__(
        self,
        info: BackendInfo,
        config: PreTrainedConfig,
        context_length: int,
        compiled: Path,
        format: WeightFormat,
        device: rt.HalDevice,
    ) -> None:
        super().__init__(info, config, context_length)
        self.decoder = describe(config)
        self.rotary = rotary_of(config, self.decoder.head_width)
        self.layout = CacheLayout(self.decoder, format)
        self.device = device
        module = load_module(compiled, device)
        self.entries = {name: module[name] for name in ("window", "step", "logits", "hidden_window", "hidden_step")}

    def new_context(self) -> "TunedContext":
        with memory_guard(self.info.model):
            return TunedContext(self)


class TunedContext(Context):
    backend: TunedBackend

    def __init__(self, backend: TunedBackend) -> None:
        super().__init__(backend)
        size = backend.layout.size(backend.context_length)
        dtype, element_type = _CACHE_TYPES[backend.layout.element]
        # The system hands out an anonymous map's pages only as they are written.
        private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
        self.cache = np.frombuffer(mmap.mmap(-1, size * np.dtype(dtype).itemsize, **private), dtype)
        buffer = backend.device.allocator.import_host_allocation(
            self.cache,
            memory_type=int(rt.MemoryType.HOST_LOCAL | rt.MemoryType.DEVICE_VISIBLE),
            allowed_usage=int(rt.BufferUsage.DEFAULT | rt.BufferUsage.MAPPING),
        )
        self._cache_view = rt.HalBufferView(buffer, [size], int(element_type))

    def _append(self, tokens: list[int], output: Output) -> np.ndarray:
        backend, count = self.backend, len(tokens)
        entry, rows = ("window", WINDOW) if count > 1 else ("step", 1)
        header = np.zeros(HEADER_FIELDS + rows, np.int32)
        header[: HEADER_FIELDS + count] = [len(self), count, *tokens]
        angles = backend.rotary.angles(len(self), rows).ravel()
        logits, states, _ = backend.entries[entry](header, angles, self._cache_view)
        if output == "hidden":
            return _real_part(backend.entries[f"hidden_{entry}"](header, states), rows, count, backend.decoder.width)
        if output == "all" and count > 1:
            return _real_part(backend.entries["logits"](header, states), rows, count, backend.vocabulary)
        last = _real_part(logits, 1, 1, backend.vocabulary)
        return last if output == "all" else last[0]

    def _copy_cache(self, source: Context, length: int) -> None:
        assert isinstance(source, TunedContext)
        size = self.backend.layout.size(length)
        self.cache[:size] = source.cache[:size]


def _real_part(result: rt.DeviceArray, rows: int, real_rows: int, width: int) -> np.ndarray:
    return result.to_host().reshape(1, rows, -1)[:, :real_rows, :width].copy()
