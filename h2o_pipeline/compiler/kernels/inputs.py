"""The inputs of an integer matrix product: `InputWriter` rounds and stores them, and `Inputs` reads them.

    levels       [group][row][input]     int8
    scales       [group][row]
    corrections  [group][row][span]      see `dot.py`

Groups come first, so the rows that meet one group of weights lie side by side.
"""

from collections.abc import Callable

from h2o_pipeline.compiler.kernels.common import ROUNDER, Header, Target, mix
from h2o_pipeline.compiler.kernels.dot import longest_inputs, span, stored_zero, weight_limit
from h2o_pipeline.compiler.mlir import Kernel, Value

_LINE = 16  # words


def float_writer(k: Kernel, target: Target, width: int) -> Callable[[Value, Value, Value], None]:
    """Called as an `InputWriter` is, but leaves plain rows of floats."""
    out = k.output("f32", target.rows * width)
    return lambda row, at, values: out.store(row * width + at, values)


class InputWriter:
    """Declares the matrix's balance as the kernel's last input, and the three arrays as its outputs."""

    def __init__(self, k: Kernel, target: Target, header: Header, width: int) -> None:
        self._k, self._target, self._header = k, target, header
        self._group, self._span = target.format.group, span(target.format, target.cpu)
        self._balance = k.input("f32")
        self._levels = k.output("i8", target.rows * width)
        self._scales = k.output("f32", target.rows * width // self._group)
        self._corrections = k.output("i32", target.rows * width // self._span)

    def __call__(self, row: Value, at: Value, values: Value) -> None:
        """Stores the group of a row that starts at input `at`."""
        slot = at // self._group * self._header.real_rows + row
        mixed = mix(values * self._balance.load(at, self._group))
        scale = self._scale(mixed)
        rounded = (mixed * (self._k.constant(1, "f32") / scale) + ROUNDER - ROUNDER).to("i32")
        self._levels.store(slot * self._group, rounded)
        # Mixing both the weights and the inputs multiplied their dot product by the group's size.
        self._scales.store(slot, scale / self._group)
        surplus = rounded * -stored_zero(self._target.format, self._target.cpu)
        if self._target.cpu.sums_in_16_bits:
            corrections = self._by_short_sum(surplus).to("i16").view("i32")
        else:
            corrections = surplus.sum()
        self._corrections.store(slot * (self._group // self._span), corrections)

    def _scale(self, mixed: Value) -> Value:
        largest = mixed.math("absf")
        limit = weight_limit(self._target.format, self._target.cpu)
        if limit is None:
            return largest.max().at_least(1e-20) / 127
        if self._target.format.bits == 8:  # the instruction saturates, unless two neighbours times 255 fit in 16 bits
            largest = largest.at_least((mixed + mixed.pick([lane ^ 1 for lane in range(self._group)])).math("absf"))
        longest = self._by_short_sum(mixed * mixed).max().math("sqrt")
        return (largest.max().at_least(1e-15) / 127).at_least(longest / longest_inputs(limit))

    def _by_short_sum(self, values: Value) -> Value:
        """The total of the lanes that go into each 16-bit sum."""
        width = self._span
        while width > 4:
            assert values.lanes is not None
            lower = [lane for lane in range(values.lanes) if lane % width < width // 2]
            values, width = values.pick(lower) + values.pick([lane + width // 2 for lane in lower]), width // 2
        assert values.lanes is not None
        return values.pick(range(0, values.lanes, 2)) + values.pick(range(1, values.lanes, 2))


class Inputs:
    """Declares the three arrays as a kernel's next arguments."""

    def __init__(self, k: Kernel, target: Target, header: Header) -> None:
        self._lanes, self._header = target.cpu.lanes, header
        self._quads_in_group = target.format.group // 4
        self._spans_in_group = target.format.group // span(target.format, target.cpu)
        self._quads, self._scales, self._corrections = k.input("i32"), k.input("f32"), k.input("i32")

    def slot(self, group: Value, row: Value) -> Value:
        return group * self._header.real_rows + row

    def levels(self, slot: Value, quad: Value | int) -> Value:
        """Four inputs, once for each output in a register."""
        return self._quads.load(slot * self._quads_in_group + quad).repeat(self._lanes).view("i8")

    def eight_of_two_rows(self, slot: Value, octet: int) -> Value:
        upper, lower = (self._quads.load((slot + row) * self._quads_in_group + 2 * octet, 2) for row in range(2))
        return upper.pick(range(4), lower).view("i8")

    def address(self, slot: Value) -> Value:
        return self._quads.address(slot * self._quads_in_group)

    def prefetch(self, slot: Value) -> None:
        for line in range(0, self._quads_in_group, _LINE):
            self._quads.prefetch(slot * self._quads_in_group + line)

    def scale(self, slot: Value) -> Value:
        return self._scales.load(slot)

    def correction(self, slot: Value, span_number: Value | int) -> Value:
        return self._corrections.load(slot * self._spans_in_group + span_number).repeat(self._lanes)
