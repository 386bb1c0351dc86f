"""Rewrites the spans in which position has a meaning: raised, lowered and struck-out text, and fractions.

Few spans have any, so numpy picks those out, and only their characters are located one by one.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from h2o_pipeline.documents.pdf.geometry import NO_SPACE, Rule, Span, enclosing
from h2o_pipeline.documents.typography import Look, Run, shifted, written

_SMALLER = 0.9
_LONGEST_SHIFTED = 16  # characters
_LONGEST_MARK = 4
_SPACE = 0.16  # in sizes of the text
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_SLANTED = re.compile(r"([⁰¹²³⁴-⁹]+) ?(?:[/⁄∕] ?(?=[₀-₉])|[⁄∕])([₀-₉]+|[0-9]+)")


@dataclass(slots=True)
class Glyph(Span):
    baseline: float = 0
    after_space: bool = False
    is_struck: bool = False


class Spelling:
    """A layer's spans, with the glyphs of those that were asked for. Changes to the glyphs show in `spans`."""

    def __init__(self, spans: list[Span], baselines: NDArray, locate: Callable[[int], list[Glyph]]) -> None:
        self._spans, self._baselines, self._locate = spans, baselines, locate
        self._glyphs: dict[int, list[Glyph]] = {}
        self.boxes = np.array([(s.left, s.top, s.right, s.bottom) for s in spans]).reshape(-1, 4)

    def glyphs(self, index: int) -> list[Glyph]:
        if index not in self._glyphs:
            self._glyphs[index] = self._locate(index)
        return self._glyphs[index]

    def near(self, left: float, top: float, right: float, bottom: float) -> list[int]:
        boxes = self.boxes
        touches = (boxes[:, 0] < right) & (boxes[:, 2] > left) & (boxes[:, 1] < bottom) & (boxes[:, 3] > top)
        return np.flatnonzero(touches).tolist()

    def crossed_by(self, rules: NDArray) -> NDArray:
        """Which rules run through text. Where that has several baselines, its box must do."""
        left, top, right, bottom = self.boxes.T
        lowest = self._baselines - 0.1 * (bottom - top)
        uneven = list(self._glyphs)
        lowest[uneven] = (0.2 * top + 0.8 * bottom)[uneven]
        at, start, end = rules.T[:, :, None]
        return ((at > 0.8 * top + 0.2 * bottom) & (at < lowest) & (start < right) & (end > left)).any(axis=1)

    def spans(self, struck: list[str]) -> Iterator[Span]:
        for index, span in enumerate(self._spans):
            glyphs = [glyph for glyph in self._glyphs.get(index, ()) if glyph.text]
            if index not in self._glyphs:
                yield span
            elif glyphs and (text := _text(glyphs, struck)):
                if sorted(text.replace(" ", "")) == sorted(span.text.replace(" ", "")) and not span.text.isascii():
                    text = span.text  # with what was mended in it
                text += NO_SPACE * (span.text.endswith(NO_SPACE) and not text.endswith(NO_SPACE))
                left, top, right, bottom = enclosing((g.left, g.top, g.right, g.bottom) for g in glyphs)
                sizes = sorted(glyph.size for glyph in glyphs)
                size = sizes[-1] if len(sizes) < 2 * _LONGEST_MARK else sizes[len(sizes) * 2 // 3]
                yield replace(span, text=text, left=left, top=top, right=right, bottom=bottom, size=size)


def joined(line: list[Span]) -> str:
    """The text of spans that follow one another. A mark that was drawn out of turn is a span of its own."""
    text = line[0].text
    for before, span in pairwise(line):
        gap, rise = _gap(before, span) / before.size, (before.middle - span.middle) / before.size
        is_small = span.order is not None and span.size < _SMALLER * before.size and len(span.text) <= _LONGEST_MARK + 2
        if is_small and gap < 0.4 and (rise > 0.1 or rise < -0.18):
            text += shifted(span.text, "raised" if rise > 0 else "lowered")
        elif span.order is None or abs(span.left - before.right) > 0.12 * max(before.size, span.size):
            text += " " + span.text
        else:
            is_other_number = abs(rise) > 0.05 or abs(span.size - before.size) > 0.5 or "/" in span.text[:4]
            text += " " * (is_other_number and text[-1].isdecimal() and span.text[0].isdecimal()) + span.text
    return text


def apply_rules(spelling: Spelling, levels: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Finds the bars of fractions and the lines that strike text out, and returns the other rules."""
    if not levels or not len(spelling.boxes):
        return levels
    rules = np.array(levels)
    crossing = spelling.crossed_by(rules)
    used = set()
    for index in sorted(
        np.flatnonzero(crossing | _dividing(spelling.boxes, rules)), key=lambda at: np.ptp(rules[at, 1:])
    ):
        if _fraction(spelling, levels[index]) or (crossing[index] and _strike(spelling, levels[index])):
            used.add(index)
    return tuple(rule for index, rule in enumerate(levels) if index not in used)


def _dividing(boxes: NDArray, rules: NDArray) -> NDArray:
    """Between two spans that are drawn one after the other, under the end of one and over the start of the other."""
    swapped = (boxes[:-1, 1] > boxes[1:, 1])[:, None]
    upper, lower = np.where(swapped, boxes[1:], boxes[:-1]), np.where(swapped, boxes[:-1], boxes[1:])
    close = (lower[:, 1] - upper[:, 3] < 8) & (lower[:, 1] - upper[:, 1] > 2) & (lower[:, 0] < upper[:, 2])
    above, below = upper[close].T[:, :, None], lower[close].T[:, :, None]
    at, start, end = rules.T
    between = (at > above[1]) & (at < below[3]) & (start < above[2]) & (end > below[0])
    fits = (np.abs(end - above[2]) < 4) | (np.abs(start - below[0]) < 4)
    return (between & fits & (above[2] < end + 2) & (below[0] > start - 2)).any(axis=0)


def _fraction(spelling: Spelling, bar: Rule) -> bool:
    """Underlined words have text below them too, but it is not centred, and the line does not go on at the bar."""
    around = spelling.near(bar.start - 15, bar.at - 6, bar.end + 15, bar.at + 6)
    glyphs = [glyph for index in around for glyph in spelling.glyphs(index) if glyph.text]
    inside = [glyph for glyph in glyphs if bar.start < glyph.centre < bar.end]
    above = [glyph for glyph in inside if -0.1 < (bar.at - glyph.baseline) / glyph.size < 1.2]
    below = [glyph for glyph in inside if 0.6 < (glyph.baseline - bar.at) / glyph.size < 1.5]
    if not above or not below or any(_is_cut(part, glyphs) for part in (above, below)):
        return False
    size = max(glyph.size for glyph in above + below)
    margins = [(min(g.left for g in part) - bar.start, bar.end - max(g.right for g in part)) for part in (above, below)]
    if (
        any(abs(left - right) > 0.35 * size or left < -0.2 * size for left, right in margins)
        or min(margins)[0] > size / 2
    ):
        return False
    texts = [_text(part, []) for part in (above, below)]
    beside = [
        glyph
        for glyph in glyphs
        if 0 < max(bar.start - glyph.centre, glyph.centre - bar.end) < 2 * glyph.size
        and 0.15 < (glyph.baseline - bar.at) / glyph.size < 0.5
    ]
    if not beside and not (all(re.fullmatch(r"\d\d?", text) for text in texts) and int(texts[0]) < int(texts[1])):
        return False
    for glyph in above + below:
        glyph.text = ""
    whole, line = above[0], beside[0] if beside else None
    whole.text = "/".join(text if re.fullmatch(r"[\w.,]+", text) else f"({text})" for text in texts)
    whole.size, whole.left, whole.right, whole.after_space = line.size if line else size, bar.start, bar.end, True
    whole.baseline = line.baseline if line else bar.at + size / 4
    whole.top, whole.bottom = whole.baseline - 0.85 * whole.size, whole.baseline + 0.2 * whole.size
    after = min((glyph for glyph in beside if glyph.centre > bar.end), key=lambda glyph: glyph.left, default=None)
    if after and after.text.isalnum():
        after.after_space = True
    return True


def _strike(spelling: Spelling, rule: Rule) -> bool:
    """It starts and ends with the text that it strikes, as the grid of a chart and the lines of a form do not."""
    glyphs = [glyph for at in spelling.near(rule.start, rule.at, rule.end, rule.at) for glyph in spelling.glyphs(at)]
    crossed = [g for g in glyphs if rule.start < g.centre < rule.end and 0.18 < (g.baseline - rule.at) / g.size < 0.55]
    if not any(glyph.text.isalnum() for glyph in crossed):
        return False
    overshoots = min(g.left for g in crossed) - rule.start, rule.end - max(g.right for g in crossed)
    size = max(glyph.size for glyph in crossed)
    # Part of a word is struck exactly, or it is by chance that the line stands there.
    leeway = (0.1 if len(crossed) == 1 else 0.35) if _is_cut(crossed, glyphs) else 1.2
    if max(map(abs, overshoots)) > leeway * size:
        return False
    for glyph in crossed:
        glyph.is_struck = True
    return True


def _is_cut(part: list[Glyph], glyphs: list[Glyph]) -> bool:
    """Whether a word goes on beyond these glyphs."""
    own = set(map(id, part))
    return any(
        abs(glyph.baseline - end.baseline) < 0.05 * end.size and _gap(glyph, end) < 0.1 * end.size
        for glyph in glyphs
        if glyph.text.isalnum() and id(glyph) not in own
        for end in (part[0], part[-1])
    )


def _text(glyphs: list[Glyph], struck: list[str]) -> str:
    looks: list[Look] = ["struck" if g.is_struck else look for g, look in zip(glyphs, _looks(glyphs), strict=True)]
    runs: list[Run] = []
    for glyph, look in zip(glyphs, looks, strict=True):
        if glyph.after_space and runs:
            runs.append(Run(" ", look if look == runs[-1].look else "plain"))
        runs.append(Run(glyph.text, look))
    text = written(runs, struck)
    return " ".join(_SLANTED.sub(lambda found: f" {found[1]}/{found[2]}".translate(_DIGITS), text).split())


def _looks(glyphs: list[Glyph]) -> Iterator[Look]:
    """Each stretch of one size and height is compared with the plain text before it, or the first with the next."""
    cuts = [
        index
        for index, (a, b) in enumerate(pairwise(glyphs), 1)
        if abs(a.baseline - b.baseline) > 0.06 * b.size or abs(a.size - b.size) > 0.06 * b.size
    ]
    pieces = [glyphs[start:end] for start, end in pairwise([0, *cuts, len(glyphs)])]
    plain: Glyph | None = None
    for index, piece in enumerate(pieces):
        first, before = piece[0], pieces[index - 1][-1] if index else None
        after = pieces[index + 1][0] if index + 1 < len(pieces) else None
        base = plain or next((other[0] for other in pieces[index:] if first.size < _SMALLER * other[0].size), first)
        follows = bool(before and _gap(before, first) < _SPACE * base.size)
        leads = bool(after and _gap(piece[-1], after) < _SPACE * base.size)
        rise, share = (base.baseline - first.baseline) / base.size, first.size / base.size
        if share < _SMALLER and (follows or leads):
            is_shifted = len(piece) <= _LONGEST_SHIFTED and (rise > 0.15 or rise < -0.07)
        elif share < _SMALLER:
            is_shifted = len(piece) <= _LONGEST_MARK and share < 0.8 and (rise > 0.25 or rise < -0.12)
        else:
            is_shifted = (
                follows
                and first.text not in ")%"
                and share < 1.05
                and len(piece) <= _LONGEST_MARK
                and 0.22 < abs(rise) < 0.7
            )
        is_denominator = share < _SMALLER and follows and bool(before and before.text in "/⁄∕") and rise <= 0.15
        look: Look = ("raised" if rise > 0.15 else "lowered") if is_shifted or is_denominator else "plain"
        if look != "plain" and before and follows:
            first.after_space = False  # PDFium takes the jump for a new line
        elif look == "plain":
            if before and follows and before is not plain:
                first.after_space = False
            elif before and before.text.isdecimal() and first.text.isdecimal() and abs(rise) > 0.15:
                first.after_space = True
            plain = piece[-1]
        yield from [look] * len(piece)


def _gap(one: Span, other: Span) -> float:
    return max(other.left - one.right, one.left - other.right)
