"""Finds a quote again in the blocks of its document, so that it can be shown where it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from h2o_pipeline.documents.types import Block, Box, Place

Span = tuple[int, int]
"""Start and end, in the text of some blocks joined by line ends."""


@dataclass(frozen=True)
class Marked:
    """The part of one block that a span covers."""

    block: int
    start: int
    end: int


def locate(blocks: Sequence[Block], quote: str, place: Place) -> Span | None:
    """White space does not count. Of several matches, the first at `place` wins."""
    squeezed = ["".join(block.text.split()) for block in blocks]
    text, starts = "".join(squeezed), list(accumulate(map(len, squeezed), initial=0))
    # A table's passages repeat its header, which stands before the first of them only.
    for wanted in ("".join(quote.split("\n", skipped)[-1].split()) for skipped in range(4)):
        if wanted and (matches := list(_matches(text, wanted, starts))):
            first, start, last, end = min(matches, key=lambda match: not is_at(blocks[match[2]], place))
            return _offset(blocks, first, start), _offset(blocks, last, end - 1) + 1
    return None


def is_at(block: Block, place: Place) -> bool:
    here = block.place
    same = (here.part, here.page, here.slide, here.sheet) == (place.part, place.page, place.slide, place.sheet)
    is_then = not (here.seconds and place.seconds) or place.seconds[0] <= here.seconds[0] < place.seconds[1]
    return same and is_then and here.headings[: len(place.headings)] == place.headings


def marked(blocks: Sequence[Block], span: Span) -> list[Marked]:
    parts, at = [], 0
    for index, block in enumerate(blocks):
        start, end = max(span[0] - at, 0), min(span[1] - at, len(block.text))
        if start < end:
            parts.append(Marked(index, start, end))
        at += len(block.text) + 1
    return parts


def boxes_of(block: Block, part: Marked) -> tuple[Box, ...]:
    """A table has a box for each line; a paragraph has one for all of it."""
    boxes = block.place.boxes
    if block.table and len(boxes) == block.text.count("\n") + 1:
        return boxes[block.text.count("\n", 0, part.start) : block.text.count("\n", 0, part.end) + 1]
    return boxes


def _matches(text: str, wanted: str, starts: Sequence[int]) -> Iterator[tuple[int, int, int, int]]:
    """The first block and the start in it, and the last block and the end in it."""
    first, at = 0, text.find(wanted)
    while at >= 0:
        while starts[first + 1] <= at:
            first += 1
        last = first
        while starts[last + 1] < at + len(wanted):
            last += 1
        yield first, at - starts[first], last, at + len(wanted) - starts[last]
        at = text.find(wanted, at + len(wanted))


def _offset(blocks: Sequence[Block], block: int, character: int) -> int:
    """Where a block's so-manieth visible character stands in the joined text."""
    visible = [at for at, letter in enumerate(blocks[block].text) if not letter.isspace()]
    return sum(len(earlier.text) + 1 for earlier in blocks[:block]) + visible[character]
