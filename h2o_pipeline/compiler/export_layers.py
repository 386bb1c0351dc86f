"""Stand-ins for a model's big layers that keep their weights small and widen them inside the exported graph.

They are created empty, so tracing costs no memory. `stored` makes their real tensors from a float weight.
"""

import torch
from torch import nn

from h2o_pipeline.compiler.quantise import WeightFormat, hadamard, quantise

_OUTPUTS_AT_ONCE = 512  # bounds the memory that quantising takes


class Compact(nn.Module):
    """Models read a layer's `weight` for its type, its device or its values, so each of these offers one."""

    transposed = False  # GPT-2 stores `[inputs, outputs]`

    def stored(self, weight: torch.Tensor) -> dict[str, torch.Tensor]:
        raise NotImplementedError


class HalfWeights(Compact):
    halves: torch.Tensor

    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.register_buffer("halves", torch.empty(outputs, inputs, dtype=torch.float16))

    @property
    def weight(self) -> torch.Tensor:
        return self.halves.float()

    def stored(self, weight: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"halves": weight.half()}


class HalfEmbedding(HalfWeights):
    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        # Joined from halves, the rows are not widened inside the first norm, where Vulkan lacks the memory for them.
        return torch.cat([half.float() for half in nn.functional.embedding(ids, self.halves).chunk(2, dim=-1)], dim=-1)


class HalfLinear(HalfWeights):
    def __init__(self, outputs: int, inputs: int, bias: nn.Parameter | None) -> None:
        super().__init__(outputs, inputs)
        self.bias = bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(x, self.weight, self.bias)


class QuantisedLinear(Compact):
    levels: torch.Tensor
    scales: torch.Tensor
    mixer: torch.Tensor

    def __init__(self, outputs: int, inputs: int, bias: nn.Parameter | None, format: WeightFormat) -> None:
        super().__init__()
        self.format, self.inputs, self.bias = format, inputs, bias
        groups = -(-inputs // format.group)
        self.register_buffer("levels", torch.empty(outputs, groups, format.group * format.bits // 8, dtype=torch.uint8))
        self.register_buffer("scales", torch.empty(outputs, groups, 1))
        self.register_buffer("mixer", hadamard(format.group) / format.group, persistent=False)

    @property
    def weight(self) -> torch.Tensor:
        return (self._mixed_weight() @ self.mixer).flatten(1)[:, : self.inputs]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        filled = nn.functional.pad(x, (0, -self.inputs % self.format.group))
        mixed = (filled.reshape(-1, self.format.group) @ self.mixer).reshape(filled.shape)
        return nn.functional.linear(mixed, self._mixed_weight().flatten(1), self.bias)

    def stored(self, weight: torch.Tensor) -> dict[str, torch.Tensor]:
        pieces = [quantise(outputs, self.format) for outputs in weight.split(_OUTPUTS_AT_ONCE)]
        levels, scales = (torch.cat(arrays) for arrays in zip(*pieces, strict=True))
        if self.format.bits == 4:
            low, high = levels.chunk(2, dim=-1)
            levels = low | high << 4
        return {"levels": levels, "scales": scales.float()}

    def _mixed_weight(self) -> torch.Tensor:
        levels = self.levels.float()
        if self.format.bits == 4:
            high = (levels / 16).floor()
            halves = [levels - high * 16, high]
        else:
            halves = list(levels.chunk(2, dim=-1))
        # Joining halves makes IREE widen the weights first and then run its plain matrix product. Fused into one
        # kernel, the two are slow, and on Vulkan gave wrong numbers.
        return torch.cat([(half - self.format.zero) * self.scales for half in halves], dim=-1)


def compact_form(layer: nn.Module, format: WeightFormat) -> Compact | None:
    """None for a layer that stays as it is. A subclass may compute anything, so only known classes are replaced."""
    kind = type(layer).__name__
    if format.precision == "fp32" or kind not in ("Embedding", "Linear", "FalconLinear", "Conv1D"):
        return None
    weight, bias = layer.get_parameter("weight"), getattr(layer, "bias", None)
    if kind == "Embedding":
        return HalfEmbedding(*weight.shape)
    outputs, inputs = weight.shape[::-1] if kind == "Conv1D" else weight.shape
    compact = QuantisedLinear(outputs, inputs, bias, format) if format.is_integer else HalfLinear(outputs, inputs, bias)
    compact.transposed = kind == "Conv1D"
    return compact
