"""Runs a transformers model with its own cache: the reference for the compiled backends, and the way to CUDA."""

import copy
import inspect

import numpy as np
import torch
from transformers import Cache, DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from h2o_pipeline.backends.base import Backend, BackendInfo, Context, Output


class TorchBackend(Backend):
    def __init__(self, model: PreTrainedModel, name: str, context_length: int, reason: str = "as asked") -> None:
        precision = str(model.dtype).removeprefix("torch.").replace("bfloat", "bf").replace("float", "fp")
        super().__init__(BackendInfo(name, "torch", precision, str(model.device), reason), model.config, context_length)
        self.model = model.eval()
        self.arguments = inspect.signature(model.forward).parameters
        # Models that bring their own code still use the older name.
        self.cache_argument = next((name for name in ("cache", "past_key_values") if name in self.arguments), "")

    def new_context(self) -> "TorchContext":
        return TorchContext(self)

    def new_cache(self) -> Cache | None:
        """A cache that can be cut back anywhere, or None for a model with a state of its own, such as Mamba."""
        if not self.cache_argument:
            return None
        kinds = {type(layer) for layer in DynamicCache(config=self.config).layers}
        # Built without the config, sliding layers keep their old keys too; the model's mask hides them.
        return DynamicCache() if kinds <= {DynamicLayer, DynamicSlidingWindowLayer} else None


class TorchContext(Context):
    backend: TorchBackend

    def __init__(self, backend: TorchBackend) -> None:
        super().__init__(backend)
        self._cache = backend.new_cache()

    def truncate(self, length: int) -> None:
        super().truncate(length)
        if not self.tokens:
            self._cache = self.backend.new_cache()
        elif self._cache is not None and (surplus := self._cache.get_seq_length() - len(self)):
            self._cache.crop(-surplus)

    def _append(self, tokens: list[int], output: Output) -> np.ndarray:
        backend, cached = self.backend, self._cache is not None
        options: dict[str, object] = {"use_cache": cached, "output_hidden_states": output == "hidden"}
        if cached:
            options[backend.cache_argument] = self._cache
        if "logits_to_keep" in backend.arguments:
            options["logits_to_keep"] = len(tokens) if output == "all" else 1
        ids = torch.tensor([tokens if cached else self.tokens + tokens], device=backend.model.device)
        try:
            with torch.no_grad():
                result = backend.model(input_ids=ids, **options)
        except BaseException:
            self.truncate(0)  # some layers have cached the new tokens, and some have not
            raise
        rows = result.hidden_states[-1] if output == "hidden" else result.logits
        return (rows[:, -1] if output == "last" else rows[:, -len(tokens) :]).float().cpu().numpy()

    def _copy_cache(self, source: Context, length: int) -> None:
        assert isinstance(source, TorchContext)
        self._cache = copy.deepcopy(source._cache)
