"""Cuts blocks into chunks that fit the embedder together with their title and headings.

A chunk stays within one page, slide, sheet or part, and no text is lost. Prose is an exact substring of the blocks
joined by empty lines. A table is cut between rows, and each piece repeats the header.

Counting tokens is the slow part, so sizes are estimated in characters, and each chunk is then checked once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, groupby, pairwise

from h2o_pipeline.documents.sentences import inner_stops
from h2o_pipeline.documents.types import Block, Chunk, Place, Reading

MOST_EMBEDDED = 3_000  # rows; of a longer table, only the start is embedded, and the rest is found by keyword
_BETWEEN_BLOCKS = "\n\n"
_AFTER_HEADING = "\0\0"  # shown to the splitter in place of the above, so that a heading stays with its text
_BREAKS = [r"\n\n", r"[.!?][\"'”’)]?\s+(?![a-z])|[。！？؟।]\s*", r"\n", r"[;:,]\s+|[；，、]", r"\s", ""]
_CHARACTERS_PER_TOKEN = 5  # text with more than this many for each token allowed is unlikely to fit
_SAMPLE_CHARACTERS = 300
_FILL = 0.9  # aiming below the limit saves cutting twice


@dataclass(frozen=True)
class _Budget:
    """The room for a chunk's text after its context."""

    count_tokens: Callable[[str], int]
    max_tokens: int
    context: str
    context_tokens: int

    def split_size(self, text: str, prefix: str = "") -> int | None:
        """None if `text` fits after `prefix`. Otherwise, about how many of its characters do."""
        room = self.max_tokens - self.context_tokens
        if len(text) > _CHARACTERS_PER_TOKEN * self.max_tokens:
            sample = text[len(text) // 3 :][:_SAMPLE_CHARACTERS]
            size = int(_FILL * room * len(sample) / max(1, self.count_tokens(sample))) - len(prefix)
            if 0 < size < len(text):
                return size
        tokens = self.count_tokens(Chunk(prefix + text, Place(), self.context).searchable_text)
        if tokens <= self.max_tokens:
            return None
        size = int(_FILL * room * len(prefix + text) / (tokens - self.context_tokens)) - len(prefix)
        return max(1, len(text) // 8, min(size, len(text) * 2 // 3))  # two halves are better than a whole and a crumb


def chunk(reading: Reading, count_tokens: Callable[[str], int], max_tokens: int) -> list[Chunk]:
    @cache
    def budget_for(path: tuple[str, ...]) -> _Budget:
        context, tokens = _fit_context(path, count_tokens, max_tokens // 4)
        return _Budget(count_tokens, max_tokens, context, tokens)

    chunks: list[Chunk] = []
    for section in _sections(reading.blocks):
        place = section[-1].place
        path = (reading.name, reading.title, place.part, place.sheet, *place.headings)
        budget = budget_for(tuple(dict.fromkeys(name for name in path if name)))
        chunks += _table_chunks(section, budget) if section[-1].table else _prose_chunks(section, budget)
    return chunks


def _sections(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Runs of blocks that may share a chunk. A table ends its run, and a heading joins what follows it."""

    def container(block: Block) -> object:
        return block.place.page, block.place.slide, block.place.sheet, block.place.part

    for _, neighbours in groupby((block for block in blocks if block.text.strip()), container):
        section: list[Block] = []
        for block in neighbours:
            last = section[-1] if section else None
            if last and (last.table or (last.place.headings != block.place.headings and not last.is_heading)):
                yield section
                section = []
            section.append(block)
        yield section


def _fit_context(path: tuple[str, ...], count_tokens: Callable[[str], int], most: int) -> tuple[str, int]:
    """Gives up the outer headings first, as the first name and the nearest heading say the most."""
    names = [name[: most * _CHARACTERS_PER_TOKEN * 2] for name in path]
    while context := " > ".join(name for name in names if name):
        if (tokens := count_tokens(context)) <= most:
            return context, tokens
        if len(names) > 2:
            del names[1]
        else:
            length = max(map(len, names)) * 3 // 4
            names = [name[:length].rstrip() for name in names]
    return "", 0


def _prose_chunks(blocks: Sequence[Block], budget: _Budget) -> Iterator[Chunk]:
    text = _BETWEEN_BLOCKS.join(block.text for block in blocks)
    guide = "".join(block.text + (_AFTER_HEADING if block.is_heading else _BETWEEN_BLOCKS) for block in blocks)
    starts = list(accumulate((len(block.text) + len(_BETWEEN_BLOCKS) for block in blocks), initial=0))
    placed = [
        (at, block) for at, block in zip(starts, blocks, strict=False) if block.place.boxes or block.place.seconds
    ]
    for start, end in _cut(text, guide[: len(text)], budget):
        inside = [block.place for at, block in placed if at < end and at + len(block.text) > start]
        boxes = tuple(box for place in inside for box in place.boxes)
        times = [time for place in inside for time in place.seconds or ()]
        seconds = (min(times), max(times)) if times else None
        yield Chunk(text[start:end], replace(blocks[-1].place, boxes=boxes, seconds=seconds), budget.context)


def _cut(text: str, guide: str, budget: _Budget, prefix: str = "") -> Iterator[tuple[int, int]]:
    """The spans of `text` that each fit after `prefix`. `guide` is as long, and shows where to break."""
    waiting = [(0, len(text))]
    while waiting:
        start, end = waiting.pop()
        start, end = end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
        if start >= end:
            continue
        if end - start == 1 or (size := budget.split_size(text[start:end], prefix)) is None:
            yield start, end
        else:
            waiting += reversed([(start + low, start + high) for low, high in _split(guide[start:end], size)])


def _split(text: str, size: int) -> Iterator[tuple[int, int]]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter  # half a second, which short notes never pay

    splitter = RecursiveCharacterTextSplitter(
        _BREAKS, keep_separator="end", is_separator_regex=True, chunk_size=size, chunk_overlap=0, strip_whitespace=False
    )
    start = end = 0
    for piece in splitter.split_text(_without_inner_stops(text)):
        if end > start and end - start + len(piece) > size:  # the splitter leaves the tail of a long paragraph alone
            yield start, end
            start = end
        end += len(piece)
    yield start, end


def _without_inner_stops(text: str) -> str:
    """As long as the text. The splitter would take the stops of "Dr. Okafor" and "19. Jahrhundert" for ends."""
    stops = [-1, *inner_stops(text), len(text)]
    return "_".join(text[after + 1 : before] for after, before in pairwise(stops))


def _table_chunks(section: Sequence[Block], budget: _Budget) -> Iterator[Chunk]:
    """A short caption goes with the table's first rows."""
    *before, block = section
    assert block.table
    caption: list[Block] = []
    while before and sum(len(lead.text) for lead in (before[-1], *caption)) <= budget.max_tokens:
        caption.insert(0, before.pop())
    if before:
        yield from _prose_chunks(before, budget)
    pieces = _row_chunks(block, budget)
    first = next(pieces)
    if caption:
        text = _BETWEEN_BLOCKS.join([*(lead.text for lead in caption), first.text])
        if budget.split_size(text) is None:
            boxes = (*(box for lead in caption for box in lead.place.boxes), *first.place.boxes)
            first = replace(first, text=text, place=replace(first.place, boxes=boxes))
        else:
            yield from _prose_chunks(caption, budget)
    yield first
    yield from pieces


def _row_chunks(block: Block, budget: _Budget) -> Iterator[Chunk]:
    assert block.table
    lines = block.text.split("\n")
    skipped = 1 if block.table.header and len(lines) > 1 else 0
    header, rows = "".join(line + "\n" for line in lines[:skipped]), lines[skipped:]
    numbers: Sequence[int] = block.table.row_numbers
    if len(numbers) != len(rows):
        start = block.place.rows[0] if block.place.rows else 1 + skipped
        numbers = range(start, start + len(rows))

    def piece(text: str, first: int, last: int) -> Chunk:
        boxes = block.place.boxes
        if len(boxes) == len(lines):
            boxes = boxes[skipped + first : skipped + last + 1] if first else boxes[: skipped + last + 1]
        return Chunk(text, replace(block.place, rows=(numbers[first], numbers[last]), boxes=boxes), budget.context)

    if header and budget.count_tokens(header) > (budget.max_tokens - budget.context_tokens) // 2:
        # It would leave no room for rows, so it is given whole once, and its start is repeated.
        yield from (piece(header[start:end], 0, 0) for start, end in _cut(header, header, budget))
        header = _fit_context((header.strip(),), budget.count_tokens, budget.max_tokens // 3)[0] + "\n"
    if len(rows) > MOST_EMBEDDED and (size := budget.split_size(block.text, header)):
        # Few of these get a vector, so they need not fit exactly, and checking each would take minutes.
        yield from (piece(header + "\n".join(rows[a:b]), a, b - 1) for a, b in _runs_of_rows(rows, 0, len(rows), size))
        return
    waiting = [(0, len(rows))]
    while waiting:
        first, end = waiting.pop()
        text = "\n".join(rows[first:end])
        if end - first == 1:
            yield from (piece(header + text[low:high], first, first) for low, high in _cut(text, text, budget, header))
        elif (size := budget.split_size(text, header)) is None:
            yield piece(header + text, first, end - 1)
        else:
            waiting += reversed(list(_runs_of_rows(rows, first, end, size)))


def _runs_of_rows(rows: Sequence[str], first: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    length = -1
    for index in range(first, end):
        if index > first and length + 1 + len(rows[index]) > size:
            yield first, index
            first, length = index, -1
        length += 1 + len(rows[index])
    yield first, end
