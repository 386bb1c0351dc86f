"""Pieces of text on a page that is turned so that they read upright, and the way back to the page as displayed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from h2o_pipeline.documents.types import Box

RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
UNSPACED = "\u0e00-\u0eff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
NO_SPACE = "\u200b"  # ends a line that breaks inside a word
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
    is_garbled: bool = False  # its font seems to name other letters than it draws

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


class Rule(NamedTuple):
    """A straight line, level or upright: where it stands, and how far it runs the other way."""

    at: float
    start: float
    end: float


@dataclass(frozen=True)
class Frame:
    """The upright page. It is displayed after `turns` quarter turns clockwise."""

    width: float
    height: float
    turns: int = 0
    slope: float = 0  # of a crooked scan's lines, which was taken out of its spans
    levels: tuple[Rule, ...] = ()  # from top to bottom
    uprights: tuple[Rule, ...] = ()  # from left to right

    def box(self, spans: Iterable[Span]) -> Box:
        left, top, right, bottom = enclosing((s.left, s.top, s.right, s.bottom) for s in spans)
        drift = (self.slope * (left - self.width / 2), self.slope * (right - self.width / 2))
        top, bottom = top + min(drift), bottom + max(drift)
        turned = turn((left / self.width, top / self.height, right / self.width, bottom / self.height), self.turns)
        left, top, right, bottom = (round(min(1.0, max(0.0, edge)), 4) for edge in turned)
        return left, top, right, bottom

    def edges(self, box: Box) -> Box:
        """Where a box of the displayed page stands in this frame."""
        left, top, right, bottom = turn(box, -self.turns)
        return left * self.width, top * self.height, right * self.width, bottom * self.height


Layer = tuple[Frame, list[Span]]
"""The text of a page that runs in one direction."""


def turn(box: Box, quarters: int) -> Box:
    """Where a box is after its page is turned clockwise."""
    left, top, right, bottom = box
    for _ in range(quarters % 4):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return left, top, right, bottom


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def holds(box: Box, inner: Box) -> bool:
    """Whether the centre of `inner` is in it."""
    return box[0] <= (inner[0] + inner[2]) / 2 <= box[2] and box[1] <= (inner[1] + inner[3]) / 2 <= box[3]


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
