"""Names of collections and documents: one line of text that SQLite and a terminal can hold."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import PurePosixPath

from h2o_pipeline.errors import LibraryError

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_DOT_SEGMENT = re.compile(r"(?<![^/\\])(?:\.|%2e){1,2}(?![^/\\])", re.IGNORECASE)
_LONGEST_COLLECTION = 100


def printable(text: str) -> str:
    """File names may hold line ends, terminal escapes, and bytes that are not UTF-8."""
    return _UNPRINTABLE.sub("\ufffd", text)


def document_name(name: str) -> str:
    """It may have folders, but no segment that a client would take out of an address."""
    return without_dot_segments("/".join(filter(None, printable(name).split("/"))) or "Unnamed")


def without_dot_segments(name: str) -> str:
    return _DOT_SEGMENT.sub(lambda dots: "_" * len(dots[0].lower().replace("%2e", ".")), name)


def checked_collection_name(name: str) -> str:
    if name != without_dot_segments(printable(name)).strip() or not 0 < len(name) <= _LONGEST_COLLECTION or "/" in name:
        raise LibraryError(
            f"{name!r} cannot name a collection. Use 1 to {_LONGEST_COLLECTION} characters on one line, "
            "not only dots, with no slash and no space at either end."
        )
    return name


def distinct(name: str, taken: Callable[[str], bool]) -> str:
    """`report.pdf`, or if that is taken `report (2).pdf`, and so on."""
    if not taken(name):
        return name
    suffix = PurePosixPath(name).suffix
    candidates = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(candidate for candidate in candidates if not taken(candidate))
