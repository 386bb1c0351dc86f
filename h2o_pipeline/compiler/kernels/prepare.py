"""Gets rows ready for a matrix product: a norm or an activation function and then, for integer weights, rounding.

Doing both in one kernel saves a pass over memory and a wait for all the cores.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from h2o_pipeline.compiler.kernels.common import Header, Target, exp, polynomial
from h2o_pipeline.compiler.kernels.inputs import InputWriter, float_writer
from h2o_pipeline.compiler.mlir import Buffer, Kernel, Value

_ERFC = (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)


@dataclass(frozen=True)
class Row:
    """One row of the input, read a group at a time."""

    k: Kernel
    x: Buffer
    start: Value
    width: int
    padded_width: int
    group: int
    epsilon: float

    def read(self, at: Value) -> Value:
        return self.x.load(self.start + at, self.group)

    def total(self, term: Callable[[Value], Value]) -> Value:
        total = self.k.variable(self.k.constant(0, "f32", self.group))
        for at in self.k.range(0, self.padded_width, self.group):
            total.value += term(self.read(at))
        return total.value.sum()


Reader = Callable[[Value], Value]


def _unchanged(row: Row) -> Reader:
    return row.read


def _rms_norm(row: Row, gain: Buffer) -> Reader:
    factor = (row.total(lambda x: x * x) / row.width + row.epsilon).math("rsqrt")
    return lambda at: row.read(at) * factor * gain.load(at, row.group)


def _add_rms_norm(row: Row, gain: Buffer, residual: Buffer) -> Reader:
    normed = _rms_norm(row, gain)
    return lambda at: normed(at) + residual.load(row.start + at, row.group)


def _layer_norm(row: Row, gain: Buffer, bias: Buffer) -> Reader:
    mean = row.total(lambda x: x) / row.width
    from_padding = mean * mean * (row.padded_width - row.width)
    variance = (row.total(lambda x: (x - mean) * (x - mean)) - from_padding) / row.width
    factor = (variance + row.epsilon).math("rsqrt")
    return lambda at: (row.read(at) - mean) * factor * gain.load(at, row.group) + bias.load(at, row.group)


def _swiglu(row: Row) -> Reader:
    """The row's first half gates its second half."""

    def read(at: Value) -> Value:
        gate = row.read(at)
        return gate / (exp((gate * -1).at_least(-80).at_most(80)) + 1) * row.read(at + row.padded_width)

    return read


def _geglu(row: Row) -> Reader:
    """As `_swiglu`, with the tanh form of GELU. `(1 + tanh(u)) / 2` is the sigmoid of `2u`."""

    def read(at: Value) -> Value:
        gate = row.read(at)
        exponent = (gate * gate * 0.044715 + 1) * gate * (-2 * math.sqrt(2 / math.pi))
        return gate / (exp(exponent.at_least(-80).at_most(80)) + 1) * row.read(at + row.padded_width)

    return read


def _gelu(row: Row) -> Reader:
    """By formula 7.1.26 of Abramowitz and Stegun, which is as exact as a float."""

    def read(at: Value) -> Value:
        x = row.read(at)
        size = x.math("absf").at_most(10)
        t = row.k.constant(1, "f32", row.group) / polynomial(size, (1, 0.3275911 * 0.5**0.5))
        tail = polynomial(t, [each / 2 for each in _ERFC]) * t * exp(size * size * -0.5)
        return x.at_least(0) - size * tail

    return read


@dataclass(frozen=True)
class Transform:
    reader: Callable[..., Reader]
    parameters: int = 0  # further arrays that it takes
    input_widths: int = 1


TRANSFORMS = {
    "unchanged": Transform(_unchanged),
    "rms_norm": Transform(_rms_norm, parameters=1),
    "add_rms_norm": Transform(_add_rms_norm, parameters=2),
    "layer_norm": Transform(_layer_norm, parameters=2),
    "swiglu": Transform(_swiglu, input_widths=2),
    "geglu": Transform(_geglu, input_widths=2),
    "gelu": Transform(_gelu),
}


def prepare(target: Target, width: int, transform_name: str, epsilon: float, as_integers: bool) -> Kernel:
    """One row a workgroup. Writes floats, or what an `InputWriter` does."""
    k = Kernel(transform_name, workgroups=target.rows)
    transform, format = TRANSFORMS[transform_name], target.format
    padded = format.padded(width)
    header = Header(k)
    x = k.input("f32")
    parameters = [k.input("f32") for _ in range(transform.parameters)]
    write = InputWriter(k, target, header, padded) if as_integers else float_writer(k, target, padded)

    with k.only_if(k.workgroup < header.real_rows):
        row = Row(k, x, k.workgroup * (padded * transform.input_widths), width, padded, format.group, epsilon)
        read = transform.reader(row, *parameters)
        for at in k.range(0, padded, format.group):
            write(k.workgroup, at, read(at))
    return k
