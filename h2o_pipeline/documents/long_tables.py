"""Cuts a long table into blocks, each under the header, so that no step has to hold all of its rows."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from h2o_pipeline.documents.model import Block, Cell, Place, Table
from h2o_pipeline.documents.tables import Row, is_filled, table_block

LONG = 20_000  # rows
_PART = 5_000
# A code such as 007, a date that must be day first or month first, and a decimal comma or point.
_TELLING = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^0\d+$",
        r"^(?:1[3-9]|2\d|3[01])[-/.]\d\d?[-/.]\d{4}$",
        r"^\d\d?[-/.](?:1[3-9]|2\d|3[01])[-/.]\d{4}$",
        r"^[^\w\n]*[\d.]+,\d\d?[^\w\n]*$",
        r"^[^\w\n]*[\d,]+\.\d\d?[^\w\n]*$",
    )
]


class Packed(Sequence[Block]):
    """Blocks that are unpacked one at a time. Packed, rows take a quarter of the memory."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._packed = [pickle.dumps(block) for block in blocks]

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, at: Any) -> Any:
        return tuple(map(pickle.loads, self._packed[at])) if isinstance(at, slice) else pickle.loads(self._packed[at])


def parts(rows: Callable[[], Iterator[Row]], place: Place, has_header: bool | None, comma: bool) -> Iterator[Block]:
    """`rows` is gone through twice. The cells that decide how a column is typed may be anywhere in it."""
    witnesses, left = _witnesses(islice(rows(), 1, None)), rows()
    start = list(islice(left, 10))
    sample = table_block(start, place, has_header, comma).table
    header = start[:1] if sample and sample.header else []
    part = [*start[len(header) :], *islice(left, _PART)]
    while part:
        block = table_block([*header, *part, *witnesses], place, bool(header), comma)
        assert block.table
        numbers = block.table.row_numbers[: len(part)]
        text = block.text.rsplit("\n", len(witnesses))[0]
        table = Table(block.table.header, block.table.rows[: len(part)], numbers)
        yield Block(text, replace(place, rows=(numbers[0], numbers[-1])), table)
        part = list(islice(left, _PART))


def _witnesses(rows: Iterator[Row]) -> list[Row]:
    """Rows of those cells, to be typed along with every part. Each column that is ever filled has one."""
    found: list[dict[object, Cell]] = []
    while part := list(islice(rows, _PART)):
        for at, column in enumerate(zip_longest(*(row.cells for row in part))):
            found += [{}] * (at == len(found))
            if not found[at] and (cell := next(filter(is_filled, column), None)) is not None:
                found[at]["any"] = cell
            text = "\n".join({cell.strip() for cell in column if isinstance(cell, str)})
            found[at] |= {each: match[0] for each in _TELLING if each not in found[at] and (match := each.search(text))}
    return [Row(0, cells) for cells in zip_longest(*(each.values() for each in found))]
