"""Where rows come from, and which one goes on to the output head."""

from h2o_pipeline.compiler.kernels.common import Target, lane_numbers, mix, read_header
from h2o_pipeline.compiler.kernels.matrix import PackedMatrix, Shape
from h2o_pipeline.compiler.mlir import Kernel


def embed(target: Target, shape: Shape, width: int) -> Kernel:
    """Unpacks each token's row of the embedding matrix, which can so be the very memory of a tied output head."""
    k = Kernel("embed", workgroups=target.rows)
    format, size = target.format, target.format.group
    header = read_header(k, target.rows)
    matrix = PackedMatrix(k, shape, format, target.cpu.panel)
    out = k.output("f32", target.rows * shape.inputs)
    gathered = k.scratch("f32", size)

    with k.only_if(k.workgroup < header.real_rows):
        token, start = header.token(k.workgroup), k.workgroup * shape.inputs
        panel, output = token // target.cpu.panel, token % target.cpu.panel
        if format.is_integer:
            for group in k.range(0, shape.inputs // size):
                scale = matrix.scales(panel, output, group, lanes=1).sum()
                for quad in range(size // 4):
                    levels = matrix.levels(panel, output, group, quad, lanes=1).to("i32") & 0xFF
                    gathered.store(quad * 4, levels - format.zero)
                values = mix(gathered.load(0, size)) * (scale / size)  # mixing again undoes the first mixing
                out.store(start + group * size, values.where(lane_numbers(k, size, group * size) < width, 0))
        else:
            for input in k.range(0, shape.inputs):
                out.store(start + input, matrix.floats(panel, output, input, lanes=1))
    return k


def last_row(target: Target, width: int) -> Kernel:
    k = Kernel("last_row", workgroups=1)
    header = read_header(k, target.rows)
    x = k.input("f32", target.rows * width)
    out = k.output("f32", width)
    for at in k.range(0, width, 16):
        out.store(at, x.load((header.real_rows - 1) * width + at, 16))
    return k
