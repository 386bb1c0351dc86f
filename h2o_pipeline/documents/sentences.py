"""Cuts text into sentences. Each is an exact part of the text."""

import re
from itertools import pairwise

_END = re.compile(r"""[.!?]+["'”’)\]]*\s+|[。！？]+[”』」）]*\s*|\n\s*""")
_ABBREVIATION = re.compile(
    r"(?:\b[^\W\d]|\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Nr|vs|Fig|Inc|Ltd|Co|Corp|approx|al|ca|bzw|Rev|Gen)|^\W*\d+"
    # German writes its ordinals with a full stop, and mostly after an article.
    r"|\b(?i:am|im|vom|zum|zur|beim|bis|de[smnr]|das|die|(?:[ms]?ein|ihr|unser)(?:e[mnrs]?)?) \d\d?\d?)$"
)
_AFTER_GERMAN_ORDINAL = re.compile(
    r"(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|September|Oktober|November|Dezember"
    r"|Jh|Jahr(?:hundert|tausend)\w*)\b"
)
_FULL_LINE = 50  # characters
# A list's marker, a shell's prompt, the label of a form's line, or a table's row.
_OPENS_A_LINE = re.compile(r"(?:[-*•–>$#]+|\(?(?:\d+(?:\.\d+)*|[A-Za-z]|[ivx]+)[.)])\s|[^\W\d][\w /'-]{0,30}:\s|.* \| ")


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(end.end() for end in _END.finditer(text) if not _goes_on(text, end)), len(text)]
    spans = [(end - len(text[at:end].lstrip()), at + len(text[at:end].rstrip())) for at, end in pairwise(cuts)]
    return [(start, end) for start, end in spans if start < end]


def line_spans(text: str) -> list[tuple[int, int]]:
    """For a table, whose rows are not cut into sentences."""
    return [line.span() for line in re.finditer(r".*\S.*", text)]


def inner_stops(text: str) -> list[int]:
    """Where a full stop looks like a sentence's end, and is none."""
    return [end.start() for end in _END.finditer(text) if end[0][0] == "." and _goes_on(text, end)]


def _goes_on(text: str, end: re.Match[str]) -> bool:
    following = text[end.end() : end.end() + 1]
    before = text[max(0, end.start() - _FULL_LINE) : end.start()].rpartition("\n")[2]
    is_dated = end[0].rstrip() == "." and _AFTER_GERMAN_ORDINAL.match(text, end.end())
    if is_dated and end[0].count("\n") < 2 and re.search(r"\b\d\d?$", before):
        return True
    if end[0].count("\n") > 1:
        return False
    if end[0][0] == "\n":
        return _is_wrapped(text, end)
    return "\n" not in end[0] and end[0][0] == "." and (following.islower() or bool(_ABBREVIATION.search(before)))


def _is_wrapped(text: str, end: re.Match[str]) -> bool:
    """Plain text is often broken in mid-sentence, where a line is full."""
    line = text[text.rfind("\n", 0, end.start()) + 1 : end.start()]
    following = text[end.end() : end.end() + _FULL_LINE]
    if len(line) < _FULL_LINE or " | " in line or line.endswith(":"):
        return False
    return not _OPENS_A_LINE.match(following) or bool(re.match(r"[a-z]{2,} [^|]*$", following))
