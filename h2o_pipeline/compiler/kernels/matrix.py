"""The layout of a weight matrix in memory: `pack` writes it, and `PackedMatrix` reads it in a kernel.

Outputs are cut into panels. Within a panel, the weights of all its outputs for one input lie side by side, so a
matrix product reads memory from start to end and each vector lane sums one output:

    floats  [panel][input][output]
    int8    [panel][4 inputs][output][input]
    int4    [panel][8 inputs][output][input]    the low half of a byte is input i, the high half is input i + 4
    scales  [panel][group][output]
"""

from dataclasses import dataclass

import torch

from h2o_pipeline.compiler.mlir import Kernel, Value
from h2o_pipeline.compiler.quantise import WeightFormat, quantise

_OUTPUTS_AT_ONCE = 512  # bounds the memory that packing takes


@dataclass(frozen=True)
class Shape:
    outputs: int
    inputs: int


def pack(weight: torch.Tensor, format: WeightFormat, panel: int) -> list[torch.Tensor]:
    """The flat weights and, for integers, their scales. Both dimensions are padded."""
    pieces = [_pack_outputs(outputs, format, panel) for outputs in weight.split(_OUTPUTS_AT_ONCE)]
    return [torch.cat(arrays) for arrays in zip(*pieces, strict=True)]


def _pack_outputs(weight: torch.Tensor, format: WeightFormat, panel: int) -> list[torch.Tensor]:
    outputs, inputs = weight.shape
    weight = torch.nn.functional.pad(weight, (0, format.padded(inputs) - inputs, 0, format.padded(outputs) - outputs))

    def by_panel(array: torch.Tensor) -> torch.Tensor:
        return array.unflatten(0, (-1, panel)).transpose(1, 2).flatten()

    if not format.is_integer:
        return [by_panel(weight.to(torch.float16 if format.bits == 16 else torch.float32))]
    levels, scales = quantise(weight, format)
    quads = levels.reshape(len(weight), -1, 4)
    if format.bits == 4:
        quads = quads[:, 0::2] | quads[:, 1::2] << 4
    return [by_panel(quads), by_panel(scales)]


class PackedMatrix:
    """Declares a packed matrix as a kernel's next arguments. `shape` is the padded one."""

    def __init__(self, k: Kernel, shape: Shape, format: WeightFormat, panel: int) -> None:
        self._shape, self._format, self._panel = shape, format, panel
        size = shape.outputs * shape.inputs
        if format.is_integer:
            self._weights = k.input("i32", size * format.bits // 32)
            self._scales = k.input("f16", size // format.group)
        else:
            self._weights = k.input(f"f{format.bits}", size)

    def floats(self, panel: Value, output: Value | int, input: Value, lanes: int) -> Value:
        """One input's weights for `lanes` outputs of a panel."""
        return self._weights.load((panel * self._shape.inputs + input) * self._panel + output, lanes).to("f32")

    def levels(self, panel: Value, output: Value | int, group: Value, quad: int, lanes: int) -> Value:
        """The unsigned bytes of a group's `quad`-th four inputs, for each of `lanes` outputs."""
        quads_in_word = 8 // self._format.bits
        words_in_group = self._format.group // 4 // quads_in_word
        word = self._group_number(panel, group) * words_in_group + quad // quads_in_word
        words = self._weights.load(word * self._panel + output, lanes)
        if self._format.bits == 4:
            words = words >> 4 * (quad % 2) & 0x0F0F0F0F
        return words.view("i8")

    def scales(self, panel: Value, output: Value | int, group: Value, lanes: int) -> Value:
        return self._scales.load(self._group_number(panel, group) * self._panel + output, lanes).to("f32")

    def _group_number(self, panel: Value, group: Value) -> Value:
        return panel * (self._shape.inputs // self._format.group) + group
