"""How weights are stored: as floats, or as small integers with one scale for each group of inputs.

Before it is rounded, a group is mixed by a Hadamard matrix H, and the kernels mix the activations in the same way.
H·H is `group` times the identity, so a dot product keeps its value. But one huge number no longer sets the scale for
its whole group, which is what makes plain rounding lossy.
"""

from dataclasses import dataclass, replace
from functools import cache

import torch

from h2o_pipeline.errors import SettingError
from h2o_pipeline.settings import PRECISIONS

GROUP_SIZES = (16, 32, 64, 128, 256)
_DEFAULT_GROUP = {"int4": 32, "int8": 64}


@dataclass(frozen=True)
class WeightFormat:
    precision: str
    group: int = 64

    @property
    def is_integer(self) -> bool:
        return self.precision.startswith("int")

    @property
    def bits(self) -> int:
        return {"int4": 4, "int8": 8, "fp16": 16, "fp32": 32}[self.precision]

    @property
    def zero(self) -> int:
        """Levels are stored unsigned, as x86's dot-product instructions want them: this level means 0."""
        return 1 << (self.bits - 1)

    @property
    def for_vocabulary(self) -> "WeightFormat":
        """The embedding and the output head lose too much at four bits."""
        return replace(self, precision="int8") if self.is_integer else self

    def padded(self, width: int) -> int:
        """Widths are filled out with zeros to whole groups and whole workgroups, so that any width works."""
        return width + -width % max(self.group, 64)


def weight_format(precision: str, group_size: int = 0) -> WeightFormat:
    if precision not in PRECISIONS:
        raise SettingError(f"There is no precision {precision!r}. Use one of {', '.join(PRECISIONS)}.")
    if group_size and group_size not in GROUP_SIZES:
        raise SettingError(f"The group size is {group_size}. Use one of {', '.join(map(str, GROUP_SIZES))}.")
    if precision not in _DEFAULT_GROUP:
        return WeightFormat(precision)
    return WeightFormat(precision, group_size or _DEFAULT_GROUP[precision])


@cache
def hadamard(size: int) -> torch.Tensor:
    if size == 1:
        return torch.ones(1, 1)
    half = hadamard(size // 2)
    return torch.cat([torch.cat([half, half], 1), torch.cat([half, -half], 1)])


def quantise(weight: torch.Tensor, format: WeightFormat) -> tuple[torch.Tensor, torch.Tensor]:
    """Unsigned levels `[outputs, groups, group]` and fp16 scales `[outputs, groups]` for the mixed weights."""
    filled = torch.nn.functional.pad(weight.float(), (0, -weight.shape[1] % format.group))
    mixed = filled.unflatten(1, (-1, format.group)) @ hadamard(format.group)
    # There is one more level below zero than above it, so the scale's sign puts the largest weight there.
    largest = mixed.gather(-1, mixed.abs().argmax(-1, keepdim=True))
    scales = largest / -format.zero
    if format.bits == 4:
        scales = _least_error_scales(mixed, scales, format.zero)
    scales = scales.half()
    return (_round(mixed, scales.float(), format.zero) + format.zero).to(torch.uint8), scales.squeeze(-1)


def _round(weights: torch.Tensor, scales: torch.Tensor, zero: int) -> torch.Tensor:
    return (weights / torch.where(scales == 0, 1, scales)).round_().clamp_(-zero, zero - 1)


def _least_error_scales(weights: torch.Tensor, scales: torch.Tensor, zero: int) -> torch.Tensor:
    """With sixteen levels it pays to clip the largest weight a little, or to leave room above it."""
    best, best_fit = scales, torch.zeros_like(scales)
    for stretch in (0.88, 0.92, 0.96, 1.0, 1.04, 1.08):
        levels = _round(weights, scales * stretch, zero)
        overlap = (levels * weights).sum(-1, keepdim=True)
        fitted = overlap / levels.square().sum(-1, keepdim=True).clamp_min(1)
        fit = fitted * overlap  # the squared error is the weights' own square less this
        best, best_fit = torch.where(fit > best_fit, fitted, best), torch.maximum(fit, best_fit)
    return best
