"""Causal attention over the cache, a block of keys at a time, with a running softmax.

For each row it keeps the highest score so far, the total of the softmax weights, and the weighted sum of the values.
When a block raises the highest score, the total and the sum fade to match. Only the filled cache is read.
"""

from dataclasses import dataclass

from h2o_pipeline.compiler.architectures.spec import Decoder
from h2o_pipeline.compiler.kernels.common import Target, lane_numbers, read_header
from h2o_pipeline.compiler.kernels.kv_cache import BLOCK, CacheLayout
from h2o_pipeline.compiler.mlir import Buffer, Kernel, Value, Variable

_NO_SCORE = -1e30
_NEGLIGIBLE = -60  # exp of anything lower heads for denormal floats, which are slow


@dataclass(frozen=True)
class _Tile:
    """The working memory for a few rows of one head."""

    k: Kernel
    rows: range
    head_width: int
    columns: int  # how many sums a row can keep in registers
    scores: Buffer  # [row][position in the block]; softmax turns them into weights
    sums: Buffer  # [row][dimension]


def attend(target: Target, decoder: Decoder, sliding_window: int | None) -> Kernel:
    """A workgroup takes one head. In a window it takes every fourth tile of rows, since late rows cost the most."""
    shares = 4 if target.rows > 1 else 1
    k = Kernel("attend", workgroups=decoder.heads * shares)
    layout, width = CacheLayout(decoder, target.format), decoder.head_width
    out_width = target.format.padded(decoder.heads * width)
    header = read_header(k, target.rows)
    queries = k.input("f32", target.rows * decoder.heads * width)
    cache = layout.declare(k)
    layer = k.number_input()
    out = k.output("f32", target.rows * out_width)
    columns = target.cpu.panel if target.rows > 1 else min(target.cpu.lanes * 8, BLOCK)
    scores, sums = k.scratch("f32", target.tile * BLOCK), k.scratch("f32", target.tile * width)
    tile = _Tile(k, range(target.tile), width, columns, scores, sums)

    head, share = k.workgroup // shares, k.workgroup % shares
    key_head = head // (decoder.heads // decoder.key_heads)
    for first_row in k.range(share * target.tile, header.real_rows, shares * target.tile):
        positions = [header.position + first_row + row for row in tile.rows]
        query_starts = [((first_row + row) * decoder.heads + head) * width for row in tile.rows]
        start = (positions[0] - (sliding_window - 1)).at_least(0) // BLOCK * BLOCK if sliding_window else 0
        end = header.position + (first_row + target.tile).at_most(header.real_rows)
        highest = [k.variable(k.constant(_NO_SCORE, "f32")) for _ in tile.rows]
        totals = [k.variable(k.constant(0, "f32")) for _ in tile.rows]
        sums.store(0, k.constant(0, "f32", sums.size))

        for block in k.range(start, end, BLOCK):
            _score(tile, queries, query_starts, cache, layout.keys_at(block, layer, key_head))
            fades = [
                _softmax(tile, row, _visible(block, positions[row], sliding_window), highest[row], totals[row])
                for row in tile.rows
            ]
            _add_values(tile, fades, cache, layout.values_at(block, layer, key_head), (end - block).at_most(BLOCK))

        for row in tile.rows:
            row_start = (first_row + row) * out_width
            out.store(row_start + head * width, sums.load(row * width, width) / totals[row].value)
            if padding := out_width - decoder.heads * width:
                with k.only_if(head < 1):
                    out.store(row_start + (out_width - padding), k.constant(0, "f32", padding))
    return k


def _score(tile: _Tile, queries: Buffer, query_starts: list[Value], cache: Buffer, keys_start: Value) -> None:
    k = tile.k
    for column in k.range(0, BLOCK, tile.columns):
        scores = [k.variable(k.constant(0, "f32", tile.columns)) for _ in tile.rows]
        for dimension in k.range(0, tile.head_width):
            keys = cache.load(keys_start + dimension * BLOCK + column, tile.columns).to("f32")
            for score, query_start in zip(scores, query_starts, strict=True):
                score.value = keys.times_plus(queries.load(query_start + dimension), score.value)
        for row in tile.rows:
            tile.scores.store(column + row * BLOCK, scores[row].value)


def _visible(block: Value, position: Value, sliding_window: int | None) -> Value:
    keys = lane_numbers(block.kernel, BLOCK, block - position)  # 0 is the row itself
    return (keys < 1) & (keys >= 1 - sliding_window) if sliding_window else keys < 1


def _softmax(tile: _Tile, row: int, visible: Value, highest: Variable, total: Variable) -> Value:
    """Turns a row's scores into weights, and returns the factor by which earlier blocks fade."""
    scores = tile.scores.load(row * BLOCK, BLOCK).where(visible, _NO_SCORE)
    new_highest = scores.max().at_least(highest.value)
    weights = (scores - new_highest).at_least(_NEGLIGIBLE).math("exp").where(visible, 0)
    fade = (highest.value - new_highest).at_least(_NEGLIGIBLE).math("exp")
    tile.scores.store(row * BLOCK, weights)
    highest.value, total.value = new_highest, total.value * fade + weights.sum()
    return fade


def _add_values(tile: _Tile, fades: list[Value], cache: Buffer, values_start: Value, filled: Value) -> None:
    k, width = tile.k, tile.head_width
    for column in range(0, width, tile.columns):
        lanes = min(tile.columns, width - column)
        sums = [k.variable(tile.sums.load(row * width + column, lanes) * fades[row]) for row in tile.rows]
        for position in k.range(0, filled):
            values = cache.load(values_start + position * width + column, lanes).to("f32")
            for row in tile.rows:
                sums[row].value = values.times_plus(tile.scores.load(position + row * BLOCK), sums[row].value)
        for row in tile.rows:
            tile.sums.store(row * width + column, sums[row].value)
