"""Matrix products, where nearly all the time goes."""

from collections.abc import Iterator
from itertools import product

from h2o_pipeline.compiler.kernels.common import Target, read_header
from h2o_pipeline.compiler.kernels.dot import add_dot_products
from h2o_pipeline.compiler.kernels.matrix import PackedMatrix, Shape
from h2o_pipeline.compiler.mlir import Kernel, Value, Variable

OUTPUTS_PER_WORKGROUP = 64

Cell = tuple[int, int]
"""One register of a tile: a row of the tile, and the first of its outputs within the panel."""


def matmul(target: Target, shape: Shape, has_bias: bool, has_residual: bool) -> Kernel:
    """`out = x @ weights.T + bias + residual`, a tile of up to four rows by one panel at a time."""
    k = Kernel("matmul", workgroups=shape.outputs // OUTPUTS_PER_WORKGROUP)
    cpu = target.cpu
    header = read_header(k, target.rows)
    multiply = (_IntegerProduct if target.format.is_integer else _FloatProduct)(k, target, shape)
    bias = k.input("f32", shape.outputs) if has_bias else None
    residual = k.input("f32", target.rows * shape.outputs) if has_residual else None
    out = k.output("f32", target.rows * shape.outputs)

    panels = OUTPUTS_PER_WORKGROUP // cpu.panel
    for panel in k.range(k.workgroup * panels, (k.workgroup + 1) * panels):
        for first_row in k.range(0, header.real_rows, target.tile):
            sums = {cell: k.variable(k.constant(0, "f32", cpu.lanes)) for cell in _cells(target)}
            multiply.add_to(sums, first_row, panel)
            for (row, output), total in sums.items():
                column = panel * cpu.panel + output
                at = (first_row + row) * shape.outputs + column
                if bias:
                    total.value += bias.load(column, cpu.lanes)
                if residual:
                    total.value += residual.load(at, cpu.lanes)
                out.store(at, total.value)
    return k


def _cells(target: Target) -> Iterator[Cell]:
    return product(range(target.tile), range(0, target.cpu.panel, target.cpu.lanes))


class _FloatProduct:
    def __init__(self, k: Kernel, target: Target, shape: Shape) -> None:
        self.k, self.target, self.shape = k, target, shape
        self.x = k.input("f32", target.rows * shape.inputs)
        self.matrix = PackedMatrix(k, shape, target.format, target.cpu.panel)

    def add_to(self, sums: dict[Cell, Variable], first_row: Value, panel: Value) -> None:
        for input in self.k.range(0, self.shape.inputs):
            for (row, output), total in sums.items():
                weights = self.matrix.floats(panel, output, input, self.target.cpu.lanes)
                total.value = weights.times_plus(
                    self.x.load((first_row + row) * self.shape.inputs + input), total.value
                )


class _IntegerProduct:
    """Sums each group exactly in integers, then scales it once. Its inputs are what `prepare` wrote."""

    def __init__(self, k: Kernel, target: Target, shape: Shape) -> None:
        self.k, self.target = k, target
        self.groups = shape.inputs // target.format.group
        self.x_quads = k.input("i32", target.rows * shape.inputs // 4)
        self.x_scales = k.input("f32", target.rows * self.groups)
        self.x_corrections = k.input("i32", target.rows * self.groups)
        self.matrix = PackedMatrix(k, shape, target.format, target.cpu.panel)

    def add_to(self, sums: dict[Cell, Variable], first_row: Value, panel: Value) -> None:
        format, cpu = self.target.format, self.target.cpu
        quads = format.group // 4
        for group in self.k.range(0, self.groups):
            x_group = [(first_row + row) * self.groups + group for row in range(self.target.tile)]
            totals = {(row, output): self.x_corrections.load(x_group[row]).repeat(cpu.lanes) for row, output in sums}
            # The compiler merges repeated loads, so each vector of weights is read once for the whole tile.
            for quad, (row, output) in product(range(quads), sums):
                weights = self.matrix.levels(panel, output, group, quad, cpu.lanes)
                inputs = self.x_quads.load(x_group[row] * quads + quad).repeat(cpu.lanes).view("i8")
                totals[row, output] = add_dot_products(totals[row, output], weights, inputs, format.bits, cpu)
            for (row, output), total in sums.items():
                scale = self.matrix.scales(panel, output, group, cpu.lanes) * self.x_scales.load(x_group[row])
                total.value = totals[row, output].to("f32").times_plus(scale, total.value)
