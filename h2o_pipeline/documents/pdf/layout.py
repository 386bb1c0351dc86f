"""Turns one page's spans into paragraphs and tables, in reading order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from h2o_pipeline.documents.pdf.centred import centred_rows
from h2o_pipeline.documents.pdf.columns import regions
from h2o_pipeline.documents.pdf.footnotes import with_footnotes
from h2o_pipeline.documents.pdf.forms import TICKS
from h2o_pipeline.documents.pdf.geometry import UNSPACED, Frame, Layer, Span, is_right_to_left, turn
from h2o_pipeline.documents.pdf.notation import joined
from h2o_pipeline.documents.pdf.ruled import ruled_tables
from h2o_pipeline.documents.pdf.tables import BROKEN_WORD, LEADER_DOTS, Grid, aligned_tables, split_tables
from h2o_pipeline.documents.types import Box

_BULLETS = "•◦▪■●○‣·∙☐☑☒✓➢\uf000-\uf8ff"
_MARKER = rf"[{_BULLETS}*–-]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{1,4}})[.)]"
_CLAUSE = r"\d{1,2}(?:\.\d{1,2})+\.?"
_LEADS = re.compile(rf"[{_BULLETS}]|[$€£¥]")  # and so is no cell of its own
_LEADS_LINE = re.compile(rf"(?:{_MARKER}|o)\t|{_CLAUSE}\t\D\S* \S+ \S+ ")
_TRAILS = re.compile(r"\)?%?")
_STARTS_ITEM = re.compile(rf"[{_BULLETS}]|(?:{_MARKER}) |{_CLAUSE} [A-Z]|\d\d?\.[A-Z][a-z]|\[\d+\] [A-Z\d]")
_RULE = re.compile(r"[-_=—─]{5,}")
_NO_SPACE_AFTER = re.compile(rf"[{UNSPACED}\u200b]|\S[—-]")
_SENTENCE_ENDS = (".", "!", "?", ":", "。", "”", '"')
_MARGIN = 0.12  # of the page's height
_CELL_GAP = 0.5  # in sizes of the text


@dataclass(frozen=True)
class Paragraph:
    text: str
    boxes: tuple[Box, ...]
    size: float
    bold: bool
    in_margin: bool
    is_comment: bool = False


def lay_out(layers: Sequence[Layer], has_headings: bool = True) -> list[Paragraph | Grid]:
    """Text that runs across the first layer is a stamp or a label, and no heading however large it is."""
    return [
        replace(item, size=0, bold=False) if (index or not has_headings) and isinstance(item, Paragraph) else item
        for index, layer in enumerate(layers)
        for item in _lay_out_layer(*layer)
    ]


def inserted(
    items: list[Paragraph | Grid], others: Sequence[Paragraph | Grid], turns: int = 0
) -> list[Paragraph | Grid]:
    """`others` keep their order. Each follows the last item that stands above it, in its column if there is one."""
    if not items or not others:
        return [*items, *others]
    boxes = [turn(_first_box(item), -turns) for item in items]
    places = []
    for other in others:
        left, top, right, _ = turn(_first_box(other), -turns)
        above = [index for index, box in enumerate(boxes, 1) if box[1] < top]
        in_column = [index for index in above if boxes[index - 1][0] < right and boxes[index - 1][2] > left]
        place = max(in_column or above, default=0)
        while place in above and place + 1 in above:
            place += 1
        places.append(place)
    ranked = [*enumerate(items, 1), *zip(places, others, strict=True)]
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


def _first_box(item: Paragraph | Grid) -> Box:
    return item.boxes[0] if isinstance(item, Paragraph) else item.rows[0].box or (0, 0, 1, 1)


def _lay_out_layer(frame: Frame, spans: list[Span]) -> list[Paragraph | Grid]:
    items: list[Paragraph | Grid] = []
    grids, spans = ruled_tables(frame, with_footnotes(_without_spaced_dots(spans)))
    for lines in regions(spans):
        found: list[Paragraph | Grid] = []
        for is_table, run in split_tables(centred_rows([cells for line in lines if (cells := _cells(line))])):
            if is_table:
                found += aligned_tables(run, frame)
            elif run:
                found += _paragraphs([_whole_line(line) for line in run], frame)
        if items and found and (joined := _across_columns(items[-1], found[0])):
            items[-1] = joined
            del found[0]
        items += found
    return inserted(items, grids, frame.turns)


def _without_spaced_dots(spans: list[Span]) -> list[Span]:
    """A form's leader may be so loose that each dot is a span."""
    dots = [span for span in spans if span.text == "."]
    pairs = (pair for pair in pairwise(dots) if 0 < pair[1].left - pair[0].left < 2 * pair[0].size)
    leaders = {id(dot) for pair in pairs for dot in pair}
    return [span for span in spans if id(span) not in leaders] if leaders else spans


def _cells(line: list[Span]) -> list[Span]:
    """Joins the spans that touch, and those that only make sense together."""
    cells: list[Span] = []
    for span in line:
        if len(line) > 1 and ".." in span.text.replace(" ", ""):
            span = _without_leader(span)
        if not span.text or _RULE.fullmatch(span.text):
            continue
        if not cells:
            cells.append(span)
            continue
        last = cells[-1]
        gap = (span.left - last.right) / max(span.size, last.size)
        if _TRAILS.fullmatch(span.text) and last.text[-1] in "0123456789)":
            cells[-1] = replace(last, text=last.text + span.text)
        elif last.text in TICKS and len(line) > 2 and (span.text in TICKS or gap > 3):  # a column of tick boxes
            cells.append(span)
        elif _LEADS.fullmatch(last.text) or (len(line) == 2 and _LEADS_LINE.match(f"{last.text}\t{span.text}")):
            cells[-1] = _merged(last, span, "" if last.text in "$€£¥" else " ")
        elif last.text.endswith(" $"):  # it stood closer to the figure before it than to its own
            cells[-1] = replace(last, text=last.text[:-2], right=last.right - 1.3 * last.size)
            cells.append(replace(span, text="$" + span.text))
        elif gap < _CELL_GAP and (span.order is not None or gap < 0):
            cells[-1] = _merged(last, span)
        else:
            cells.append(span)
    return cells


def _without_leader(span: Span) -> Span:
    text = LEADER_DOTS.sub(" ", span.text).strip()
    return replace(span, text=text, right=min(span.right, span.left + 0.6 * span.size * len(text)))


def _merged(left: Span, right: Span, between: str | None = None) -> Span:
    """With nothing given to put `between`, their places decide."""
    main = max(left, right, key=lambda span: len(span.text))
    first, second = (right, left) if is_right_to_left(left.text + right.text) else (left, right)
    text = joined([first, second]) if between is None else first.text + between + second.text
    main = first if second.size < first.size and second.text not in text else main  # the second is its mark
    return replace(main, text=text, left=left.left, right=max(left.right, right.right))


def _whole_line(line: list[Span]) -> Span:
    whole = line[0]
    for span in line[1:]:
        whole = _merged(whole, span, " ")
    return whole


def _paragraphs(lines: list[Span], frame: Frame) -> Iterator[Paragraph]:
    width = max(line.right for line in lines) - min(line.left for line in lines)
    # Lines that surely run on show how far apart the lines of one paragraph are.
    steps = sorted((b.middle - a.middle) / b.size for a, b in pairwise(lines) if not b.text[0].isupper())
    leading = min(steps[len(steps) // 3], 2.4) if len(steps) > 1 else 1.35
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or _starts_paragraph(lines[end - 1], lines[end], leading):
            own = lines[start:end]
            text = own[0].text
            for above, line in pairwise(own):
                text = f"{text}\n{line.text}" if _ends_early(above, line, width) else _run_on(text, line.text)
            in_margin = own[-1].top < _MARGIN * frame.height or own[0].bottom > (1 - _MARGIN) * frame.height
            yield Paragraph(text, (frame.box(own),), own[0].size, all(line.bold for line in own), in_margin)
            start = end


def _ends_early(above: Span, line: Span, width: float) -> bool:
    if _NO_SPACE_AFTER.match(above.text[-1]):  # such text can break anywhere, so it fills its lines
        return line.right - above.right > 1.5 * line.size or above.right - above.left < 0.6 * width
    return above.right - above.left < 0.6 * width and not line.text[0].islower()


def _starts_paragraph(above: Span, line: Span, leading: float) -> bool:
    size = max(above.size, line.size)
    if line.middle - above.middle > (max(leading, 1.1) + 0.3) * size or abs(above.size - line.size) > 0.12 * size:
        return True
    if line.text[0].islower() and not above.text.endswith(_SENTENCE_ENDS) and not _STARTS_ITEM.match(line.text):
        return False
    indented = line.left - above.left > 0.7 * size and above.text.endswith(_SENTENCE_ENDS)
    return indented or above.bold != line.bold or bool(_STARTS_ITEM.match(line.text))


def _run_on(text: str, line: str) -> str:
    if text.endswith(("-", "\xad", "‐")) and text[-2:-1].isalpha() and line[0].islower():
        return text[:-1] + BROKEN_WORD + line
    no_space = _NO_SPACE_AFTER.fullmatch(text[-1:]) or _NO_SPACE_AFTER.fullmatch(text[-2:])
    return text + ("" if no_space else " ") + line


def _across_columns(before: Paragraph | Grid, after: Paragraph | Grid) -> Paragraph | None:
    if isinstance(before, Grid) or isinstance(after, Grid) or before.size != after.size:
        return None
    if before.text.endswith(_SENTENCE_ENDS) or not after.text[0].islower():
        return None
    return replace(before, text=_run_on(before.text, after.text), boxes=before.boxes + after.boxes, in_margin=False)
