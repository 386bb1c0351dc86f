"""Cuts a page into regions of one column each, in reading order.

A gutter is a strip that a run of lines leaves empty. Tables have those too, so it counts only if there are words on
both sides that either fill their lines as prose does, or were drawn one side after the other.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise

from h2o_pipeline.documents.pdf.geometry import Span, is_right_to_left, lines_of

_FEWEST_LINES = 3
_FEWEST_SIDEBAR_LINES = 6
_NARROWEST_COLUMN = 8  # in sizes of the text
_MOST_CUTS = 12

Lines = list[list[Span]]


def regions(spans: list[Span], cuts: int = _MOST_CUTS) -> Iterator[Lines]:
    lines = lines_of(spans)
    found = max(_column_runs(lines), key=lambda run: run[2] - run[1], default=None) if cuts else None
    if found is None:
        if lines:
            yield lines
        return
    gutter, first, end = found
    sides = _sides(lines[first:end], gutter)
    if is_right_to_left("".join(span.text for side in sides for span in side)):
        sides = sides[::-1]
    for part in (_flat(lines[:first]), *sides, _flat(lines[end:])):
        yield from regions(part, cuts - 1)


def _flat(lines: Lines) -> list[Span]:
    return [span for line in lines for span in line]


def _sides(lines: Lines, gutter: float) -> tuple[list[Span], list[Span]]:
    spans = _flat(lines)
    return [span for span in spans if span.right <= gutter], [span for span in spans if span.right > gutter]


def _column_runs(lines: Lines) -> Iterator[tuple[float, int, int]]:
    """Each gutter, with the first line beside it and the end of those lines."""
    for gutter in _possible_gutters(_flat(lines)):
        clear = [not any(span.left < gutter < span.right for span in line) for line in lines]
        for is_clear, group in groupby(range(len(lines)), clear.__getitem__):
            indices = list(group)
            if is_clear and len(indices) >= _FEWEST_LINES:
                for first, end in _bands(lines, *_without_strays(lines, indices[0], indices[-1] + 1)):
                    if _are_columns(*_sides(lines[first:end], gutter)):
                        yield gutter, first, end


def _bands(lines: Lines, first: int, end: int) -> Iterator[tuple[int, int]]:
    """Columns end at a gap across the page, if all above it was drawn first. In a picture, it has to be a wide one."""
    orders = [[span.order or 0 for span in line] for line in lines[first:end]]
    latest = list(accumulate(map(max, orders), max))
    earliest = list(accumulate(map(min, reversed(orders)), min))[::-1]
    cuts = [first]
    for index in range(1, len(orders)):
        above, below = lines[first + index - 1], lines[first + index]
        gap = (min(span.top for span in below) - max(span.bottom for span in above)) / above[0].size
        if gap > 2.5 if below[0].order is None else gap > 0.6 and latest[index - 1] < earliest[index]:
            cuts.append(first + index)
    return pairwise([*cuts, end])


def _possible_gutters(spans: list[Span]) -> list[float]:
    """Just left of where several wide spans start, and just right of where they end, for text aligned right."""
    wide = [span for span in spans if _is_wide(span)]
    if len(wide) < _FEWEST_LINES:
        return []
    size = wide[len(wide) // 2].size
    leftmost, rightmost = min(span.right for span in spans), max(span.left for span in spans)
    edges = Counter(round(span.left / size * 2 - 1.2) for span in wide if span.left > leftmost)
    edges.update(round(span.right / size * 2 + 1.2) for span in wide if span.right < rightmost)
    return [edge * size / 2 for edge, count in edges.most_common(8) if count >= _FEWEST_LINES - 1]


def _without_strays(lines: Lines, first: int, end: int) -> tuple[int, int]:
    """Leaves out a header or a footer that happens not to cross the gutter."""

    def far_apart(index: int) -> bool:
        above, below = lines[index - 1][0], lines[index][0]
        return below.top - above.bottom > 1.5 * min(above.size, below.size)

    if far_apart(first + 1) and (first == 0 or (len(lines[first]) == 1 and not far_apart(first))):
        first += 1
    if end == len(lines) and far_apart(end - 1):
        end -= 1
    return first, end


def _is_wide(span: Span) -> bool:
    return span.right - span.left >= _NARROWEST_COLUMN * span.size


def _are_columns(left: list[Span], right: list[Span]) -> bool:
    if min(len(left), len(right)) < _FEWEST_LINES - 1 or not (_is_wordy(left) and _is_wordy(right)):
        return False
    if left[0].order is None:
        return _fills_lines(left) and _fills_lines(right)
    drawn = sorted([(span.order, False) for span in left] + [(span.order, True) for span in right])
    changes = sum(before[1] != after[1] for before, after in pairwise(drawn))
    if changes <= max(1, min(len(left), len(right)) // 6):
        has_prose = _has_prose(left), _has_prose(right)
        return all(has_prose) or (any(has_prose) and min(len(left), len(right)) >= _FEWEST_SIDEBAR_LINES)
    return _fills_lines(left) and _fills_lines(right) and _runs_on(left) and _runs_on(right)


def _is_wordy(spans: list[Span]) -> bool:
    text = "".join(span.text for span in spans)
    return sum(map(str.isalpha, text)) > 0.5 * len(text)


def _has_prose(spans: list[Span]) -> bool:
    return sum(_is_wide(span) and (span.text.count(" ") >= 3 or not span.text.isascii()) for span in spans) >= 2


def _fills_lines(spans: list[Span]) -> bool:
    """Most of the text is in spans of one width, that of the column."""
    widths = sorted(span.right - span.left for span in spans)
    column = widths[len(widths) * 3 // 4]
    full = [span for span in spans if _is_wide(span) and 0.75 * column <= span.right - span.left <= 1.25 * column]
    return len(full) >= _FEWEST_LINES and sum(len(s.text) for s in full) > 0.6 * sum(len(s.text) for s in spans)


def _runs_on(spans: list[Span]) -> bool:
    """The cells of a table start with capitals, and the lines of a paragraph seldom do."""
    return sum(span.text[0].isupper() or span.text[0].isdigit() for span in spans) < 0.4 * len(spans)
