"""Corrects a query's typos from the collection's own words.

A word that the documents lack is often just the asker's own. So it is only touched if the embedder's vocabulary lacks
it too, and the correction must be a more usual word by that measure. Names, which have a capital, are left alone.
"""

import re
from collections.abc import Callable
from string import ascii_lowercase

_WORD = re.compile(r"(?<![^\s(\"'])[a-z]{5,20}(?=[.,;:?!)\"']*(?:\s|$))")
_MOST_WORDS = 4  # each takes some hundred look-ups


def corrected(query: str, frequency: Callable[[str], int], count_tokens: Callable[[str], int]) -> str:
    strange = [word for word in dict.fromkeys(_WORD.findall(query)) if count_tokens(word) > 1 and not frequency(word)]
    meant = {}
    for word in strange[:_MOST_WORDS]:
        held = [(count_tokens(each), -found, each) for each in _one_slip_from(word) if (found := frequency(each))]
        if held and min(held)[0] < count_tokens(word):
            meant[word] = min(held)[2]
    return _WORD.sub(lambda word: meant.get(word[0], word[0]), query)


def _one_slip_from(word: str) -> set[str]:
    """With two letters exchanged, or one left out, added or changed. People rarely miss the first."""
    found = set()
    for at in range(1, len(word) + 1):
        start, end = word[:at], word[at:]
        found |= {start + end[1:], start + end[1:2] + end[:1] + end[2:]}
        found |= {start + letter + rest for letter in ascii_lowercase for rest in (end, end[1:])}
    return found - {word}
