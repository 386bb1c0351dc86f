"""How strongly a query points to documents by name or title, as "Acme's FY2023 sales" does to ACME_2023_10K.pdf."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from h2o_pipeline.documents.language import STOP_WORDS, stem

_PART = re.compile(r"\d+|[^\W\d_]+")
_MOST_DOCUMENTS = 8  # words that fit more names than this single nothing out
_NEARLY = 0.7

Names = tuple[tuple[str, str], ...]
"""Each document's name and title."""


@dataclass(frozen=True)
class Named:
    strengths: dict[str, float]  # by document, from 0 to 1
    rest: str  # the query without the words of their names, which every passage of theirs would match


def named_in(query: str, documents: Names) -> Named:
    index = _index(documents)
    parts = list(_PART.finditer(query))
    # File names often join what a question keeps apart: "Best Buy" in BESTBUY.pdf.
    spans = [(part.start(), part.end(), _plain(part[0])) for part in parts]
    spans += [(a.start(), b.end(), _plain(a[0] + b[0])) for a, b in pairwise(parts) if (a[0] + b[0]).isalpha()]
    # A name is often cut short, in capitals: "JPM" for JPMORGAN.pdf.
    short = [part for part in parts if part[0].isupper() and len(part[0]) > 2 and _plain(part[0]) not in index]
    spans += [(*part.span(), word) for part in short for word in index if word.startswith(part[0].casefold())]
    matched: dict[str, set[str]] = defaultdict(set)
    for *_, word in spans:
        for document in index.get(word, ()):
            matched[document].add(word)
    evidence = {
        document: sum(math.log(len(documents) / len(index[word])) for word in words)
        for document, words in matched.items()
        if any(word.isalpha() and len(word) > 2 for word in words)
    }
    most = max(evidence.values(), default=0.0)
    best = [document for document, amount in evidence.items() if amount >= _NEARLY * most]
    if most <= 0 or len(best) > _MOST_DOCUMENTS:
        return Named({}, query)
    certainty = min(1.0, most / math.log(len(documents)))
    used = set.intersection(*(matched[document] for document in best))
    rest = list(query)
    for start, end, word in spans:
        if word in used:
            rest[start:end] = " " * (end - start)
    strengths = {document: certainty * (evidence[document] / most) ** 2 for document in best}
    return Named(strengths, " ".join("".join(rest).split()))


@lru_cache(maxsize=8)
def _index(documents: Names) -> dict[str, list[str]]:
    index = defaultdict(list)
    for document, title in documents:
        bare = document.removesuffix(PurePosixPath(document).suffix)
        parts = _PART.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare)) + _PART.findall(title)
        for word in {_plain(part) for part in parts if part.casefold() not in STOP_WORDS}:
            index[word].append(document)
    return dict(index)


def _plain(part: str) -> str:
    return part.lstrip("0") if part.isdigit() else stem(part.casefold())
