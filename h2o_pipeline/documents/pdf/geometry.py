"""Pieces of text on a page that is turned so that they read upright, and the way back to the page as displayed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from h2o_pipeline.documents.types import Box

RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
UNSPACED = "\u0e00-\u0eff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_RIGHT_TO_LEFT_LETTER = re.compile(f"[{RIGHT_TO_LEFT}]")


@dataclass(slots=True)  # not frozen, which would triple the cost of the many that a page has
class Span:
    """Words on one line with no wide gap between them. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    bold: bool = False
    order: int | None = None  # its turn in the file's own order of drawing, which a picture does not have

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass(frozen=True)
class Frame:
    """The upright page. It is displayed after `turns` quarter turns clockwise."""

    width: float
    height: float
    turns: int = 0
    slope: float = 0  # of a crooked scan's lines, which was taken out of its spans

    def box(self, spans: Iterable[Span]) -> Box:
        lefts, tops, rights, bottoms = zip(*((s.left, s.top, s.right, s.bottom) for s in spans), strict=True)
        left, right = min(lefts), max(rights)
        drift = (self.slope * (left - self.width / 2), self.slope * (right - self.width / 2))
        top, bottom = min(tops) + min(drift), max(bottoms) + max(drift)
        turned = turn((left / self.width, top / self.height, right / self.width, bottom / self.height), self.turns)
        left, top, right, bottom = (round(min(1.0, max(0.0, edge)), 4) for edge in turned)
        return left, top, right, bottom


Layer = tuple[Frame, list[Span]]
"""The text of a page that runs in one direction."""


def turn(box: Box, quarters: int) -> Box:
    """Where a box is after its page is turned clockwise."""
    left, top, right, bottom = box
    for _ in range(quarters % 4):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return left, top, right, bottom


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and len(_RIGHT_TO_LEFT_LETTER.findall(text)) * 2 > sum(map(str.isalpha, text))


def lines_of(spans: Iterable[Span]) -> list[list[Span]]:
    """From top to bottom, and each from left to right."""
    lines: list[list[Span]] = []
    anchor: Span | None = None  # the line's largest text, so that superscripts join it
    for span in sorted(spans, key=lambda span: span.top + span.bottom):
        if anchor and abs(span.middle - anchor.middle) < 0.5 * max(span.size, anchor.size):
            lines[-1].append(span)
            anchor = span if span.size > anchor.size and len(span.text) > 1 else anchor
        else:
            lines.append([span])
            anchor = span
    for line in lines:
        line.sort(key=lambda span: span.left)
    return lines
