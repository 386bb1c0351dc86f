"""Cuts a draft into what can be checked: sentences, the items of lists, and blocks of code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from h2o_pipeline.answer.tasks import TASKS
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.documents.sentences import line_spans, sentence_spans

CODE_BLOCK = re.compile(r"```[^\n`]*\n(?P<code>.*?)(?:\n?[ \t]*```|\Z)", re.DOTALL)
CODE_SPAN = re.compile(r"`([^`\n]+)`")
MARKER = re.compile(r"[ \t]*(?:[-*•]|\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
_GAP, _TURN = (re.compile(TASKS["check"][name], re.IGNORECASE) for name in ("gap", "turn"))
_LABEL = re.compile(r"(?:\w+\. )?[^\W\d]+ [\d.]+\.")
_EMPHASIS = re.compile(
    rf"({CODE_BLOCK.pattern}|{CODE_SPAN.pattern})|\*\*(?P<bold>\w[^*\n]*)\*\*|^#{{1,6}} +", re.DOTALL | re.MULTILINE
)


@dataclass(frozen=True)
class Claim:
    text: str  # an exact part of the draft, from `start` on
    start: int
    lead: str = ""  # the sentence that opens its list or its code, without which it says little

    @property
    def is_code(self) -> bool:
        return self.text.startswith("```")

    @property
    def whole(self) -> str:
        return f"{self.lead} {self.text}".strip()


def plain(draft: str) -> str:
    """Without bold type and headings. Lists and code stay as Markdown has them."""
    return _EMPHASIS.sub(lambda found: found[1] or found["bold"] or "", draft).strip()


def claims_of(draft: str) -> list[Claim]:
    claims: list[Claim] = []
    lead = ""
    for start, end, is_item in _spans(draft):
        text = draft[start:end]
        if claims and _is_bare(claims[-1].text) and not is_item and "\n" not in draft[claims[-1].start : start]:
            start = claims.pop().start
            text = draft[start:end]
        lead = lead if is_item else ""
        claims.append(Claim(text, start, lead))
        lead = text if opens_a_list(text) else lead
    return claims


def is_gap(sentence: str) -> bool:
    """Whether it says what the documents lack."""
    return bool(_GAP.search(sentence))


def opens_a_list(text: str) -> bool:
    return text.endswith((":", "："))


def _is_bare(text: str) -> bool:
    """A "Yes." or a "Section 1." says nothing alone, and is judged with what follows."""
    return not keys_of(text) or bool(_LABEL.fullmatch(text))


def _spans(draft: str) -> Iterator[tuple[int, int, bool]]:
    """Where each claim stands, and whether it is code or part of a list."""
    at = 0
    for block in [*CODE_BLOCK.finditer(draft), None]:
        for first, last in line_spans(draft[at : block.start() if block else None]):
            marker = MARKER.match(draft, at + first, at + last)
            start = marker.end() if marker else at + first
            for low, high in sentence_spans(draft[start : at + last]):
                if any(map(str.isalnum, draft[start + low : start + high])):
                    yield from ((*span, bool(marker)) for span in _halves(draft, start + low, start + high))
        if block:
            yield *block.span(), True
            at = block.end()


def _halves(draft: str, start: int, end: int) -> list[tuple[int, int]]:
    """A sentence that both states something and names a gap is cut in two, so that what it states is checked."""
    for turn in _TURN.finditer(draft, start, end):
        if is_gap(draft[start : turn.start()]) != is_gap(draft[turn.end() : end]):
            return [(start, turn.start() + 1), (turn.end(), end)]
    return [(start, end)]
