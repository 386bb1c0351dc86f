"""The words of a text that carry its meaning, in a form that can be compared."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.documents.language import CJK, STOP_WORDS, number_words, plain_forms, stem

_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{CJK}]|[^\W\d_{CJK}]+")
_FILLER = STOP_WORDS.union(TASKS["words"]["framing"].split())
_ROOT = 5  # letters: enough to tell most words apart, and few enough to join "inventor" and "invention"


@dataclass(frozen=True)
class Term:
    key: str
    kind: Literal["word", "name", "number"]
    exact: str  # its whole stem, as Austria and Australia share a root
    written: str


@lru_cache(maxsize=4096)
def terms_of(text: str) -> tuple[Term, ...]:
    text = re.sub(r"n['’]t\b|(?<=\d)(st|nd|rd|th)\b", "", plain_forms(text))
    terms, end = [], 0
    for token in _TOKEN.finditer(text):
        opens, end = not end or bool(re.search(r"[.!?:]\W*\s|[\n\"“]", text[end : token.start()])), token.end()
        if token[0].casefold() not in _FILLER or (token[0].isupper() and len(token[0]) > 1):
            terms.append(_term(token[0], opens))
    return tuple(terms)


def keys_of(text: str) -> frozenset[str]:
    return frozenset(term.key for term in terms_of(text))


def _term(token: str, opens: bool) -> Term:
    """A sentence's first word has its capital anyway, so it is not taken for a name."""
    lower = token.casefold()
    if number := _plain_number(token) if token[0].isdigit() else _small_number(lower):
        return Term(number, "number", number, token)
    whole = stem("".join(each for each in unicodedata.normalize("NFKD", lower) if not unicodedata.combining(each)))
    return Term(whole[:_ROOT], "name" if token[0].isupper() and not opens else "word", whole, token)


def _small_number(word: str) -> str | None:
    """Of "two" or "second". A "million" stays a word, as it is only a part of a number."""
    number = number_words("en").get(word, number_words("en", ordinal=True).get(word))
    return None if number is None else str(number)


def _plain_number(written: str) -> str:
    """1,200.50, 1.200,50 and 1200.5 are the same number, and so are 07 and 7."""
    if re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+|\d+,\d{1,2}", written):
        written = written.replace(".", "").replace(",", ".")
    number = re.sub(r",(?=\d{3}(?!\d))", "", written)
    return (number.rstrip("0").rstrip(".") if number.count(".") == 1 else number).lstrip("0") or "0"
