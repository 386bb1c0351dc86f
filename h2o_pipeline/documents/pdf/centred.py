"""Makes one line of a table's row whose cells are centred in its height, so that their lines fall between others'."""

import re
from dataclasses import replace
from itertools import pairwise

from h2o_pipeline.documents.pdf.geometry import Span
from h2o_pipeline.documents.pdf.tables import Lines, cell_text, is_figure

_RANGE = re.compile(r"[\d.,]+ ?[-–] ?[\d.,]+")
_MOST_LINES = 9
_HALF_A_LINE = 0.95  # at most, in sizes of the text


def centred_rows(lines: Lines) -> Lines:
    cuts = [index for index, pair in enumerate(pairwise(lines), 1) if not _interlock(*pair)]
    if len(cuts) + 1 >= len(lines):
        return lines
    return [line for start, end in pairwise([0, *cuts, len(lines)]) for line in _as_row(lines[start:end])]


def _interlock(above: list[Span], below: list[Span]) -> bool:
    if below[0].top + below[0].bottom - above[0].top - above[0].bottom > 2 * _HALF_A_LINE * below[0].size:
        return False
    return not any(a.left < b.right and b.left < a.right for a in above for b in below)


def _as_row(lines: Lines) -> Lines:
    if not 3 <= len(lines) <= _MOST_LINES:
        return lines
    cells: list[list[Span]] = []
    for span in sorted((span for line in lines for span in line), key=lambda span: span.left):
        if cells and span.left < max(other.right for other in cells[-1]):
            cells[-1].append(span)
        else:
            cells.append([span])
    row = []
    for cell in cells:
        cell.sort(key=lambda span: span.top)
        figures = sum(is_figure(span) or bool(_RANGE.fullmatch(span.text)) for span in cell)
        # Figures above one another are rows that share a label, and names side by side are under a group's name.
        if figures > 1 or any(b.middle - a.middle < 0.5 * a.size for a, b in pairwise(cell)):
            return lines
        left, right = min(span.left for span in cell), max(span.right for span in cell)
        text = cell_text([[span] for span in cell]) if cell[1:] else cell[0].text
        row.append(replace(cell[0], text=text, left=left, right=right, bottom=cell[-1].bottom))
    middles = [span.middle for span in row]
    if max(middles) - min(middles) > 0.35 * row[0].size or not all(span.text for span in row):
        return lines
    top, bottom = min(span.top for span in row), max(span.bottom for span in row)
    return [[replace(span, top=top, bottom=bottom) for span in row]]
