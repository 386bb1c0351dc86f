"""Cuts a text into the sentences, and a sentence into the phrases, that might each name a concept."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from h2o_pipeline.documents.encoding import tidy
from h2o_pipeline.documents.sentences import sentence_spans
from h2o_pipeline.labels.prompts import FRAMING_WORDS
from h2o_pipeline.phrases import one_line

WORD = re.compile(r"(?:(?<![\w.])\.(?=[A-Z]{2}))?\w+(?:[-.'’&]\w+)*[+#]*")  # .NET, Node.js, R&D, C++
_MOST_WORDS = 5
_MOST_TELLING_WORDS = 3
_PIECE = re.compile(r"\S.{0,499}(?<=\S)(?=\s|$)|\S{500}", re.DOTALL)  # the work grows with the square of its length


@dataclass(frozen=True)
class Phrase:
    """Its place is within the sentence."""

    text: str
    start: int
    end: int
    is_one_word: bool


def clean(text: str) -> str:
    """As an embedder gets it."""
    return one_line(tidy(text))


def sentences_of(text: str, by_line: bool = False) -> list[tuple[int, int]]:
    """Their places, without those that have no letters."""
    parts = re.finditer(r"[^\n]+" if by_line else r"(?s).+", text)
    spans = [(part.start() + start, part.start() + end) for part in parts for start, end in sentence_spans(part[0])]
    pieces = (piece for start, end in spans for piece in _PIECE.finditer(text, start, end))
    return [piece.span() for piece in pieces if any(map(str.isalpha, piece[0]))]


def phrases_of(sentence: str, function_words: Collection[str]) -> list[Phrase]:
    """The whole sentence comes first. The others cross no punctuation, and begin and end with a telling word."""
    phrases = [Phrase(sentence, 0, len(sentence), False)]
    for run in _runs(sentence):
        telling = [word for word in run if is_telling(word[0], function_words)]
        for at, first in enumerate(telling):
            for count, last in enumerate(telling[at : at + _MOST_TELLING_WORDS], 1):
                is_short = run.index(last) - run.index(first) < _MOST_WORDS
                if is_short and not all(word[0].lower() in FRAMING_WORDS for word in telling[at : at + count]):
                    phrases.append(Phrase(sentence[first.start() : last.end()], first.start(), last.end(), count == 1))
    return phrases


def is_telling(word: str, function_words: Collection[str]) -> bool:
    is_acronym = len(word) > 1 and word.isupper()  # IT is not it
    return any(map(str.isalpha, word)) and (is_acronym or word.lower().replace("’", "'") not in function_words)


def _runs(sentence: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for word in WORD.finditer(sentence):
        if run and sentence[run[-1].end() : word.start()].strip() not in ("", "&"):
            yield run
            run = []
        run.append(word)
    yield run
