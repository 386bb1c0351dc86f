"""What the kernels share: the header of a call, and small pieces of arithmetic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from h2o_pipeline.compiler.cpu import Cpu
from h2o_pipeline.compiler.mlir import Kernel, Value
from h2o_pipeline.compiler.quantise import WeightFormat

ROW_FIELDS = 3
TILE = 4
"""Rows that attend together in a window, so that what is loaded for one serves all."""
ROUNDER = 1.5 * 2**23
"""Adding this leaves a float rounded to a whole number, with no call to a maths library."""
_TWO_TO_THE = (1.0000001, 0.69314719, 0.24022107, 0.055503571, 0.0096760319, 0.0013390863)  # from -0.5 to 0.5


@dataclass(frozen=True)
class Target:
    """What a kernel is specialised for."""

    rows: int  # the most that a call may have
    format: WeightFormat
    cpu: Cpu


class Header:
    """Every kernel's first argument: the number of real rows, then three fields for each. Other rows are skipped."""

    def __init__(self, k: Kernel) -> None:
        self._fields = k.input("i32")
        self.real_rows = self._fields.load(0).to("index")

    def token(self, row: Value) -> Value:
        return self._field(row, 0)

    def length(self, row: Value) -> Value:
        """Of the row's sequence. An encoder is given this in place of the token, since its rows come embedded."""
        return self._field(row, 0)

    def position(self, row: Value) -> Value:
        """In the row's own sequence."""
        return self._field(row, 1)

    def cache_start(self, row: Value) -> Value:
        """The position in the cache at which the row's sequence starts."""
        return self._field(row, 2)

    def _field(self, row: Value, number: int) -> Value:
        return self._fields.load(row * ROW_FIELDS + (1 + number)).to("index")


def mix(values: Value) -> Value:
    """Multiplies by the Hadamard matrix: each round replaces pairs of lanes by their sum and their difference."""
    assert values.lanes is not None
    lanes = range(values.lanes)
    for distance in (1 << power for power in range(values.lanes.bit_length() - 1)):
        signs = values.kernel.vector([-1 if lane & distance else 1 for lane in lanes], "f32")
        values = values.times_plus(signs, values.pick([lane ^ distance for lane in lanes]))
    return values


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant comes first."""
    *lower, total = (x.kernel.constant(each, "f32", x.lanes) for each in coefficients)
    for coefficient in reversed(lower):
        total = total.times_plus(x, coefficient)
    return total


def exp(x: Value) -> Value:
    """Only from -80 to 80. With no other cases to look after, it takes under half the instructions of MLIR's."""
    log2e, offset = (x.kernel.constant(each, "f32", x.lanes) for each in (math.log2(math.e), ROUNDER + 127))
    whole = x.times_plus(log2e, offset)  # its last bits are a float's exponent
    return polynomial(x.times_plus(log2e, offset - whole), _TWO_TO_THE) * (whole.view("i32") << 23).view("f32")


def lane_numbers(k: Kernel, lanes: int, first: Value) -> Value:
    """`first`, `first + 1` and so on, for masks."""
    return k.vector(range(lanes), "i32") + first.to("i32")
