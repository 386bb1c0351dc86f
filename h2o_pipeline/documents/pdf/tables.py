"""Finds tables among the lines of one column, from the alignment of their text alone, so borders do not matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from h2o_pipeline.documents.pdf.geometry import UNSPACED, Frame, Span, is_right_to_left
from h2o_pipeline.documents.pdf.notation import joined
from h2o_pipeline.documents.tables import Row, is_value

Lines = list[list[Span]]
Column = tuple[float, float]

_LONGEST_GAP = 2.5  # between two rows, in sizes of the text
_MOST_LONE_LINES = 4
_MOST_HEADER_LINES = 9
_WIDEST_NAME = 22  # of a column, in sizes of the text
_YEAR = re.compile(r"(19|20)\d\d")
LEADER_DOTS = re.compile(r"(?: ?\.){4,}")
_APART = re.compile(r"(?<=^[$€£¥]) (?=[\d(])|(?<=\d) (?=\)%?$)")  # as accounts set them
_BROKEN = re.compile(r"(?<=\w)-\n(?=\w)")
_UNSPACED_BREAK = re.compile(rf"(?<=[{UNSPACED}\u200b])\n(?=[{UNSPACED}가-힣])")

BROKEN_WORD = "\2"
"""Stands for a hyphen at the end of a line, until the whole document can say whether it belongs to the word."""


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    has_header: bool | None  # None where its cells must decide
    columns: tuple[Column, ...] = ()
    starts_bold: bool = False
    is_ruled: bool = False


def split_tables(lines: Lines) -> Iterator[tuple[bool, Lines]]:
    """Runs of lines in order, each marked as a table or not."""
    done = start = 0
    while start < len(lines):
        end = _table_end(lines, start) if len(lines[start]) > 1 else start + 1
        if _is_aligned([line for line in lines[start:end] if len(line) > 1]):
            while start > done and _spans_columns(lines[start - 1], lines[start:end]):
                start -= 1
            yield False, lines[done:start]
            yield True, lines[start:end]
            done = end
        start = end
    yield False, lines[done:]


def cell_text(lines: Lines) -> str:
    backwards = is_right_to_left("".join(span.text for line in lines for span in line))
    text = _unwrapped([joined(line[::-1] if backwards else line) for line in lines])
    return _APART.sub("", LEADER_DOTS.sub(" ", text))


def _unwrapped(lines: list[str]) -> str:
    text = "\n".join(lines)
    return _UNSPACED_BREAK.sub("", _BROKEN.sub(BROKEN_WORD, text)).replace("\n", " ") if len(lines) > 1 else text


def aligned_tables(lines: Lines, frame: Frame) -> list[Grid]:
    """One table, or several that stand side by side."""
    columns = _columns(lines)
    for (_, left), (right, _) in pairwise(columns[1:-1]):
        sides = [
            [own for line in lines if (own := [s for s in line if (s.left < (left + right) / 2) == side])]
            for side in (True, False)
        ]
        if _are_two_tables(*sides):
            return [grid for side in sides for grid in aligned_tables(side, frame)]
    return [_grid(lines, columns, frame)]


def _are_two_tables(left: Lines, right: Lines) -> bool:
    """They are drawn row by row, one after the other, or repeat one header. The second has labels, or neither has."""
    if min(sum(len(line) > 1 for line in side) for side in (left, right)) < 2:
        return False
    labels = [sum(any(map(str.isalpha, line[0].text)) for line in side) for side in (left, right)]
    if labels[1] < 0.7 * len(right) and (any(labels) or len(left[0]) != len(right[0])):
        return False
    names = [[span.text for span in side[0]] for side in (left, right)]
    if names[0] == names[1] and len(names[0]) > 1 and any(labels):
        return True
    if left[0][0].order is None:
        return False
    turns = [[[span.order or 0 for span in line] for line in side] for side in (left, right)]
    by_rows = all(sum(max(a) < min(b) for a, b in pairwise(side)) >= (len(side) - 1) / 2 for side in turns)
    return by_rows and max(map(max, turns[0])) < min(map(min, turns[1]))


def _grid(lines: Lines, columns: list[Column], frame: Frame) -> Grid:
    header_lines = _count_header_lines(lines, columns)
    groups = [lines[:header_lines]] if header_lines else []
    groups += lines_of_rows(lines[header_lines:], columns)
    backwards = is_right_to_left("".join(span.text for line in lines for span in line))
    rows = []
    for number, group in enumerate(groups, 1):
        spans = [span for line in group for span in line]
        cells: list[list[str]] = [[] for _ in columns]
        for depth, line in enumerate(group, 1):
            below = group[depth:] if number == 1 and header_lines else []
            for span in line:
                for index in _columns_under(span, line, below, columns) if below else [_column_of(span, columns)]:
                    cells[index].append(span.text)
        rows.append(Row(number, [_unwrapped(cell) for cell in cells][:: -1 if backwards else 1], frame.box(spans)))
    return Grid(rows, True if header_lines else None, tuple(columns), all(span.bold for span in lines[0]))


def _gap(above: list[Span], below: list[Span]) -> float:
    return (below[0].top - above[0].bottom) / below[0].size


def _table_end(lines: Lines, start: int) -> int:
    """Lines of one span, such as "Current assets:", belong to the table if it goes on after them."""
    last, row = start, lines[start]
    for index in range(start + 1, len(lines)):
        line = lines[index]
        figures_go_on = _has_figures(row) and (len(line) == 1 or _has_figures(line))
        if _gap(lines[index - 1], line) > _LONGEST_GAP * (1 + figures_go_on) or index - last > _MOST_LONE_LINES + 1:
            break
        if line[0].size > 1.2 * row[0].size and len(line) == 1:
            break  # a heading
        if len(line) > 1:
            if index > last + 1 and _is_periods(line) and any(is_figure(span) for span in row):
                break
            last, row = index, line
        elif line[0].left < row[0].right and line[0].right > row[1].right:
            break  # prose that runs across the columns
        elif index == last + 1 and _is_rest_of_cell(line[0], row) and _gap(lines[last], line) < 0.5:
            last = index
    return last + 1


def _is_rest_of_cell(span: Span, row: list[Span]) -> bool:
    is_flush = any(abs(span.left - cell.left) < 1 and not is_value(cell.text) for cell in row[1:])
    return span.left > row[0].right and (is_flush or span.text[0].islower() or not _has_figures(row))


def _is_aligned(rows: Lines) -> bool:
    """Wide spaces in justified text do not stand below one another."""
    if len(rows) < 2:
        return False
    gaps = [[(a.right, b.left) for a, b in pairwise(row)] for row in rows]
    shared = sum(
        any(min(a[1], b[1]) > max(a[0], b[0]) for a in upper for b in lower) for upper, lower in pairwise(gaps)
    )
    return shared >= len(rows) / 2 - 0.5 and shared > 0


def _spans_columns(line: list[Span], table: Lines) -> bool:
    """Such as "Year ended 31 May" above the years."""
    labels = [row[0] for row in table if len(row) > 1 and _has_figures(row) and not is_value(row[0].text)]
    if len(line) > 1 or not labels or _gap(line, table[0]) > 1 or _has_figures(table[0]):
        return False
    return line[0].left > max(label.right for label in labels) and line[0].size <= 1.1 * labels[0].size


def is_figure(span: Span) -> bool:
    return is_value(span.text) and not _YEAR.fullmatch(span.text)


def _has_figures(line: list[Span]) -> bool:
    return any(map(is_figure, line[1:]))


def _is_periods(line: list[Span]) -> bool:
    return all(_YEAR.search(span.text) and not is_figure(span) for span in line[1:])


def _columns(lines: Lines) -> list[Column]:
    """The fullest rows lay the columns down. Others widen one or add one, but never join two."""
    columns: list[Column] = []
    rows = [line for line in lines if len(line) > 1]
    by_figures = sum(map(_has_figures, rows)) * 2 >= len(rows)  # headers are often centred beside their figures
    for line in sorted(rows, key=lambda line: (by_figures and not _has_figures(line), -len(line))):
        for span in line:
            touched = [index for index, (left, right) in enumerate(columns) if span.left < right and span.right > left]
            if not touched and (not by_figures or _has_figures(line) or span.right < min(columns)[0]):
                columns.append((span.left, span.right))
            elif len(touched) == 1:
                left, right = columns[touched[0]]
                columns[touched[0]] = (min(left, span.left), max(right, span.right))
    return _without_false_columns(sorted(columns), lines)


def _without_false_columns(columns: list[Column], lines: Lines) -> list[Column]:
    """A centred header beside short cells is no column of its own: no line fills both, and long cells reach across."""
    kept = columns[:1]
    for column in columns[1:]:
        left, right = kept[-1]
        inside = [[span for span in line if span.left < column[1] and span.right > left] for line in lines]
        reaches_across = any(span.left < right and span.right > column[0] for spans in inside for span in spans)
        if len(kept) > 1 and reaches_across and all(len(spans) < 2 for spans in inside):
            kept[-1] = (left, column[1])
        else:
            kept.append(column)
    return kept


def _column_of(span: Span, columns: list[Column]) -> int:
    if span.left < columns[0][1]:
        return 0
    overlaps = [min(span.right, right) - max(span.left, left) for left, right in columns]
    return overlaps.index(max(overlaps))


def _columns_under(span: Span, line: list[Span], below: Lines, columns: list[Column]) -> list[int]:
    """The columns that a header's upper line names. If it has few spans, they share the columns out."""
    own = _column_of(span, columns)
    groups = [other for other in line if _column_of(other, columns)]
    touched = [index for index, (left, right) in enumerate(columns) if span.left < right and span.right > left]
    named = max(map(len, below if len(groups) > 1 else below[:1]))  # the names under a group may wrap
    if own == 0 or len(groups) * 2 > len(columns) - 1 or (len(touched) == 1 and named < len(columns) - 1):
        return [own]
    if (len(columns) - 1) % len(groups) == 0:
        width = (len(columns) - 1) // len(groups)
        share = range(1 + groups.index(span) * width, 1 + (groups.index(span) + 1) * width)
        low, high = columns[share[0]][0], columns[share[-1]][1]
        if abs((span.left + span.right) - (low + high)) / 2 < (high - low) / 5:
            return list(share)
    return touched or [own]


def _count_header_lines(lines: Lines, columns: list[Column]) -> int:
    """The lines above the first figures, as far as they name columns. A table of words has bold ones, or none."""
    first_figures = next((index for index, line in enumerate(lines) if _has_figures(line)), None)
    if first_figures is None or first_figures > _MOST_HEADER_LINES:
        count = len(list(takewhile(lambda line: all(span.bold for span in line), lines)))
        return count if count < min(len(lines), _MOST_HEADER_LINES) else 0
    count = 0
    for index, line in enumerate(lines[:first_figures]):
        names_row = _column_of(line[0], columns) == 0
        if names_row and len(line) > 1 and count and any(_is_periods(row) and len(row) > 1 for row in lines[:count]):
            break
        is_named = any(len(row) >= max(2, len(columns) - 1) for row in lines[:count])
        if names_row and is_named and _gap(lines[index - 1], line) > 0.3 and not _is_periods(line):
            break  # a row of words under a whole header
        if not names_row and is_named and line[0].right - line[0].left > _WIDEST_NAME * line[0].size:
            break  # the first row's own text, centred above its label
        is_last = is_named and len(line) == 1 and index + 1 == first_figures
        if is_last and _gap(lines[index - 1], line) > max(0, _gap(line, lines[index + 1])) + 0.3:
            break  # nearer to the first row than to the header
        if len(line) > 1 or not names_row:
            count = index + 1
    return count


def lines_of_rows(lines: Lines, columns: list[Column]) -> Iterator[Lines]:
    """Where cells have padding, it shows which lines belong together. Elsewhere, each line is judged by its words."""
    gaps = [_gap(above, below) for above, below in pairwise(lines)]
    padding = max(0, min(gaps, default=0)) + 0.3
    cuts = [index for index, gap in enumerate(gaps, 1) if gap > padding]
    for start, end in pairwise([0, *cuts, len(lines)]):
        band = lines[start:end]
        labels = [line[0].text for line in band if _column_of(line[0], columns) == 0]
        if cuts and sum(map(_has_figures, band)) < 2 and _is_one_label(labels):
            yield band
            continue
        row = band[:1]
        for line in band[1:]:
            if _continues(row, line, columns):
                row.append(line)
            else:
                yield row
                row = [line]
        yield row


def _is_one_label(lines: list[str]) -> bool:
    return len(lines) < 2 or (not lines[0][0].islower() and all(line[0].islower() for line in lines[1:]))


def _continues(row: Lines, line: list[Span], columns: list[Column]) -> bool:
    """Whether a line holds the rest of the cells above it."""
    if _gap(row[-1], line) > 0.6 or (_has_figures(line) and any(map(_has_figures, row))):
        return False
    if _column_of(line[0], columns) > 0:
        return not (_has_figures(line) and len(row[-1]) > 1)
    if row[0][0].text[0].islower():
        return False  # where labels start with small letters, that tells nothing
    if all(len(above) == 1 for above in row):  # a long label, whose figures stand on its last line
        return line[0].text[0].islower() and not row[-1][0].text.endswith(":")
    return line[0].text[0].islower() and len(line) < len(row[0])
