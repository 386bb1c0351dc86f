"""Turns a model's streamed text into the answer. However the text is cut into pieces, the answer is the same."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from h2o_pipeline.generation.stops import Stop, StopScanner

_WORD = re.compile(r"[\w@$*]+")
_UNFINISHED_WORD = re.compile(r"[\w@$*]*\Z")


class AnswerCleaner:
    def __init__(self, stops: Sequence[Stop], drop_leading_space: bool = False, sanitize: bool = False) -> None:
        self._scanner = StopScanner(stops)
        self._drop_leading_space, self._sanitize = drop_leading_space, sanitize
        self._word = ""

    @property
    def stopped_by(self) -> str | None:
        return self._scanner.stopped_by

    def feed(self, text: str) -> str:
        return self._clean(self._scanner.feed(text), last=False)

    def finish(self) -> str:
        """What was held back."""
        return self._clean(self._scanner.feed("", last=True), last=True)

    def _clean(self, text: str, last: bool) -> str:
        if text and self._drop_leading_space:
            text, self._drop_leading_space = text.removeprefix(" "), False
        if not self._sanitize:
            return text
        text = self._word + text
        unfinished = _UNFINISHED_WORD.search(text)
        end = unfinished.start() if unfinished and not last else len(text)
        self._word = text[end:]
        return _WORD.sub(lambda word: _censor().censor(word[0]), text[:end])


@cache
def _censor() -> Any:
    from better_profanity import Profanity

    return Profanity()
