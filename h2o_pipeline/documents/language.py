"""Tells the language of a text, as an ISO 639-1 code, and stems its words."""

import re
import threading
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

import Stemmer

CJK = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, for a character class

# Common in English, and not common words of its neighbours, as "in", "a", "was" and "is" are.
_ENGLISH = re.compile(
    r"the|and|what|which|who|whom|whose|when|where|why|how|does|did|with|that|this|from|were|have|you|your|its"
    r"|there|should|would|could|about|they"
)
_WORD = re.compile(r"[^\W\d_]+")
_SAMPLE = 600  # characters
_SURE = 0.4
_CLOSE = 20  # times as likely
_STEMMING = threading.Lock()
_LOADING = threading.Lock()  # or every request that comes meanwhile would load a copy of the model


def language_of(text: str, likely: Collection[str] = ()) -> str | None:
    """None if it cannot be told. A few words are often ambiguous, so a `likely` language wins if it is close."""
    words = _WORD.findall(text[:_SAMPLE])
    sample = " ".join(words)
    if len(sample) < 4:
        return None
    if _is_plainly_english(words):
        return "en"  # without the second that the model takes to load
    with _LOADING:
        identifier = _identifier()
    chances = dict(identifier.rank(text[:_SAMPLE]))
    best = max(chances, key=chances.__getitem__)
    expected = max(likely, key=lambda language: chances.get(language, 0.0), default=None)
    if expected and chances.get(expected, 0.0) >= chances[best] / _CLOSE:
        return expected
    return best if chances[best] >= _SURE and (best == "en" or chances["en"] < chances[best] / _CLOSE) else None


def is_english(*texts: str) -> bool:
    return all(language_of(text, ["en"]) in (None, "en") for text in texts)


@lru_cache(maxsize=50_000)
def stem(word: str, language: str = "en") -> str:
    """The word itself in a language that has no stemmer."""
    with _STEMMING:  # a stemmer keeps state
        stemmer = _stemmer(language)
        return str(stemmer.stemWord(word)) if stemmer else word


def _is_plainly_english(words: list[str]) -> bool:
    # Capitalised ones may belong to a title that is quoted in another language.
    common = sum(bool(_ENGLISH.fullmatch(word)) for word in [words[0].lower(), *words[1:]])
    return common >= len(words) / 10 and all(word.isascii() or word[0].isupper() for word in words)


@cache
def _stemmer(language: str) -> Any:
    try:
        return Stemmer.Stemmer(language)
    except KeyError:
        return None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])  # dialects would split the vote
    return identifier
