"""The one step that differs between instruction sets: adding up products of bytes.

Every variant is exact, so all of them give the same integers.
"""

from h2o_pipeline.compiler.cpu import Cpu
from h2o_pipeline.compiler.mlir import Value


def add_dot_products(totals: Value, weights: Value, inputs: Value, weight_bits: int, cpu: Cpu) -> Value:
    """To each 32-bit lane of `totals`, adds the products of its four unsigned weight bytes and signed input bytes."""
    k = totals.kernel
    if cpu.has_vnni:
        return k.instruction(f"llvm.x86.avx512.vpdpbusd.{cpu.lanes * 32}", [totals, weights, inputs], "i32", cpu.lanes)
    if cpu.features and weight_bits == 4:
        name = "llvm.x86.avx512.pmaddubs.w.512" if cpu.lanes == 16 else "llvm.x86.avx2.pmadd.ub.sw"
        pairs = k.instruction(name, [weights, inputs], "i16", cpu.lanes * 2)
        return totals + _multiply_and_add_neighbours(pairs, k.constant(1, "i16", cpu.lanes * 2), cpu)
    # pmaddubsw would saturate on 8-bit weights, so even and odd bytes are widened to 16 bits instead.
    weights, inputs = weights.view("i16"), inputs.view("i16")
    even = _multiply_and_add_neighbours(weights & 0xFF, (inputs << 8).shift_right_signed(8), cpu)
    odd = _multiply_and_add_neighbours(weights >> 8, inputs.shift_right_signed(8), cpu)
    return totals + even + odd


def _multiply_and_add_neighbours(left: Value, right: Value, cpu: Cpu) -> Value:
    if cpu.features:
        name = "llvm.x86.avx512.pmaddw.d.512" if cpu.lanes == 16 else "llvm.x86.avx2.pmadd.wd"
        return left.kernel.instruction(name, [left, right], "i32", cpu.lanes)
    products = (left * right).view("i32")  # 255 times 127 fits in 16 bits
    return (products << 16).shift_right_signed(16) + products.shift_right_signed(16)
