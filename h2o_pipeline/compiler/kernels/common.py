"""What the kernels share: the header of a call, and two small pieces of arithmetic."""

from dataclasses import dataclass

from h2o_pipeline.compiler.cpu import Cpu
from h2o_pipeline.compiler.mlir import Buffer, Kernel, Value
from h2o_pipeline.compiler.quantise import WeightFormat

HEADER_FIELDS = 2


@dataclass(frozen=True)
class Target:
    """What a kernel is specialised for."""

    rows: int
    format: WeightFormat
    cpu: Cpu

    @property
    def tile(self) -> int:
        """Rows that are computed together, so that what is loaded for one serves all."""
        return min(self.rows, 4)


@dataclass(frozen=True)
class Header:
    """Every kernel's first argument: `[position, real rows, token ids...]`. Rows past the real ones are skipped."""

    position: Value  # tokens already in the cache
    real_rows: Value
    fields: Buffer

    def token(self, row: Value) -> Value:
        return self.fields.load(row + HEADER_FIELDS).to("index")


def read_header(k: Kernel, rows: int) -> Header:
    fields = k.input("i32", HEADER_FIELDS + rows)
    real_rows = fields.load(1).to("index") if rows > 1 else k.index(1)
    return Header(fields.load(0).to("index"), real_rows, fields)


def mix(values: Value) -> Value:
    """Multiplies by the Hadamard matrix: each round replaces pairs of lanes by their sum and their difference."""
    assert values.lanes is not None
    lanes = range(values.lanes)
    for distance in (1 << power for power in range(values.lanes.bit_length() - 1)):
        signs = values.kernel.vector([-1 if lane & distance else 1 for lane in lanes], "f32")
        values = values.times_plus(signs, values.pick([lane ^ distance for lane in lanes]))
    return values


def lane_numbers(k: Kernel, lanes: int, first: Value) -> Value:
    """`first`, `first + 1` and so on, for masks."""
    return k.vector(range(lanes), "i32") + first.to("i32")
