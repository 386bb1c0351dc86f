"""Tells the marks of footnotes from exponents: a mark has a note further down its page that begins with it."""

import re
from collections import Counter
from dataclasses import replace

from h2o_pipeline.documents.pdf.geometry import Span

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_DIGITS = str.maketrans(_RAISED, "0123456789")
_MARKS = re.compile(rf"[{_RAISED}](?<=[^\s{_RAISED}⁺⁻⁽].)[{_RAISED}]*(?:, ?[{_RAISED}]+)*(?![{_RAISED}⁺⁻⁾])")
_LABEL = re.compile(rf"([{_RAISED}]{{1,3}}) ?|([0-9]{{1,3}})[.)]?(?: |$|(?=[A-Z][a-z]))")
# A unit, a variable, or the ten of scientific notation.
_BASE = re.compile(r"(?:(?<![^\W\d])(?<!['’])(?:[kcdmµμn]m|ft|yd|mi|sin|cos|tan|[a-zA-Zα-ω])|[\d.] ?[×x·*] ?10)$")
_TEN = re.compile(r"(?<![\d.,])10$")
_SMALLER = 0.95


def with_footnotes(spans: list[Span]) -> list[Span]:
    """Marks, and the numbers of their notes, are written as [1]."""
    marked = [(span, found) for span in spans if not span.text.isascii() for found in _MARKS.finditer(span.text)]
    marked = [(span, found) for span, found in marked if not _BASE.search(span.text[: found.start()][-8:])]
    if not marked:
        return spans
    notes = _notes(spans)
    counts = Counter(number for _, found in marked for number in _numbers(found[0]))
    changed: dict[int, Span] = {}
    used = set()
    for span, found in reversed(marked):
        numbers, before = _numbers(found[0]), span.text[: found.start()]
        is_power = counts[numbers[0]] > 1 and _TEN.search(before)  # the note belongs to the other
        if not is_power and all(number in notes and notes[number][0].top > span.top for number in numbers):
            after = changed.get(id(span), span).text[found.end() :]
            marks = "".join(f" [{number}]" for number in numbers)
            changed[id(span)] = replace(span, text=before + marks + " " * after[:1].isalnum() + after)
            used.update(numbers)
    for number in used:
        label, words = notes[number]
        text = changed.get(id(words), words).text
        changed[id(label)] = replace(label, text="")
        text = _LABEL.sub("", text, count=1) if label is words else text
        changed[id(words)] = replace(words, text=f"[{number}] {text}", left=label.left)
    return [own for span in spans if (own := changed.get(id(span), span)).text]


def _numbers(marks: str) -> list[str]:
    return re.findall(r"\d+", marks.translate(_DIGITS))


def _notes(spans: list[Span]) -> dict[str, tuple[Span, Span]]:
    """By its number, the span that each begins with and the span of its first words, which may be the same."""
    notes = {}
    for label, following in zip(spans, [*spans[1:], None], strict=True):
        if not (found := _LABEL.match(label.text)):
            continue
        words = label if label.text[found.end() :] else following
        if not words or not re.search(r"[^\W\d]{3}", words.text):
            continue
        line = [span for span in spans if abs(span.middle - words.middle) < 0.6 * words.size]
        gap = words.left - label.right
        if words is not label and not (label in line and -1 < gap < 4 * words.size):
            continue
        if any(-1 < label.left - span.right < words.size for span in line if span is not label):
            continue  # within a line
        is_raised = found[1] or (label.size < 0.85 * words.size and label.middle < words.middle)
        if is_raised or _is_small_print_at_foot(words, line, spans):
            notes[(found[1] or found[2]).translate(_DIGITS)] = label, words
    return notes


def _is_small_print_at_foot(words: Span, line: list[Span], spans: list[Span]) -> bool:
    """Unlike an item of a list, a row of a table, or a footer that begins with the page's number."""
    larger = [span for span in spans if words.size < _SMALLER * span.size and len(span.text) > 30]
    below = [span for span in spans if span.top > words.middle]
    is_footer = not below and not words.text.endswith(".")
    return bool(larger) and len(line) < 3 and not is_footer and sum(span.top > words.top for span in larger) < 2
