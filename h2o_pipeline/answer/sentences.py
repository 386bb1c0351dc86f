"""Cuts text into sentences. Each is an exact part of the text."""

import re

_END = re.compile(r"""[.!?]+["'”’)\]]*\s+|[。！？]+[”』」）]*\s*|\n\s*""")
_ABBREVIATION = re.compile(
    r"(?:\b[^\W\d]|\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Nr|vs|Fig|Inc|Ltd|Co|Corp|approx|ca|bzw|Rev|Gen)|^\W*\d+)$"
)


def split_sentences(text: str) -> list[str]:
    sentences, start = [], 0
    for end in _END.finditer(text):
        if end[0][0] == "." and "\n" not in end[0]:
            goes_on = text[end.end() : end.end() + 1].islower()
            if goes_on or _ABBREVIATION.search(text[start : end.start()]):
                continue
        sentences.append(text[start : end.end()])
        start = end.end()
    return [stripped for sentence in [*sentences, text[start:]] if (stripped := sentence.strip())]
