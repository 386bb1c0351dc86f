"""llama.cpp and its fork ik_llama.cpp as peers. Each quantises the checkpoint with its own tools, and reads token ids.

Both must be built for this CPU, since prebuilt copies use only the oldest instructions. For llama.cpp:

    CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF" pip install --no-binary llama-cpp-python llama-cpp-python gguf

For the fork, install cffi, and set IK_LLAMA to a checkout whose folder `build` holds its shared libraries.
"""

import ctypes
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from gguf_conversion import write_gguf

from h2o_pipeline.compiler.checkpoint import Checkpoint
from h2o_pipeline.generation.decoding.pool import shared_prefix
from h2o_pipeline.generation.decoding.speculative import guess

CONTEXT, _BATCH = 2304, 512
_FORK = """
enum llama_ftype { LLAMA_FTYPE_MOSTLY_Q4_0, LLAMA_FTYPE_MOSTLY_Q6_0, LLAMA_FTYPE_MOSTLY_Q6_K,
    LLAMA_FTYPE_MOSTLY_Q8_0, ... };
struct llama_model_params { bool use_mmap, repack_tensors; ...; };
struct llama_context_params { uint32_t n_ctx, n_threads, n_threads_batch; bool flash_attn; ...; };
struct llama_model_quantize_params { enum llama_ftype ftype; ...; };
struct llama_batch { int32_t n_tokens, *token, *pos, *n_seq_id, **seq_id; int8_t *logits; ...; };
struct llama_model_params llama_model_default_params(void);
struct llama_context_params llama_context_default_params(void);
struct llama_model_quantize_params llama_model_quantize_default_params(void);
uint32_t llama_model_quantize(const char *, const char *, const struct llama_model_quantize_params *);
void llama_backend_init(void);
struct llama_model *llama_model_load_from_file(const char *, struct llama_model_params);
struct llama_context *llama_init_from_model(struct llama_model *, struct llama_context_params);
struct llama_batch llama_batch_init(int32_t, int32_t, int32_t);
int32_t llama_decode(struct llama_context *, struct llama_batch);
bool llama_kv_cache_seq_rm(struct llama_context *, int32_t, int32_t, int32_t);
float *llama_get_logits(struct llama_context *);
"""


class _Ggml(ABC):
    """`kind` is one of their formats, such as Q8_0. Both get our guesses, which are llama.cpp's prompt lookup too."""

    def __init__(self, checkpoint: Checkpoint, kind: str, folder: Path, threads: int) -> None:
        stem = f"{Path(checkpoint.name).name}-{checkpoint.commit or 'local'}"
        endings = (f"{type(self).__name__}-{kind}", "F16", "partial")
        target, floats, partial = (folder / f"{stem}-{ending}.gguf" for ending in endings)
        if not floats.exists() and not target.exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_gguf(checkpoint, partial)
            partial.rename(floats)
        if not target.exists():
            if self._quantise(bytes(floats), bytes(partial), f"LLAMA_FTYPE_MOSTLY_{kind}"):
                raise SystemExit(f"The peer could not write {kind}.")
            partial.rename(target)
        self.size, self._vocabulary, self._held = target.stat().st_size, checkpoint.config.vocab_size, list[int]()
        self._load(target, threads)

    @abstractmethod
    def _quantise(self, source: bytes, target: bytes, kind: str) -> int: ...

    @abstractmethod
    def _load(self, path: Path, threads: int) -> None: ...

    @abstractmethod
    def _logits(self, start: int, tokens: list[int], wanted: int) -> np.ndarray:
        """Of the last `wanted` tokens. What the cache held from `start` on is dropped."""

    def all_logits(self, tokens: list[int]) -> np.ndarray:
        self._held = []
        return self._logits(0, tokens, len(tokens)).copy()

    def stream(self, prompt: list[int], guesses: int, reuse: bool) -> Iterator[int]:
        text, start = list(prompt), shared_prefix(self._held, prompt[:-1]) if reuse else 0
        self._held = prompt
        for at in range(start, len(prompt), _BATCH):
            rows = self._logits(at, prompt[at : at + _BATCH], 1)
        guessed: list[int] = []
        while True:
            for row, expected in zip(rows, [*guessed, None], strict=True):
                text.append(int(row.argmax()))
                yield text[-1]
                if text[-1] != expected:
                    break
            guessed = guess(text, guesses)
            rows = self._logits(len(text) - 1, [text[-1], *guessed], 1 + len(guessed))


class LlamaCpp(_Ggml):
    def _quantise(self, source: bytes, target: bytes, kind: str) -> int:
        import llama_cpp

        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, kind)
        return llama_cpp.llama_model_quantize(source, target, ctypes.byref(options))

    def _load(self, path: Path, threads: int) -> None:
        import llama_cpp

        options = {"n_threads": threads, "n_threads_batch": threads, "flash_attn": True, "verbose": False}
        self._model = llama_cpp.Llama(str(path), n_ctx=CONTEXT, n_batch=_BATCH, **options)

    def _logits(self, start: int, tokens: list[int], wanted: int) -> np.ndarray:
        context, batch = self._model._ctx, self._model._batch
        context.kv_cache_seq_rm(-1, start, -1)
        batch.set_batch(tokens, start, logits_all=wanted > 1)
        context.decode(batch)
        return np.ctypeslib.as_array(context.get_logits(), (wanted, self._vocabulary))


@cache
def _fork() -> tuple[Any, Any]:
    """Its structures change from week to week, so the binding is compiled against its own header."""
    import cffi

    root, ffi = Path(os.environ["IK_LLAMA"]).resolve(), cffi.FFI()
    folders = [str(root / "build" / each) for each in ("src", "ggml/src")]
    ffi.cdef(_FORK)
    ffi.set_source(
        "ik_binding",
        '#include "llama.h"',
        include_dirs=[str(root / each) for each in ("include", "ggml/include")],
        libraries=["llama", "ggml"],
        library_dirs=folders,
        runtime_library_dirs=folders,
    )
    sys.path.append(str(Path(ffi.compile(str(root / "build/binding"))).parent))
    binding = import_module("ik_binding")
    binding.lib.llama_backend_init()
    return binding.ffi, binding.lib


class IkLlama(_Ggml):
    """With flash attention, and its weights repacked for the CPU."""

    def _quantise(self, source: bytes, target: bytes, kind: str) -> int:
        ffi, ik = _fork()
        options = ik.llama_model_quantize_default_params()
        options.ftype = getattr(ik, kind)
        return ik.llama_model_quantize(source, target, ffi.addressof(options))

    def _load(self, path: Path, threads: int) -> None:
        _, ik = _fork()
        loading, running = ik.llama_model_default_params(), ik.llama_context_default_params()
        loading.repack_tensors, loading.use_mmap = True, False
        running.n_ctx, running.n_threads, running.n_threads_batch, running.flash_attn = CONTEXT, threads, threads, True
        self._context = ik.llama_init_from_model(ik.llama_model_load_from_file(bytes(path), loading), running)
        self._batch = ik.llama_batch_init(_BATCH, 0, 1)

    def _logits(self, start: int, tokens: list[int], wanted: int) -> np.ndarray:
        (ffi, ik), batch = _fork(), self._batch
        ik.llama_kv_cache_seq_rm(self._context, -1, start, -1)
        batch.n_tokens = len(tokens)
        for at, token in enumerate(tokens):
            batch.token[at], batch.pos[at], batch.n_seq_id[at], batch.seq_id[at][0] = token, start + at, 1, 0
            batch.logits[at] = at >= len(tokens) - wanted
        if ik.llama_decode(self._context, batch):
            raise SystemExit("ik_llama.cpp could not read the tokens.")
        logits = ffi.buffer(ik.llama_get_logits(self._context), 4 * wanted * self._vocabulary)
        return np.frombuffer(logits, np.float32).reshape(wanted, -1)
