"""Tells the language of a text, as an ISO 639-1 code, and makes its words comparable."""

import re
import threading
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

import Stemmer
from stopwords import get_stopwords
from unicode_rbnf import FormatPurpose, RbnfEngine

CJK = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, for a character class

FUNCTION_WORDS = frozenset(get_stopwords("en")) - {""}
# Lists of stop words have these too, but "before" or "off" decides what a clause means.
_DECISIVE = """above after against all before below between both down during each few more most off once only other out
over own same under until up"""
_ASKING = "can many much whose"
STOP_WORDS = frozenset(
    {word.rpartition("'")[2] for word in FUNCTION_WORDS}.difference(_DECISIVE.split()).union(_ASKING.split())
)
"""English words that a search or a comparison can do without. Of "it's" and "we'll" it has the ends."""

_ONLY_ENGLISH = FUNCTION_WORDS.difference(*map(get_stopwords, ("da", "de", "es", "fr", "it", "nl", "pl", "pt", "sv")))
_SMALL_AFTER_A_DIGIT = re.compile(r"(?<=\d)(?=[²³¹¼-¾⁰-⁾₀-₎⅐-⅞])|(?<=[²³¹¼-¾⁰-⁹₀-₉⅐-⅞])(?=\d)")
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


def plain_forms(text: str) -> str:
    """Unicode's NFKC, in which m² is m2. But 10⁵ must not become 105, nor 2¼ become 21⁄4."""
    return text if text.isascii() else unicodedata.normalize("NFKC", _SMALL_AFTER_A_DIGIT.sub(" ", text))


@cache
def number_words(language: str, ordinal: bool = False) -> dict[str, int]:
    """Every form of the numbers below a hundred, as the Unicode CLDR spells them."""
    engine, kind = RbnfEngine.for_language(language), FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
    return {word: at for at in range(100) for word in engine.format_number(at, kind).text_by_ruleset.values()}


@lru_cache(maxsize=50_000)
def stem(word: str, language: str = "en") -> str:
    """The word itself in a language that has no stemmer."""
    with _STEMMING:  # a stemmer keeps state
        stemmer = _stemmer(language)
        return str(stemmer.stemWord(word)) if stemmer else word


def _is_plainly_english(words: list[str]) -> bool:
    # Capitalised ones may belong to a title that is quoted in another language.
    common = sum(word in _ONLY_ENGLISH and len(word) > 2 for word in [words[0].lower(), *words[1:]])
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
