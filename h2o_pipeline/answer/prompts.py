"""The wording of the model's tasks and of people's requests, from `prompts/tasks.toml` and `prompts/requests.toml`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from babel.dates import get_month_names

from h2o_pipeline.documents.language import number_words
from h2o_pipeline.library import DocumentInfo
from h2o_pipeline.phrases import one_line
from h2o_pipeline.resources import read_prompts

TASKS = read_prompts("tasks.toml")
WORDING = read_prompts("requests.toml")
_LANGUAGES = ("en", "de", "es", "fr")  # of the requests
_LONGEST_REQUEST = 300  # characters; more is a question with a story, and slow to match


@cache
def pattern(source: str) -> re.Pattern[str]:
    """`{name}` in the source stands for that entry of `[parts]`. Case is ignored."""
    return re.compile(_expanded(source), re.IGNORECASE)


def first_match(sources: Iterable[str], text: str) -> re.Match[str] | None:
    """Of the patterns, the first that matches all of the text."""
    return next(filter(None, (pattern(source).fullmatch(text) for source in sources)), None)


def bare_request(text: str) -> str:
    """What is asked, on one line, without its courtesies and its closing mark. Empty if it is too long."""
    if len(text := one_line(unicodedata.normalize("NFKC", text).replace("’", "'"))) > _LONGEST_REQUEST:
        return ""
    text = pattern(r"^[¿¡ ]*(?:{opening}[,!¿ ]*)*").sub("", text.rstrip("?!.。 "))
    return pattern(r"(?:[, ]*{closing}[?!.。 ]*){1,3}$").sub("", text)


def is_spreadsheet(document: DocumentInfo) -> bool:
    return document.format in WORDING["formats"]["spreadsheet"]["formats"]


def _expanded(source: str) -> str:
    return re.sub(r"\{([a-z_]+)\}", lambda name: f"(?:{_expanded(_part(name[1]))})", source)


def _part(name: str) -> str:
    if name == "month":
        names = {each for language in _LANGUAGES for each in get_month_names(locale=language).values()}
        names |= set(get_month_names("abbreviated", locale="en").values())
        return "|".join(
            [*sorted(names - {"May"}, key=lambda each: (-len(each), each)), WORDING["parts"]["other_month"]]
        )
    if name == "spelt_number":
        return "|".join(sorted({each for language in _LANGUAGES for each in number_words(language)}, reverse=True))
    part: str | list[str] = WORDING["parts"][name]
    return part if isinstance(part, str) else "|".join(part)
