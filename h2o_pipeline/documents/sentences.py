"""Cuts text into sentences. Each is an exact part of the text."""

import re
from itertools import pairwise

from babel.dates import get_month_names
from sentencex import get_sentence_boundaries

from h2o_pipeline.documents.language import language_of

_LINE_END, _STOP = re.compile(r"\n\s*"), re.compile(r"""\.+["'”’)\]]*\s+""")
_ENDED = re.compile(r"""[.!?。！？।؟]["'”’)\]』」）]*\s*$""")
# sentencex ends a sentence at the number of a list's item, and at a German ordinal, which mostly follows an article.
_NUMBERED = re.compile(
    r"(?:^\W*\d+|\b(?i:am|im|vom|zum|zur|beim|bis|de[smnr]|das|die|(?:[ms]?ein|ihr|unser)(?:e[mnrs]?)?) \d\d?\d?)\. +$"
)
_AFTER_GERMAN_ORDINAL = re.compile(
    rf"(?:{'|'.join(get_month_names(locale='de').values())}|Jh|Jahr(?:hundert|tausend)\w*)\b"
)
# A form's question says nothing without its tick boxes.
_BEFORE_AN_OPTION = re.compile(r"(?:[?:]|[☐☒☑][^\n.]{0,25})\s*\Z")
_FULL_LINE = 50  # characters
# A list's marker, a shell's prompt, the label of a form's line, or a table's row.
_OPENS_A_LINE = re.compile(r"(?:[-*•–>$#]+|\(?(?:\d+(?:\.\d+)*|[A-Za-z]|[ivx]+)[.)])\s|[^\W\d][\w /'-]{0,30}:\s|.* \| ")


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    cuts = [0, *sorted(_cuts(text)), len(text)]
    spans = [(end - len(text[at:end].lstrip()), at + len(text[at:end].rstrip())) for at, end in pairwise(cuts)]
    return [(start, end) for start, end in spans if start < end]


def line_spans(text: str) -> list[tuple[int, int]]:
    """For a table, whose rows are not cut into sentences."""
    return [line.span() for line in re.finditer(r".*\S.*", text)]


def inner_stops(text: str) -> list[int]:
    """Where a full stop looks like a sentence's end, and is none."""
    cuts = _cuts(text)
    return [stop.start() for stop in _STOP.finditer(text) if stop.end() not in cuts and stop.end() < len(text)]


def _cuts(text: str) -> set[int]:
    """Where sentences start. sentencex finds those within a line, and a line's end counts unless it was wrapped."""
    language = language_of(text, ["en"]) or "en" if re.search(r"\.\s+\S", text) else "en"
    found = get_sentence_boundaries(language, re.sub(r"(?<!\n)\n(?!\n)", " ", text))
    starts = {each["end_index"] - len(each["text"].lstrip()) for each in found}
    starts |= {end.end() for end in _LINE_END.finditer(text) if not _is_wrapped(text, end)}
    return {at for at in starts if at and not _goes_on(text, at)}


def _goes_on(text: str, at: int) -> bool:
    before = text[max(0, at - _FULL_LINE) : at]
    if text[at : at + 1] in tuple("☐☒☑") and _BEFORE_AN_OPTION.search(before):
        return True
    if re.search(r"\b\d\d?\. *\n? *$", before) and _AFTER_GERMAN_ORDINAL.match(text, at) and before[-2:] != "\n\n":
        return True
    line = before.rpartition("\n")[2]
    return line.rstrip().endswith(".") and (text[at : at + 1].islower() or bool(_NUMBERED.search(line)))


def _is_wrapped(text: str, end: re.Match[str]) -> bool:
    """Plain text is often broken in mid-sentence, where a line is full."""
    line = text[text.rfind("\n", 0, end.start()) + 1 : end.start()]
    following = text[end.end() : end.end() + _FULL_LINE]
    if len(line) < _FULL_LINE or " | " in line or line.endswith(":") or _ENDED.search(line[-9:]) or "\n" in end[0][1:]:
        return False
    return not _OPENS_A_LINE.match(following) or bool(re.match(r"[a-z]{2,} [^|]*$", following))
