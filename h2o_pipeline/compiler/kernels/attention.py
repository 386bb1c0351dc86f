"""Attention over the cache, a block of keys at a time, with a running softmax.

For each row it keeps the highest score so far, the total of the softmax weights, and the weighted sum of the values.
When a block raises the highest score, the total and the sum fade to match. Only the filled cache is read.
"""

import math
from dataclasses import dataclass
from itertools import product

from h2o_pipeline.compiler import ENCODER_ROWS, STEP_ROWS
from h2o_pipeline.compiler.architectures.spec import Decoder
from h2o_pipeline.compiler.kernels.common import TILE, Header, Target, exp, lane_numbers
from h2o_pipeline.compiler.kernels.inputs import InputWriter, float_writer
from h2o_pipeline.compiler.kernels.kv_cache import BLOCK, CacheLayout
from h2o_pipeline.compiler.mlir import Buffer, Kernel, Value, Variable

DISTANCES = 2 * ENCODER_ROWS + 16
"""Columns of DeBERTa's tables. A key that is n tokens after its query has column `ENCODER_ROWS + n`."""
_CACHE_LINE = 32  # 16-bit numbers
_NO_SCORE = -1e30
_NEGLIGIBLE = -60  # exp of anything lower heads for denormal floats, which are slow


@dataclass(frozen=True)
class _Tile:
    """The working memory for a few queries that read the same keys."""

    k: Kernel
    rows: range
    head_width: int
    is_step: bool
    columns: int  # how many sums a row can keep in registers
    scores: Buffer  # [row][position in the block]; softmax turns them into weights
    sums: Buffer  # [row][dimension]
    distances: list[Buffer]  # DeBERTa's queries and keys for each


def writes_integers(target: Target, decoder: Decoder) -> bool:
    """Where a head is a whole number of groups, attention rounds its own result, which saves a kernel."""
    format, width = target.format, decoder.heads * decoder.head_width
    return format.is_integer and decoder.head_width % format.group == 0 and format.padded(width) == width


def attend(target: Target, decoder: Decoder, sliding_window: int | None) -> Kernel:
    """In a window, a workgroup takes every fourth tile of one head's rows, since late rows cost the most.

    The rows of a step may belong to different sequences, so there a tile is one row of heads that share their keys.
    """
    is_step, sharing = target.rows <= STEP_ROWS, decoder.heads // decoder.key_heads
    shares, height, heads = (1, 1, math.gcd(sharing, TILE)) if is_step else (4, TILE, 1)
    places = list(product(range(height), range(heads)))
    k = Kernel("attend", workgroups=decoder.heads // heads * shares)
    layout, width = CacheLayout(decoder, target.format), decoder.head_width
    out_width = target.format.padded(decoder.heads * width)
    header = Header(k)
    queries = k.input("f32")
    cache = layout.declare(k)
    layer = k.number_input()
    distances = [k.input("f32") for _ in range(2 if decoder.distances else 0)]
    rounds = writes_integers(target, decoder)
    write = InputWriter(k, target, header, out_width) if rounds else float_writer(k, target, out_width)
    piece = target.format.group if rounds else width
    cpu, size = target.cpu, len(places)
    columns = min(cpu.panel * cpu.tile // size if size > 1 else cpu.lanes * 8, BLOCK)
    scores, sums = k.scratch("f32", size * BLOCK), k.scratch("f32", size * width)
    tile = _Tile(k, range(size), width, is_step, columns, scores, sums, distances)

    head, share = k.workgroup // shares * heads, k.workgroup % shares
    key_head = head // sharing
    for first_row in k.range(share * height, header.real_rows, shares * height):
        positions = [header.position(first_row) + below for below, _ in places]
        query_starts = [((first_row + below) * decoder.heads + head + beside) * width for below, beside in places]
        start = (positions[0] - (sliding_window - 1)).at_least(0) // BLOCK * BLOCK if sliding_window else 0
        end = positions[0] + (header.real_rows - first_row).at_most(height)
        if decoder.is_encoder:
            end = header.length(first_row)
            positions = [end - 1] * size
        highest = [k.variable(k.constant(_NO_SCORE, "f32")) for _ in tile.rows]
        totals = [k.variable(k.constant(0, "f32")) for _ in tile.rows]
        sums.store(0, k.constant(0, "f32", sums.size))

        for block in k.range(start, end, BLOCK):
            place = header.cache_start(first_row) + block
            keys, values = layout.keys_at(place, layer, key_head), layout.values_at(place, layer, key_head)
            next_keys = layout.keys_at(place + BLOCK, layer, key_head)
            distance = head * (width * DISTANCES) + block + ENCODER_ROWS - header.position(first_row)
            _score(tile, queries, query_starts, cache, keys, values, distance)
            fades = [
                _softmax(tile, row, _visible(block, positions[row], sliding_window), highest[row], totals[row])
                for row in tile.rows
            ]
            _add_values(tile, fades, cache, values, (end - block).at_most(BLOCK), next_keys)

        for row, (below, beside) in enumerate(places):
            with k.only_if(first_row + below < header.real_rows):
                for at in k.range(0, width, piece):
                    mixed = sums.load(at + row * width, piece) / totals[row].value
                    write(first_row + below, (head + beside) * width + at, mixed)
                if padding := out_width - decoder.heads * width:
                    with k.only_if(head + beside < 1):
                        write(first_row + below, k.index(out_width - padding), k.constant(0, "f32", padding))
    return k


def _fetch_ahead(tile: _Tile, cache: Buffer, at: Value, numbers: int) -> None:
    """A step reads the cache once, from memory, in pieces too short and far apart for the CPU to foresee."""
    if tile.is_step:
        for line in range(0, numbers, _CACHE_LINE):
            cache.prefetch(at + line)


def _score(
    tile: _Tile,
    queries: Buffer,
    query_starts: list[Value],
    cache: Buffer,
    keys_start: Value,
    read_next: Value,
    distance: Value,
) -> None:
    """`distance` is the place in the tables for the tile's first row and the block's first key."""
    k = tile.k
    for column in k.range(0, BLOCK, tile.columns):
        scores = [k.variable(k.constant(0, "f32", tile.columns)) for _ in tile.rows]
        for dimension in k.range(0, tile.head_width):
            _fetch_ahead(tile, cache, read_next + dimension * BLOCK + column, tile.columns)
            keys = cache.load(keys_start + dimension * BLOCK + column, tile.columns).to("f32")
            for row, score in enumerate(scores):
                query = queries.load(query_starts[row] + dimension)
                if tile.distances:
                    at = distance + dimension * DISTANCES + column - row
                    far_queries, far_keys = (table.load(at, tile.columns) for table in tile.distances)
                    score.value, query = far_keys.times_plus(query, score.value), far_queries + query
                score.value = keys.times_plus(query, score.value)
        for row in tile.rows:
            tile.scores.store(column + row * BLOCK, scores[row].value)


def _visible(block: Value, position: Value, sliding_window: int | None) -> Value:
    keys = lane_numbers(block.kernel, BLOCK, block - position)  # 0 is the row itself
    return (keys < 1) & (keys >= 1 - sliding_window) if sliding_window else keys < 1


def _softmax(tile: _Tile, row: int, visible: Value, highest: Variable, total: Variable) -> Value:
    """Turns a row's scores into weights, and returns the factor by which earlier blocks fade."""
    scores = tile.scores.load(row * BLOCK, BLOCK).where(visible, _NO_SCORE)
    new_highest = scores.max().at_least(highest.value)
    weights = exp((scores - new_highest).at_least(_NEGLIGIBLE)).where(visible, 0)
    fade = (highest.value - new_highest).at_least(_NEGLIGIBLE).math("exp")
    tile.scores.store(row * BLOCK, weights)
    highest.value, total.value = new_highest, total.value * fade + weights.sum()
    return fade


def _add_values(
    tile: _Tile, fades: list[Value], cache: Buffer, values_start: Value, filled: Value, read_next: Value
) -> None:
    k, width = tile.k, tile.head_width
    for column in range(0, width, tile.columns):
        lanes = min(tile.columns, width - column)
        sums = [k.variable(tile.sums.load(row * width + column, lanes) * fades[row]) for row in tile.rows]
        for position in k.range(0, filled):
            _fetch_ahead(tile, cache, read_next + position * width + column, lanes)
            values = cache.load(values_start + position * width + column, lanes).to("f32")
            for row in tile.rows:
                sums[row].value = values.times_plus(tile.scores.load(position + row * BLOCK), sums[row].value)
        for row in tile.rows:
            tile.sums.store(row * width + column, sums[row].value)
