"""Matrix products, where nearly all the time goes.

Each group of a panel's weights is used for a whole block of rows while it is in the first-level cache. So weights
stream from memory at an even pace, and a few more rows in a step cost little more than one.
"""

from abc import ABC, abstractmethod
from itertools import product

from h2o_pipeline.compiler import STEP_ROWS
from h2o_pipeline.compiler.kernels.common import Header, Target
from h2o_pipeline.compiler.kernels.dot import add_products, finished, span
from h2o_pipeline.compiler.kernels.inputs import Inputs
from h2o_pipeline.compiler.kernels.matrix import PackedMatrix, Shape
from h2o_pipeline.compiler.mlir import Buffer, Kernel, Value

_BLOCK_ROWS = 64
_SCRATCH_BYTES = 24 << 10  # for a block's sums and a group's unpacked weights
_TWO_LINES = 32  # words; the CPU fetches a cache line's neighbour by itself
_AMX_ROWS, _AMX_BYTES = 16, 64  # of one of its eight registers
_AMX_SHAPES = [1, *[0] * 15, *[_AMX_BYTES, 0] * 8, *[0] * 16, *[_AMX_ROWS] * 8, *[0] * 8]  # as `ldtilecfg` reads them
_FEWEST_FOR_AMX = 5  # rows
_QUARTERS = range(4)  # of a panel
_ENOUGH_WORKGROUPS = 64  # four each for 16 cores, which evens out their pace
_Totals = dict[tuple[int, int], Value]  # by the row of a tile, and the first output of a register


def matmul(target: Target, shape: Shape, has_bias: bool, has_residual: bool) -> Kernel:
    """`out = x @ weights.T + bias + residual`. The code is the same for a window and for a step."""
    cpu = target.cpu
    panels = (64 if shape.outputs >= 64 * _ENOUGH_WORKGROUPS else cpu.panel) // cpu.panel
    k = Kernel("matmul", workgroups=shape.outputs // (panels * cpu.panel))
    header = Header(k)
    block_rows = min(_BLOCK_ROWS, (_SCRATCH_BYTES // cpu.panel - target.format.group) // 4 // _AMX_ROWS * _AMX_ROWS)
    sums = k.scratch("f32", block_rows * cpu.panel)
    multiply = _kind_of_product(target)(k, target, shape, header, sums)
    bias = k.input("f32") if has_bias else None
    residual = k.input("f32") if has_residual else None
    out = k.output("f32", target.rows * shape.outputs)

    for first_row in k.range(0, header.real_rows, block_rows):
        rows = (header.real_rows - first_row).at_most(block_rows)
        for panel in k.range(k.workgroup * panels, (k.workgroup + 1) * panels):
            for row in k.range(0, rows):
                start = bias.load(panel * cpu.panel, cpu.panel) if bias else k.constant(0, "f32", cpu.panel)
                sums.store(row * cpu.panel, start)
            multiply.add_block(panel, first_row, rows)
            for row in k.range(0, rows):
                at, total = (first_row + row) * shape.outputs + panel * cpu.panel, sums.load(row * cpu.panel, cpu.panel)
                out.store(at, total + residual.load(at, cpu.panel) if residual else total)
    return k


def _kind_of_product(target: Target) -> "type[_FloatProduct | _IntegerProduct]":
    format, cpu = target.format, target.cpu
    if not format.is_integer:
        return _FloatProduct
    if cpu.has_amx and format.group == _AMX_BYTES and target.rows % _AMX_ROWS == 0:
        return _AmxProduct
    return _I8mmProduct if cpu.has_i8mm else _UnpackingProduct if format.bits < 8 else _IntegerProduct


class _Product(ABC):
    def __init__(self, k: Kernel, target: Target, shape: Shape, sums: Buffer) -> None:
        self._k, self._target, self._width, self._sums = k, target, shape.inputs, sums
        self._matrix = PackedMatrix(k, shape, target.format, target.cpu)

    def add_block(self, panel: Value, first_row: Value, rows: Value) -> None:
        for group in self._k.range(0, self._width // self._target.format.group):
            self.add_group(panel, group, first_row, rows)

    def add_group(self, panel: Value, group: Value, first_row: Value, rows: Value) -> None:
        k, tile = self._k, self._target.cpu.tile
        for row in k.range(0, rows // tile * tile, tile):
            self.add_tile(panel, group, first_row, row, tile)
        for height in range(tile // 2, 0, -1):  # what is left of a tile of four or two
            with k.only_if(rows % (2 * height) >= height):
                self.add_tile(panel, group, first_row, rows - rows % (2 * height), height)

    @abstractmethod
    def add_tile(self, panel: Value, group: Value, first_row: Value, row: Value, height: int) -> None:
        """Adds one group's products to the sums of `height` rows of the block, from `row` on."""


class _FloatProduct(_Product):
    def __init__(self, k: Kernel, target: Target, shape: Shape, header: Header, sums: Buffer) -> None:
        self._x = k.input("f32")
        super().__init__(k, target, shape, sums)

    def add_tile(self, panel: Value, group: Value, first_row: Value, row: Value, height: int) -> None:
        k, cpu, size = self._k, self._target.cpu, self._target.format.group
        places = [(row + below) * cpu.panel for below in range(height)]
        totals = [k.variable(self._sums.load(place, cpu.panel)) for place in places]
        for input in k.range(group * size, (group + 1) * size):
            weights = self._matrix.floats(panel, 0, input, cpu.panel)
            for below, total in enumerate(totals):
                x = self._x.load((first_row + row + below) * self._width + input)
                total.value = weights.times_plus(x, total.value)
        for place, total in zip(places, totals, strict=True):
            self._sums.store(place, total.value)


class _IntegerProduct(_Product):
    """Sums each span exactly in integers, then scales it."""

    def __init__(self, k: Kernel, target: Target, shape: Shape, header: Header, sums: Buffer) -> None:
        self._x = Inputs(k, target, header)
        super().__init__(k, target, shape, sums)

    def add_tile(self, panel: Value, group: Value, first_row: Value, row: Value, height: int) -> None:
        cpu, slots = self._target.cpu, [self._x.slot(group, first_row + row) + below for below in range(height)]
        if self._target.rows > STEP_ROWS:  # a window's inputs outgrow the second-level cache
            for below in range(height):
                self._x.prefetch(self._x.slot(group + 1, first_row + row) + below)
        for (below, output), total in self._totals_of(panel, group, slots).items():
            scale = self._matrix.scales(panel, output, group, cpu.lanes) * self._x.scale(slots[below])
            at = (row + below) * cpu.panel + output
            self._sums.store(at, total.to("f32").times_plus(scale, self._sums.load(at, cpu.lanes)))

    def _totals_of(self, panel: Value, group: Value, slots: list[Value]) -> _Totals:
        format, cpu = self._target.format, self._target.cpu
        quads = span(format, cpu) // 4
        cells = list(product(range(len(slots)), range(0, cpu.panel, cpu.lanes)))  # a register each
        totals: _Totals = {}
        for part in range(format.group // 4 // quads):
            sums = {(below, output): self._x.correction(slots[below], part) for below, output in cells}
            for quad in range(part * quads, (part + 1) * quads):
                weights = self._levels(panel, group, quad, len(slots))
                inputs = [self._x.levels(slot, quad) for slot in slots]
                for below, output in cells:
                    sums[below, output] = add_products(sums[below, output], weights[output], inputs[below], cpu)
            for cell in cells:
                totals[cell] = finished(sums[cell], cpu) + totals[cell] if part else finished(sums[cell], cpu)
        return totals

    def _levels(self, panel: Value, group: Value, quad: int, height: int) -> dict[int, Value]:
        """By the first output of each register."""
        cpu = self._target.cpu
        return {at: self._matrix.levels(panel, at, group, quad, cpu.lanes) for at in range(0, cpu.panel, cpu.lanes)}


class _UnpackingProduct(_IntegerProduct):
    """Unpacks a group of narrow weights once, for all the block's rows. A lone row reads them as they are stored."""

    def __init__(self, k: Kernel, target: Target, shape: Shape, header: Header, sums: Buffer) -> None:
        super().__init__(k, target, shape, header, sums)
        self._unpacked = k.scratch("i32", target.format.group // 4 * target.cpu.panel)

    def add_group(self, panel: Value, group: Value, first_row: Value, rows: Value) -> None:
        with self._k.only_if(rows >= 2):
            self._unpack(panel, group)
        super().add_group(panel, group, first_row, rows)

    def _unpack(self, panel: Value, group: Value) -> None:
        cpu = self._target.cpu
        for quad in range(self._target.format.group // 4):
            for output, levels in self._levels(panel, group, quad, 1).items():
                self._unpacked.store(quad * cpu.panel + output, levels.view("i32"))

    def _levels(self, panel: Value, group: Value, quad: int, height: int) -> dict[int, Value]:
        if height == 1:
            return super()._levels(panel, group, quad, height)
        cpu, bits = self._target.cpu, self._target.format.bits
        if self._target.rows <= STEP_ROWS and quad * bits // 8 < (quad + 1) * bits // 8:
            for output in range(0, cpu.panel, _TWO_LINES):  # or memory would stand idle until the next unpacking
                self._matrix.prefetch(panel, output, group + 1, quad)
        outputs = range(0, cpu.panel, cpu.lanes)
        return {at: self._unpacked.load(quad * cpu.panel + at, cpu.lanes).view("i8") for at in outputs}


class _I8mmProduct(_UnpackingProduct):
    """The same sums, bit for bit, from ARM's instruction that multiplies two rows by two outputs over eight inputs."""

    def _unpack(self, panel: Value, group: Value) -> None:
        """As `[8 inputs][output][input]`."""
        for octet in range(self._target.format.group // 8):
            low, high = (self._levels(panel, group, 2 * octet + half, 1) for half in range(2))
            for output in low:
                paired = low[output].view("i32").pick([0, 4, 1, 5, 2, 6, 3, 7], high[output].view("i32"))
                self._unpacked.store(2 * (octet * self._target.cpu.panel + output), paired)

    def _totals_of(self, panel: Value, group: Value, slots: list[Value]) -> _Totals:
        if len(slots) == 1:
            return super()._totals_of(panel, group, slots)
        k, width, totals = self._k, self._target.cpu.panel, _Totals()
        sums = {cell: k.constant(0, "i32", 4) for cell in product(range(0, len(slots), 2), range(0, width, 2))}
        for octet, (below, output) in product(range(self._target.format.group // 8), sums):
            weights = self._unpacked.load(2 * (octet * width + output), 4).view("i8")
            operands = [sums[below, output], self._x.eight_of_two_rows(slots[below], octet), weights]
            sums[below, output] = k.instruction("llvm.aarch64.neon.smmla", operands, "i32", 4)
        for below, output in product(range(len(slots)), range(0, width, 4)):
            left, right = (sums[below - below % 2, output + beside] for beside in (0, 2))
            own = left.pick([2 * (below % 2) + lane for lane in (0, 1, 4, 5)], right)
            totals[below, output] = own + self._x.correction(slots[below], 0)
        return totals


class _AmxProduct(_IntegerProduct):
    """The same sums, bit for bit, from an instruction that multiplies 16 rows by 16 outputs over a whole group.

    Its registers 0 to 3 hold a panel's weights, 4 the rows, and 5 to 7 take turns for the sums. They are reached only
    through memory, which is slow to hand over, so weights are laid out a turn early and sums are scaled a turn late.
    """

    def __init__(self, k: Kernel, target: Target, shape: Shape, header: Header, sums: Buffer) -> None:
        super().__init__(k, target, shape, header, sums)
        self._weights = k.scratch("i8", len(_QUARTERS) * _AMX_ROWS * _AMX_BYTES)
        self._totals = k.scratch("i32", 2 * _AMX_ROWS * target.cpu.panel)  # this turn's and the last one's

    def add_block(self, panel: Value, first_row: Value, rows: Value) -> None:
        with self._k.only_if(rows < _FEWEST_FOR_AMX):
            super().add_block(panel, first_row, rows)
        with self._k.only_if(rows >= _FEWEST_FOR_AMX):
            self._weights.store(0, self._k.vector(_AMX_SHAPES, "i8"))
            self._k.assembly("ldtilecfg ($0)", self._weights.address(0))
            self._add_by_sixteens(panel, first_row, rows)
            self._k.assembly("tilerelease")

    def _add_by_sixteens(self, panel: Value, first_row: Value, rows: Value) -> None:
        k, groups, half = self._k, self._width // _AMX_BYTES, self._totals.size // 2
        stride = k.constant(_AMX_BYTES, "i64")
        last_group, last_row, last_height, last_half = (k.variable(k.index(0)) for _ in range(4))

        def scale_last(quarter: int) -> None:
            scales = self._matrix.scales(panel, quarter * 16, last_group.value, 16)
            slot = self._x.slot(last_group.value, first_row + last_row.value)
            for below in k.range(0, last_height.value):
                at = (last_row.value + below) * self._target.cpu.panel + quarter * 16
                total = self._totals.load(last_half.value + (below + quarter * _AMX_ROWS) * 16, 16).to("f32")
                self._sums.store(at, total.times_plus(scales * self._x.scale(slot + below), self._sums.load(at, 16)))

        self._lay_out(panel, k.index(0))
        for group in k.range(0, groups):
            for quarter in _QUARTERS:
                start = self._weights.address(quarter * _AMX_ROWS * _AMX_BYTES)
                k.assembly(f"tileloadd ($0,$1), %tmm{quarter}", start, stride)
            self._lay_out(panel, (group + 1).at_most(groups - 1))
            for row in k.range(0, rows, _AMX_ROWS):
                k.assembly("tileloadd ($0,$1), %tmm4", self._x.address(self._x.slot(group, first_row + row)), stride)
                for below in range(_AMX_ROWS):
                    self._x.prefetch(self._x.slot(group + 1, first_row + row) + below)
                for quarter in _QUARTERS:
                    sums, place = f"%tmm{5 + quarter % 3}", (last_half.value ^ half) + quarter * _AMX_ROWS * 16
                    k.assembly(f"tilezero {sums}; tdpbssd %tmm{quarter}, %tmm4, {sums}")
                    scale_last(quarter)
                    k.assembly(f"tilestored {sums}, ($0,$1)", self._totals.address(place), stride)
                last_group.value, last_row.value, last_height.value = group, row, (rows - row).at_most(_AMX_ROWS)
                last_half.value ^= half
        for quarter in _QUARTERS:
            scale_last(quarter)

    def _lay_out(self, panel: Value, group: Value) -> None:
        """As signed bytes, which need no correction."""
        for quad, quarter in product(range(_AMX_ROWS), _QUARTERS):
            self._matrix.prefetch(panel, quarter * 16, group + 2, quad)
            levels = self._matrix.levels(panel, quarter * 16, group, quad, 16) + -self._target.format.zero
            self._weights.store((quarter * _AMX_ROWS + quad) * _AMX_BYTES, levels)
