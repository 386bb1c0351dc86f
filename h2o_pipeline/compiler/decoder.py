"""The tuned decoder's entry points, as a sequence of kernels.

window(header, angles, cache) -> last row's logits, every row's final state, cache     up to 400 tokens
step(header, angles, cache)   -> the same                                               one token
logits(header, states)        -> every row's logits, after a window
hidden_window, hidden_step(header, states) -> every row's hidden state, as transformers defines it
"""

from dataclasses import replace
from functools import cache

from h2o_pipeline.compiler import WINDOW
from h2o_pipeline.compiler.architectures.spec import Decoder, Layer, Linear
from h2o_pipeline.compiler.cpu import Cpu
from h2o_pipeline.compiler.kernels import attention, kv_cache, matmul, prepare, rows
from h2o_pipeline.compiler.kernels.common import HEADER_FIELDS, Target
from h2o_pipeline.compiler.kernels.matrix import Shape
from h2o_pipeline.compiler.mlir import Kernel
from h2o_pipeline.compiler.parameters import Matrix, Parameter, Vector
from h2o_pipeline.compiler.program import Function, Module, Tensor
from h2o_pipeline.compiler.quantise import WeightFormat


def emit_decoder(decoder: Decoder, format: WeightFormat, cpu: Cpu) -> tuple[str, list[Parameter]]:
    """The module's MLIR, and the parameters that it will ask for. Reads no weights."""
    module = Module()
    parameters: dict[Parameter, None] = {}

    def entry(name: str, row_count: int) -> _Entry:
        return _Entry(Function(module, name), decoder, Target(row_count, format, cpu), parameters)

    for name, row_count in (("window", WINDOW), ("step", 1)):
        entry(name, row_count).emit_forward()
        entry(f"hidden_{name}", row_count).emit_hidden()
    entry("logits", WINDOW).emit_logits()
    return module.render(), list(parameters)


class _Entry:
    def __init__(self, function: Function, decoder: Decoder, target: Target, used: dict[Parameter, None]) -> None:
        self.function, self.decoder, self.target, self.used = function, decoder, target, used
        self.format = target.format
        self.padded_width = self.format.padded(decoder.width)
        self.header = function.argument("i32", HEADER_FIELDS + target.rows)
        self.kernel = cache(lambda make, *arguments: make(*arguments))  # layers are alike: write each kernel once

    def emit_forward(self) -> None:
        decoder = self.decoder
        angles = self.function.argument("f32", self.target.rows * decoder.head_width)
        kv = self.function.in_place_argument(kv_cache.CacheLayout(decoder, self.format).element)
        x = self.embed()
        for index, layer in enumerate(decoder.layers):
            attended, kv = self.attention(x, layer, index, angles, kv)
            x = self.mlp(x if decoder.parallel_block else attended, layer, residual=attended)
        (last,) = self.call(rows.last_row(self.target, self.padded_width), x) if self.target.rows > 1 else (x,)
        self.function.finish([self.output_head(last, row_count=1), x, kv])

    def emit_logits(self) -> None:
        states = self.function.argument("f32", self.target.rows * self.padded_width)
        self.function.finish([self.output_head(states, self.target.rows)])

    def emit_hidden(self) -> None:
        states = self.function.argument("f32", self.target.rows * self.padded_width)
        kernel = prepare.prepare(self.target, self.decoder.width, self.decoder.norm, self.decoder.epsilon, False)
        self.function.finish(self.call(kernel, states, *self.norm_parameters(self.decoder.final_norm)))

    def embed(self) -> Tensor:
        matrix = self.vocabulary_matrix(self.decoder.embedding)
        kernel = rows.embed(replace(self.target, format=matrix.format), matrix.padded_shape, self.decoder.width)
        return self.call(kernel, *self.load(matrix))[0]

    def attention(self, x: Tensor, layer: Layer, index: int, angles: Tensor, kv: Tensor) -> tuple[Tensor, Tensor]:
        decoder, heads_width = self.decoder, self.decoder.heads * self.decoder.head_width
        normed = self.normed(x, layer.attention_norm, self.target)
        qkv = self.linear(normed, layer.qkv, Shape(decoder.qkv_width, decoder.width))
        gains = [self.load(Vector((f"{norm}.weight",), decoder.head_width))[0] for norm in layer.head_norms]
        store = self.kernel(kv_cache.rotate_and_store, self.target, decoder, layer.rotary)
        kv, queries = self.call(store, qkv, angles, *gains, kv, index, in_place=kv)
        # Attention only reads the cache. Passing it through keeps it to one user at a time, so it is never copied.
        attend = self.kernel(attention.attend, self.target, decoder, layer.sliding_window)
        kv, mixed = self.call(attend, queries, kv, index, in_place=kv)
        ready = self.prepared(mixed, heads_width, "unchanged", self.target)
        return self.linear(ready, layer.attention_out, Shape(decoder.width, heads_width), residual=x), kv

    def mlp(self, x: Tensor, layer: Layer, residual: Tensor) -> Tensor:
        decoder = self.decoder
        normed = self.normed(x, layer.mlp_norm, self.target)
        halves = prepare.TRANSFORMS[decoder.activation].input_widths
        inner = self.linear(normed, layer.mlp_in, Shape(halves * decoder.mlp_width, decoder.width), sections=halves)
        activated = self.prepared(inner, decoder.mlp_width, decoder.activation, self.target)
        return self.linear(activated, layer.mlp_out, Shape(decoder.width, decoder.mlp_width), residual=residual)

    def output_head(self, x: Tensor, row_count: int) -> Tensor:
        matrix = self.vocabulary_matrix(self.decoder.output_head)
        target = Target(row_count, matrix.format, self.target.cpu)
        normed = self.normed(x, self.decoder.final_norm, target)
        return self.call(matmul.matmul(target, matrix.padded_shape, False, False), *normed, *self.load(matrix))[0]

    def linear(
        self, x: list[Tensor], linear: Linear, shape: Shape, sections: int = 1, residual: Tensor | None = None
    ) -> Tensor:
        matrix = Matrix(linear.modules, shape, self.format, self.target.cpu.panel, sections)
        inputs = [*x, *self.load(matrix)]
        if linear.has_bias:
            inputs += self.load(matrix.bias)
        if residual:
            inputs.append(residual)
        kernel = self.kernel(matmul.matmul, self.target, matrix.padded_shape, linear.has_bias, bool(residual))
        return self.call(kernel, *inputs)[0]

    def normed(self, x: Tensor, norm: str, target: Target) -> list[Tensor]:
        return self.prepared(x, self.decoder.width, self.decoder.norm, target, *self.norm_parameters(norm))

    def prepared(self, x: Tensor, width: int, transform: str, target: Target, *parameters: Tensor) -> list[Tensor]:
        if transform == "unchanged" and not self.format.is_integer:
            return [x]
        kernel = self.kernel(prepare.prepare, target, width, transform, self.decoder.epsilon, self.format.is_integer)
        return self.call(kernel, x, *parameters)

    def norm_parameters(self, norm: str) -> list[Tensor]:
        names = ("weight", "bias")[: prepare.TRANSFORMS[self.decoder.norm].parameters]
        width = self.decoder.width
        return [self.load(Vector((f"{norm}.{name}",), width, self.padded_width - width))[0] for name in names]

    def vocabulary_matrix(self, module: str) -> Matrix:
        shape = Shape(self.decoder.vocabulary, self.decoder.width)
        return Matrix((module,), shape, self.format.for_vocabulary, self.target.cpu.panel)

    def load(self, parameter: Parameter) -> list[Tensor]:
        self.used[parameter] = None
        return [self.function.parameter(array.name, array.element, array.size) for array in parameter.arrays]

    def call(self, kernel: Kernel, *inputs: Tensor | int, in_place: Tensor | None = None) -> list[Tensor]:
        return self.function.call(kernel, [self.header, *inputs], in_place)
