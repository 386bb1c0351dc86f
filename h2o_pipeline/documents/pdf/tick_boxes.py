"""Reads tick boxes that are only drawn, as in a form that was printed to PDF or flattened."""

from h2o_pipeline.documents.pdf.geometry import Span, holds
from h2o_pipeline.documents.types import Box

_MARKS = frozenset("✓✔✕✖✗✘×xX●•■")
_STROKES = ("stroke", "tick")
_MOST_SHAPES = 400  # more make a chart


def drawn_ticks(shapes: list[tuple[Box, str]], spans: list[Span]) -> tuple[list[Span], list[Span]]:
    """The boxes, and the spans without the marks that stood in them. A shape is hollow, solid, a stroke or a tick.

    Legends and icons look much the same, so a box counts only if it holds a tick, or those of its size are both empty
    and marked.
    """
    if len(shapes) > _MOST_SHAPES:
        return [], spans
    found: list[tuple[Span, list[Span]]] = []
    for box, kind in sorted(shapes, key=lambda shape: shape[0][0] - shape[0][2]):
        side = box[2] - box[0]
        if kind in _STROKES or side < 6 or abs(box[3] - box[1] - side) > 0.15 * side:
            continue
        if any(holds((tick.left, tick.top, tick.right, tick.bottom), box) for tick, _ in found):
            continue
        line = [span for span in spans if box[1] < span.middle < box[3]]
        inside = [span for span in line if span.left < box[2] - 2 and span.right > box[0] + 2]
        marks = [span for span in inside if span.text[0] in _MARKS and span.text[1:2] in " "]
        within = [(other[2] - other[0], kind) for other, kind in shapes if holds(box, other)]
        is_ticked = bool(marks) or any(width < 0.8 * side or kind in _STROKES for width, kind in within)
        is_empty = not is_ticked and any(kind == "hollow" for _, kind in within)
        if line and marks == inside and (is_ticked or is_empty):
            found.append((Span("☒" if is_ticked else "☐", *box, size=side, order=0), marks))
    kept = [
        (tick, marks)
        for tick, marks in found
        if any(other.text != tick.text and abs(other.size - tick.size) < 2 for other, _ in found)
        or any(kind == "tick" and holds((tick.left, tick.top, tick.right, tick.bottom), box) for box, kind in shapes)
    ]
    for tick, marks in kept:
        for mark in marks:
            mark.text, mark.left = mark.text[2:], tick.right + 1
    return [tick for tick, _ in kept], [span for span in spans if span.text]
