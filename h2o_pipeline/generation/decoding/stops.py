"""Cuts streamed text at the earliest stop, and cleans it. However it is cut into pieces, the answer is the same.

Text that could still become a stop is held back, so the pieces join to what an unstreamed call returns.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

from h2o_pipeline.errors import SettingError

_WORD = re.compile(r"[\w@$*]+")
_UNFINISHED_WORD = re.compile(r"[\w@$*]*\Z")


@dataclass(frozen=True)
class Stop:
    text: str
    encounter: int = 1  # which occurrence ends the answer


def make_stops(texts: str | Iterable[str] | None, encounters: Sequence[int] = ()) -> list[Stop]:
    """`encounters` is cycled over the stops, as in h2oGPT."""
    texts = [texts] if isinstance(texts, str) else list(texts or ())
    if not all(isinstance(text, str) and text for text in texts):
        raise SettingError(f"The stops are {texts!r}. Each must be a text of at least one character.")
    if not all(isinstance(count, int) and count >= 1 for count in encounters):
        raise SettingError(f"The encounters are {encounters!r}. Each must be a whole number from 1 up.")
    return [Stop(text, count) for text, count in zip(texts, cycle(encounters or [1]))]


class StopScanner:
    def __init__(self, stops: Sequence[Stop]) -> None:
        self.stopped_by: str | None = None
        self._stops = sorted(set(stops), key=lambda stop: (len(stop.text), stop.text))
        self._seen = dict.fromkeys(self._stops, 0)
        self._inside_until = dict.fromkeys(self._stops, 0)  # occurrences of one stop do not overlap
        self._held = ""
        self._position = 0  # of the first held character, in the whole text
        self._unsent = ""

    def feed(self, text: str, last: bool = False) -> str:
        """The text that is now known to come before any stop. `last` says that no more will follow."""
        if self.stopped_by is not None:
            return ""
        text, cleared = self._held + text, 0
        while cleared < len(text) and self._clears(text, cleared, last):
            cleared += 1
        self._held, self._position = text[cleared:], self._position + cleared
        self._unsent += text[:cleared]
        # A stop that does not count yet is shown whole, never in halves.
        if self.stopped_by is None and not last and max(self._inside_until.values(), default=0) > self._position:
            return ""
        ready, self._unsent = self._unsent, ""
        return ready

    def _clears(self, text: str, at: int, last: bool) -> bool:
        position = self._position + at
        candidates = [stop for stop in self._stops if position >= self._inside_until[stop]]
        found = [stop for stop in candidates if text.startswith(stop.text, at)]
        for stop in found:
            if self._seen[stop] + 1 == stop.encounter:
                self.stopped_by = stop.text
                return False
        left = len(text) - at
        if not last and any(len(stop.text) > left and stop.text.startswith(text[at:]) for stop in candidates):
            return False
        for stop in found:
            self._seen[stop] += 1
            self._inside_until[stop] = position + len(stop.text)
        return True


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
