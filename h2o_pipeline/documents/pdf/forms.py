"""Sets what was filled in among a page's own text, so that each value stands beside its label."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from h2o_pipeline.documents.pdf.geometry import Span, is_right_to_left
from h2o_pipeline.documents.pdf.notation import Spelling

TICKS = ("☐", "☒")
_BLANKS = "_.…"
_PRINTED_BOXES = re.compile("[☐☑☒□❏❑○◯\uf000-\uf0ff]")
_NEAR = 2.5  # in sizes of the text


def fill_blank(spelling: Spelling, entry: Span) -> bool:
    """Writes it in place of the underscores or dots that it stands on. A printed box under a tick box goes."""
    for index in spelling.near(entry.left, entry.top, entry.right, entry.bottom):
        glyphs = [glyph for glyph in spelling.glyphs(index) if entry.top < glyph.middle < entry.bottom and glyph.text]
        for is_blank, alike in groupby(glyphs, lambda glyph: glyph.text in _BLANKS):
            run = list(alike)
            under = [glyph for glyph in run if entry.left < glyph.centre < entry.right]
            if entry.text in TICKS:
                for glyph in under:
                    glyph.text = _PRINTED_BOXES.sub("", glyph.text)
            elif is_blank and len(under) > 2:
                for glyph in run:
                    glyph.text = ""
                run[0].text, run[0].after_space, run[0].right = entry.text, True, run[-1].right
                for glyph in glyphs:
                    glyph.after_space |= glyph.text.isalnum() and 0 < glyph.centre - run[0].right < glyph.size
                return True
    return False


def covers_words(spelling: Spelling, entry: Span) -> bool:
    glyphs = (
        glyph for at in spelling.near(entry.left, entry.top, entry.right, entry.bottom) for glyph in spelling.glyphs(at)
    )
    under = [g for g in glyphs if entry.left < g.centre < entry.right and entry.top < g.middle < entry.bottom]
    return sum(glyph.text.isalnum() for glyph in under) > 3


def with_entries(spans: list[Span], entries: list[Span]) -> list[Span]:
    """Each entry has the box of its field."""
    placed = [_on_its_line(entry, spans) for entry in entries]
    ticks = sorted((entry for entry in placed if entry.text in TICKS), key=lambda tick: tick.middle)
    spans = [*spans]
    values = [entry for entry in placed if entry.text not in TICKS]
    while ticks:
        line = [tick for tick in ticks if tick.middle - ticks[0].middle < tick.size / 2]
        ticks = ticks[len(line) :]
        values += _without_label(line, spans)
    return spans + values


def _on_its_line(entry: Span, spans: list[Span]) -> Span:
    """It takes its label's turn in the order of drawing, or the values would seem a column of their own."""
    beside = [span for span in spans if entry.top - 1 < span.middle < entry.bottom + 1]
    label = min(
        beside,
        key=lambda span: (span.left > entry.left and entry.text not in TICKS, _distance(span, entry)),
        default=None,
    )
    nearest = label or min(spans, key=lambda span: _distance(span, entry), default=entry)
    size = nearest.size
    is_tall = entry.bottom - entry.top > 3 * size
    middle = entry.top + size if is_tall else entry.middle
    if label and (label.right < entry.left + size or label.left > entry.right - size):
        middle = label.middle
    right = entry.right if entry.text in TICKS else min(entry.right, entry.left + 0.5 * size * len(entry.text))
    left = entry.left + (0 if entry.text in TICKS else min(0.2 * size, (right - entry.left) / 2))
    return Span(entry.text, left, middle - 0.55 * size, right, middle + 0.55 * size, size, order=nearest.order)


def _distance(span: Span, entry: Span) -> float:
    return max(0, span.left - entry.right, entry.left - span.right) + abs(span.middle - entry.middle)


def _without_label(ticks: list[Span], spans: list[Span]) -> Iterator[Span]:
    """Puts one line's ticks before their labels, which all stand on the same side, and gives back the others."""
    size = ticks[0].size
    line = [span for span in spans if abs(span.middle - ticks[0].middle) < size / 2]

    def label(tick: Span, side: int) -> tuple[float, Span | None]:
        others = [other for other in line + ticks if side * (other.centre - tick.centre) > 0]
        gap, span = min(
            ((_distance(other, tick), other) for other in others), key=lambda pair: pair[0], default=(0, None)
        )
        return (gap, span) if span and span.text not in TICKS and gap < _NEAR * size else (2 * _NEAR * size, None)

    usual = -1 if is_right_to_left("".join(span.text for span in line)) else 1
    side = min((usual, -usual), key=lambda side: sum(label(tick, side)[0] + (side != usual) * size for tick in ticks))
    for tick, span in [(tick, label(tick, side)[1]) for tick in ticks]:
        if span is None or (side != usual and span.text.endswith((":", "?"))):
            yield tick
            continue
        question = re.match(r"(.*[:?] )?", span.text)[0] if side != usual else ""  # type: ignore[index]
        text = f"{question}{tick.text} {span.text[len(question) :]}"
        spans[spans.index(span)] = replace(
            span, text=text, left=min(span.left, tick.left), right=max(span.right, tick.right)
        )
