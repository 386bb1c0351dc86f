"""Gives each sentence of an answer the quote that backs it. Code does this, because small models cite badly."""

import re
from collections.abc import Sequence

from h2o_pipeline.answer.model import Citation, Sentence
from h2o_pipeline.answer.sentences import split_sentences
from h2o_pipeline.library import Passage

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]{3,}")
_LEAST_SHARE = 0.6


def cite(answer: str, passages: Sequence[Passage]) -> tuple[Sentence, ...]:
    return tuple(_cited(sentence, passages) for sentence in split_sentences(answer))


def _cited(sentence: str, passages: Sequence[Passage]) -> Sentence:
    wanted = _words(sentence)
    quotes = [(quote, passage) for passage in passages for quote in split_sentences(passage.text)]
    if not wanted or not quotes:
        return Sentence(sentence, False)
    quote, passage = max(quotes, key=lambda pair: len(wanted & _words(pair[0])))
    missing = wanted - _words(f"{passage.context} {passage.text}")
    if len(missing) > len(wanted) * (1 - _LEAST_SHARE) or any(word[0].isdigit() for word in missing):
        return Sentence(sentence, False)
    return Sentence(sentence, True, (Citation(passage.document, passage.page, quote),))


def _words(text: str) -> set[str]:
    return {word if word[0].isdigit() else word[:6] for word in _WORD.findall(text.casefold())}
