"""Finds tables from their rules, which tell where a cell ends however its text wraps.

Rules that do not account for the text, such as a frame around a page or a chart's grid, are left to `tables`.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product

import numpy as np
from numpy.typing import NDArray

from h2o_pipeline.documents.pdf.geometry import Frame, Rule, Span, enclosing, holds, is_right_to_left, lines_of
from h2o_pipeline.documents.pdf.tables import Grid, cell_text, is_figure, lines_of_rows
from h2o_pipeline.documents.tables import Row
from h2o_pipeline.documents.types import Box

Slot = tuple[int, int]  # row and column

_SNAP, _FLUSH = 3.5, 2  # points
_TALL_ROW = 30  # points
_MOST_RULES = 1500
_MOST_SLOTS = 20_000
_LONGEST_CELL = 30  # lines


def ruled_tables(frame: Frame, spans: list[Span]) -> tuple[list[Grid], list[Span]]:
    """The tables, and the spans that are in none."""
    tables: list[tuple[int, float, list[Grid]]] = []
    if not 2 <= len(frame.levels) <= _MOST_RULES or len(frame.uprights) > _MOST_RULES:
        return [], spans
    nets, free = _nets(frame)
    outlines = [_outline(*net) for net in nets]
    for levels, uprights in [*nets, *((stack, []) for stack in _stacks(free))]:
        is_net, uprights = bool(uprights), uprights or _gutters(levels, spans)
        if not uprights:
            continue
        left, top, right, bottom = _outline(levels, uprights)
        xs = _places([left, right, *(rule.at for rule in uprights)])
        ys = _places([top, bottom, *(rule.at for rule in levels)])
        column = [span for span in spans if left < span.centre < right]
        if not is_net or any(is_figure(span) for span in column if top < span.middle < ys[min(1, len(ys) - 1)]):
            ys = [*_row_beyond(top, -1, xs, column), *ys, *([] if is_net else _row_beyond(bottom, 1, xs, column))]
        inside = [span for span in column if ys[0] < span.middle < ys[-1]]
        if len(xs) < 3 or len(inside) < 2 or len(xs) * len(ys) > _MOST_SLOTS or _rows_go_on(inside, spans, outlines):
            continue
        grids, used = _table(frame, inside, xs, ys, _cells(xs, ys, levels, uprights))
        tables.append((round(ys[0] / 20), xs[0], grids))
        taken = set(map(id, used))
        spans = [span for span in spans if id(span) not in taken]
    return [grid for *_, grids in sorted(tables, key=lambda table: table[:2]) for grid in grids], spans


def _outline(levels: list[Rule], uprights: list[Rule]) -> Box:
    return enclosing([(r.start, r.at, r.end, r.at) for r in levels] + [(r.at, r.start, r.at, r.end) for r in uprights])


def _rows_go_on(inside: list[Span], spans: list[Span], outlines: list[Box]) -> bool:
    """Whether the rules enclose only some columns, as when the labels stand outside them."""
    own, lines = set(map(id, inside)), lines_of(inside)
    pairs = [
        (a, b) for a, b in pairwise(spans) if (id(a) in own) != (id(b) in own) and abs(a.middle - b.middle) < a.size / 3
    ]
    # What lies inside other rules is a table of its own, unless it starts with figures.
    loose = [
        pair
        for pair in pairs
        if (not any(map(str.isalpha, pair[1].text)) and is_figure(pair[0]) and not pair[1].text.isdecimal())
        or not all(
            any(holds(box, (s.left, s.top, s.right, s.bottom)) for box in outlines) or id(s) in own for s in pair
        )
    ]
    return len(loose) > max(1, len(lines) / 2)


def _nets(frame: Frame) -> tuple[list[tuple[list[Rule], list[Rule]]], list[Rule]]:
    """The sets of rules that cross one another, the smallest first, and the level ones that part no columns."""
    if not frame.uprights:
        return [], list(frame.levels)
    _, left, right = np.array(frame.levels).T
    x = np.array(frame.uprights)[:, 0]
    meets = _meetings(frame)
    waiting, free = meets.any(axis=1), np.ones(len(meets), bool)
    nets: list[tuple[list[Rule], list[Rule]]] = []
    while waiting.any():
        own = np.arange(len(meets)) == waiting.argmax()
        while ((grown := meets[:, (crossing := meets[own].any(axis=0))].any(axis=1)) != own).any():
            own = grown
        waiting &= ~own
        if ((x[crossing] > left[own].min() + _SNAP) & (x[crossing] < right[own].max() - _SNAP)).any():
            free &= ~own
            nets.append(
                (
                    [frame.levels[at] for at in np.flatnonzero(own)],
                    [frame.uprights[at] for at in np.flatnonzero(crossing)],
                )
            )
    return sorted(nets, key=lambda net: net[0][-1].at - net[0][0].at), [frame.levels[at] for at in np.flatnonzero(free)]


def _meetings(frame: Frame) -> NDArray:
    """Which level rules meet which uprights. A narrow gap parts two tables, unless their columns go on across it."""
    y, left, right = np.array(frame.levels).T[:, :, None]
    x, top, bottom = np.array(frame.uprights).T
    near = (x > left - _SNAP) & (x < right + _SNAP) & (y > top - _SNAP) & (y < bottom + _SNAP)
    ends_on_one = [(near & (abs(y - end) < _FLUSH)).any(axis=0) for end in (top, bottom)]
    beyond = (ends_on_one[0] & (y <= top - _FLUSH)) | (ends_on_one[1] & (y >= bottom + _FLUSH))
    resumes = (abs(x - x[:, None]) < _SNAP) & (top > bottom[:, None] - _SNAP) & (top < bottom[:, None] + _TALL_ROW)
    columns_go_on = (near & (resumes.any(axis=0) | resumes.any(axis=1))).any(axis=1, keepdims=True)
    return near & (~beyond | columns_go_on)


def _stacks(levels: list[Rule]) -> Iterator[list[Rule]]:
    """Three or more rules of the same reach, one above the other."""
    alike = defaultdict(list)
    for rule in levels:
        if rule.end - rule.start > 120:
            alike[round(rule.start / 6), round(rule.end / 6)].append(rule)
    return (stack for stack in alike.values() if len(stack) > 2)


def _gutters(levels: list[Rule], spans: list[Span]) -> list[Rule]:
    """Where only the rows are ruled and cells wrap, the strips that no text crosses stand in for uprights."""
    left, right = levels[0].start, levels[0].end
    spans = [span for span in spans if left < span.centre < right]
    bands: list[list[Span]] = [[] for _ in range(len(levels) + 1)]
    places = [rule.at for rule in levels]
    for span in spans:
        bands[bisect(places, span.middle)].append(span)
    rows = [band for band in bands[1:-1] if band]
    if len(rows) < 2 or min(map(len, rows)) < 2 or any(span.text == "$" for band in rows for span in band):
        return []
    columns = _projection([span for band in rows for span in band])
    xs = [(a[1] + b[0]) / 2 for a, b in pairwise(columns)]
    cells = [[lines_of(s for s in band if bisect(xs, s.centre) == at) for at in range(len(columns))] for band in rows]
    wraps = any(len(cell) > 1 for row in cells[1:] for cell in row)
    if not wraps or any(_holds_rows(row) or sum(map(bool, row)) < 2 or _has_items(row) for row in cells):
        return []
    return [Rule(x, levels[0].at, levels[-1].at) for x in xs]


def _row_beyond(edge: float, side: int, xs: list[float], spans: list[Span]) -> list[float]:
    """The far edge of a header above the first rule, or of a row below the last, if there is one."""
    row: list[Span] = []
    for line in lines_of(span for span in spans if side * (span.middle - edge) > 0)[::side]:
        near, far = (min(span.top for span in line), max(span.bottom for span in line))[::side]
        crosses = any(span.left + 1 < x < span.right - 1 for span in line for x in xs)
        if crosses or side * (near - edge) > (0.4 if row else 1) * line[0].size:
            break
        row, edge = row + line, far
    return [edge] if len({bisect(xs, span.centre) for span in row}) > max(1, len(xs) - 3) else []


def _projection(spans: list[Span]) -> list[tuple[float, float]]:
    columns: list[tuple[float, float]] = []
    for span in sorted(spans, key=lambda span: span.left):
        if columns and span.left < columns[-1][1] + 0.4 * span.size:
            columns[-1] = columns[-1][0], max(columns[-1][1], span.right)
        else:
            columns.append((span.left, span.right))
    return columns


def _places(places: list[float]) -> list[float]:
    """A double rule is one."""
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > _SNAP + 1:
            kept.append(place)
    return kept


def _cells(xs: list[float], ys: list[float], levels: list[Rule], uprights: list[Rule]) -> list[list[Slot]]:
    """Each as its slots of the grid: a cell reaches right, and then down, until it meets a rule."""
    walls, floors = _drawn(uprights, xs, ys), _drawn(levels, ys, xs)
    height, width = len(ys) - 1, len(xs) - 1
    cells, taken = [], set()
    for row, column in product(range(height), range(width)):
        if (row, column) not in taken:
            right, bottom = column + 1, row + 1
            while right < width and (right, row) not in walls and (row, right) not in taken:
                right += 1
            while bottom < height and not any(
                (bottom, at) in floors or (at > column and (at, bottom) in walls) for at in range(column, right)
            ):
                bottom += 1
            cells.append(list(product(range(row, bottom), range(column, right))))
            taken.update(cells[-1])
    return cells


def _drawn(rules: list[Rule], places: list[float], across: list[float]) -> set[Slot]:
    """The sides of slots that rules cover, as the index of the place and that of the slot along it."""
    middles = [(start + end) / 2 for start, end in pairwise(across)]
    return {
        (bisect(places, rule.at) - 1, index)
        for rule in rules
        for index in range(bisect(middles, rule.start), bisect(middles, rule.end))
    }


def _table(
    frame: Frame, spans: list[Span], xs: list[float], ys: list[float], cells: list[list[Slot]]
) -> tuple[list[Grid], list[Span]]:
    """With the spans that it takes: a title or notes inside its frame are left to the page."""
    in_slot = defaultdict(list)
    for span in spans:
        in_slot[bisect(ys, span.middle) - 1, bisect(xs, span.centre) - 1].append(span)
    cells = [part for cell in cells for part in _unmerged(cell, in_slot, xs, ys)]
    filled = [(cell, lines_of(own)) for cell in cells if (own := [s for slot in cell for s in in_slot.get(slot, ())])]
    if not _accounts_for(filled, len(cells), xs):
        return [], []
    tops, lefts = (sorted({cell[0][axis] for cell, _ in filled}) for axis in (0, 1))
    held = {slot: lines for cell, lines in filled for slot in cell}
    grid = [[held.get((row, column), []) for column in lefts] for row in tops]
    if is_right_to_left("".join(span.text for span in spans)):
        grid = [row[::-1] for row in grid]
    edges = [(xs[left], xs[right]) for left, right in pairwise([*lefts, len(xs) - 1])]

    if len(lefts) > 4 and sum(len({s[1] for s in cell} & set(lefts)) > 1 for cell, _ in filled) > len(filled) / 2:
        # The boxes of a form, which have no columns in common.
        boxes = ([lines for _, lines in row] for _, row in groupby(filled, lambda found: found[0][0][0]))
        return [Grid([Row(1, list(map(cell_text, row)), frame.box(_flat(row)))], False) for row in boxes], spans
    for end in (0, -1):
        while len(grid) > 1 and all(cell is grid[end][0] for cell in grid[end]):
            del grid[end]
    depth = _count_header_rows(grid)
    header = [
        [line for cell in {id(c): c for c in column}.values() for line in cell]
        for column in zip(*grid[:depth], strict=True)
    ]
    body = grid[depth:]
    rows = [
        part
        for row in ([header] if depth else []) + body
        for part in ([row] if row is header else _parts(row, len(grid) - 1 <= depth or len(grid) < 3))
    ]
    written = [
        Row(
            number,
            [cell_text(cell) for cell in (row[:1] if all(c is row[0] for c in row) else row)],
            _box(frame, row, above),
        )
        for number, (above, row) in enumerate(pairwise([[], *rows]), 1)
    ]
    is_bold = all(span.bold for span in _flat(rows[0]))
    table = Grid(written, True if depth else None, tuple(edges), is_bold, is_ruled=True)
    return [table], [span for row in grid for span in _flat(row)]


def _flat(row: Sequence[list[list[Span]]]) -> list[Span]:
    return [span for cell in row for line in cell for span in line]


def _box(frame: Frame, row: list[list[list[Span]]], above: list[list[list[Span]]]) -> Box:
    return frame.box(_flat([cell for cell in row if not any(cell is other for other in above)]) or _flat(row))


def _unmerged(cell: list[Slot], in_slot: dict[Slot, list[Span]], xs: list[float], ys: list[float]) -> list[list[Slot]]:
    """Without a rule between them, slots are still apart if each has text of its own."""
    used = [slot for slot in cell if slot in in_slot]
    if len(used) < 2:
        return [cell]
    spans = [span for slot in used for span in in_slot[slot]]
    rows = [[span for slot in slots for span in in_slot[slot]] for _, slots in groupby(used, lambda slot: slot[0])]
    gaps = [
        (min(s.top for s in below) - max(s.bottom for s in above)) / below[0].size for above, below in pairwise(rows)
    ]
    fresh = [gap > 0.2 and not row[0].text[0].islower() for gap, row in zip(gaps, rows[1:], strict=True)]
    down = len(rows) > 1 and (all(map(is_figure, spans)) or all(fresh) or sum(fresh) > max(2, len(fresh) / 3))
    if down:
        return [
            part for _, slots in groupby(cell, lambda slot: slot[0]) for part in _unmerged(list(slots), in_slot, xs, ys)
        ]
    crosses = any(bisect(xs, span.left + 2) != bisect(xs, span.right - 2) for span in spans)
    if len({column for _, column in used}) > 1 and not crosses:
        return [[slot for slot in cell if slot[1] == column] for column in sorted({column for _, column in cell})]
    return [cell]


def _accounts_for(filled: list[tuple[list[Slot], list[list[Span]]]], count: int, xs: list[float]) -> bool:
    """Not if most cells are empty, text runs over the rules, or a cell holds a page of text or a table of its own."""
    if len(filled) < max(2, count / 5) or len({cell[0][1] for cell, _ in filled}) < 2:
        return False
    spills = sum(
        any(line[0].left < xs[cell[0][1]] - 4 or line[-1].right > xs[cell[-1][1] + 1] + 4 for line in lines)
        for cell, lines in filled
    )
    if sum(cell[0][0] != cell[-1][0] for cell, _ in filled) > 0.6 * len(filled):  # the bars of a chart
        return False
    if len(filled) < 6 and any(len(lines) > _LONGEST_CELL for _, lines in filled):
        return False
    columned: dict[int, list[int]] = defaultdict(list)  # the figures set apart in each line of a column
    for cell, lines in filled:
        columned[cell[0][1]] += (sum(_is_set_apart(*pair) for pair in pairwise(line)) for line in lines)
    if any(sum(found) > max(1, len(found) / 4) for found in columned.values()):
        return False
    return spills <= len(filled) / 10


def _is_set_apart(before: Span, span: Span) -> bool:
    is_label = before.text in "$€£¥" or before.text.endswith(":")
    return not is_label and is_figure(span) and span.left - before.right > 0.5 * span.size


def _count_header_rows(grid: list[list[list[list[Span]]]]) -> int:
    """None where the cells must decide. A header goes on below a cell that spans several columns."""
    count = 1
    while count < len(grid) - 1 and not any(map(is_figure, _flat(grid[count]))):
        pairs = zip(pairwise(grid[count - 1]), pairwise(grid[count]), strict=True)
        if not any(a and a is b and c is not d for (a, b), (c, d) in pairs):
            break
        count += 1
    is_bold = [all(span.bold for span in _flat(row)) for row in grid[:2]]
    return count if count > 1 or (is_bold == [True, False] and not any(map(is_figure, _flat(grid[0])))) else 0


def _holds_rows(row: list[list[list[Span]]]) -> bool:
    """Figures stand above one another, each on the line of some other cell's text."""
    tall = [cell for cell in row if len(cell) > 1]
    stacked = [count for cell in tall if (count := sum(all(map(is_figure, line)) for line in cell)) > 1]
    return bool(stacked) and len(tall) > 1 and (max(stacked) > 2 or len(row[0]) > 1)


def _has_items(row: list[list[list[Span]]]) -> bool:
    """Most lines start anew in every cell."""
    cells = [cell for cell in row if cell]
    fresh = [sum(not line[0].text[0].islower() for line in cell) for cell in cells]
    return (
        len(cells) > 1
        and min(fresh) > 2
        and all(count > len(cell) / 2 for count, cell in zip(fresh, cells, strict=True))
    )


def _parts(row: list[list[list[Span]]], is_whole_body: bool) -> Iterator[list[list[list[Span]]]]:
    """Many tables rule off only the header and the totals. The rows between are then told by their lines."""
    if not _holds_rows(row) and not (is_whole_body and _has_items(row)):
        yield row
        return
    columns = [(min(s.left for s in own), max(s.right for s in own)) for cell in row if (own := _flat([cell]))]
    for lines in lines_of_rows(lines_of({id(span): span for span in _flat(row)}.values()), sorted(columns)):
        own_ids = {id(span) for line in lines for span in line}
        yield [[line for line in cell if id(line[0]) in own_ids] for cell in row]
