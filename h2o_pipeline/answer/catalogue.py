"""Answers questions about the collection itself from its catalogue and its keyword index. No model is asked."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from h2o_pipeline.answer.prompts import WORDING, bare_request, is_spreadsheet, pattern
from h2o_pipeline.answer.references import documents_called, documents_in_play, documents_meant
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.types import Answer, Citation, Grid, Sentence
from h2o_pipeline.documents.sentences import split_sentences
from h2o_pipeline.library import DocumentInfo
from h2o_pipeline.library.storage.keywords import Mention
from h2o_pipeline.phrases import counted, listed

_PATTERNS = WORDING["catalogue"]
_MOST_NAMED = 20  # in the answer's text; its table has all
_QUOTES = " \"'“”„«»`‘"
# Each order's measure, and whether the most or the least is wanted. Not every format has pages.
_ORDERS: dict[str, tuple[Callable[[DocumentInfo], Any], bool]] = {
    "newest": (lambda each: each.added, True),
    "oldest": (lambda each: each.added, False),
    "largest": (lambda each: each.size, True),
    "smallest": (lambda each: each.size, False),
    "longest": (lambda each: each.passages, True),
    "shortest": (lambda each: each.passages, False),
}


@dataclass(frozen=True)
class _Asked:
    request: Request
    parts: Mapping[str, str]  # the pattern's groups
    documents: Sequence[DocumentInfo]  # of the sort that was asked about
    noun: str  # for one of that sort
    notes: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return "The collection" if self.request.question.documents is None else "Your selection"

    def answer(self, text: str, table: Grid | None = None, found: bool = True, notes: tuple[str, ...] = ()) -> Answer:
        question, timings = self.request.question.text, self.request.clock.timings()
        table = table if table and table.rows else None
        return Answer(question, text, found, (), (), timings, notes=self.notes + notes, kind="catalogue", table=table)


def answer_from_catalogue(request: Request) -> Answer | None:
    """None for a question about what the documents say."""
    text = bare_request(request.question.text)
    for kind, answer_to in _KINDS.items():
        for match in filter(None, (pattern(source).fullmatch(text) for source in _PATTERNS[kind])):
            parts = match.groupdict("")
            if "order" in parts and not _order(parts["order"]):
                continue
            if (asked := _of_sort(request, parts)) and (answer := answer_to(asked)):
                return answer
    return None


def _of_sort(request: Request, parts: Mapping[str, str]) -> _Asked | None:
    """None for "invoices" that are not files but, perhaps, the rows or pages of one."""
    documents, sort = documents_in_play(request), parts.get("sort", "").lower()
    if pattern("{called_so}").fullmatch(sort):
        names = set(documents_called(sort, documents))
        called = [each for each in documents if each.name in names]
        note = f"Taken as {sort}: the documents with that word in their name, folder or title."
        are_files = len(called) > 1 and not any(map(is_spreadsheet, called))
        return _Asked(request, parts, called, sort.removesuffix("s"), (note,)) if are_files else None
    for noun, entry in WORDING["formats"].items():
        if pattern(entry["called"]).match(sort):
            return _Asked(request, parts, [each for each in documents if each.format in entry["formats"]], noun)
    return _Asked(request, parts, documents, "document")


def _list(asked: _Asked) -> Answer:
    names = f": {_names(asked.documents)}" if asked.documents else ""
    return asked.answer(
        f"{asked.place} has {counted(len(asked.documents), asked.noun)}{names}.", _grid(asked.documents)
    )


def _pages(asked: _Asked) -> Answer | None:
    meant = documents_meant(asked.parts.get("documents", "everything"), asked.request, asked.documents)
    if meant is None:
        return None
    paged, unpaged = ([each for each in meant.documents if bool(each.pages) is has] for has in (True, False))
    pages = counted(sum(each.pages or 0 for each in paged), "page")
    if len(meant.documents) == 1:
        (only,) = meant.documents
        text = f"{only.name} has {pages}." if paged else f"{only.name} has no pages. Its size is {_size(only)}."
    else:
        text = f"That is {pages} in {counted(len(paged), 'document')}."
        text += f" Not counted, for having no pages: {_names(unpaged)}." if unpaged else ""
    return asked.answer(text, _grid(meant.documents), notes=meant.notes)


def _order(words: str) -> str | None:
    return next((order for order, source in WORDING["orders"].items() if pattern(source).fullmatch(words)), None)


def _extreme(asked: _Asked) -> Answer:
    if not asked.documents:
        return _list(asked)
    order = _order(asked.parts["order"]) or ""
    (measure, most), documents = _ORDERS[order], asked.documents
    paged = [each for each in documents if each.pages]
    by_pages = bool(paged) and (len(paged) == len(documents) or "pages" in asked.parts["order"].lower())
    if order in ("longest", "shortest") and by_pages:
        measure, documents = lambda each: each.pages, paged
    ranked = sorted(documents, key=measure, reverse=most)
    first, *equals = (each for each in ranked if measure(each) == measure(ranked[0]))
    if order in ("newest", "oldest"):
        detail = f"added on {_added(first)}"
    elif order in ("largest", "smallest"):
        detail = f"at {_size(first)}"
    else:
        detail = f"with {counted(measure(first), 'page' if by_pages else 'passage')}"
    tie = f" It ties with {_names(equals)}." if equals else ""
    return asked.answer(f"The {order} {asked.noun} is {first.name}, {detail}.{tie}", _grid(ranked[:_MOST_NAMED]))


def _called(asked: _Asked) -> Answer:
    name = asked.parts["name"].strip(_QUOTES)
    whole_name = re.compile(rf"(.*/)?{re.escape(name)}(\.\w+)?", re.IGNORECASE)
    if same := [each for each in asked.documents if whole_name.fullmatch(each.name)]:
        return asked.answer(f"Yes: {_names(same)}.", _grid(same))
    near = set(documents_called(name, asked.documents) or get_close_matches(name, [e.name for e in asked.documents]))
    similar = [each for each in asked.documents if each.name in near]
    text = f"No {asked.noun} is called exactly “{name}”. Similar: {_names(similar)}."
    return asked.answer(text if similar else f"No {asked.noun} is called “{name}”.", _grid(similar))


def _mentions(asked: _Asked) -> Answer | None:
    words = pattern(_PATTERNS["before_words"]).sub("", asked.parts["words"])
    if asked.request.question.history and pattern("{pronoun}|them|him|her").fullmatch(words):
        return None
    found, notes = _find(words, asked)
    if not found and asked.parts.get("loosely"):
        return None
    asked.request.clock.searched()
    if unfinished := [each for each in asked.documents if not each.complete]:
        notes += (f"Still being added, so perhaps not all searched: {_names(unfinished)}.",)
    words, among = words.strip(_QUOTES), counted(len(asked.documents), asked.noun)
    only_named = set(documents_called(words, asked.documents)) - {each.passage.document for each in found}
    if only_named:
        notes += (f"It is in the name or title of {listed(sorted(only_named), _MOST_NAMED)}, and not in the text.",)
    if not found:
        notes += ("This looks for the words themselves. Ask a question to search by meaning.",)
        return asked.answer(f"“{words}” is in none of {among}.", found=False, notes=notes)
    citations = [_citation(each) for each in found]
    rows = tuple(
        (each.document, str(each.page or ""), str(mention.passages), each.quote)
        for each, mention in zip(citations, found, strict=True)
    )
    text = f"“{words}” is in {len(found):,} of {among}: {listed([each.document for each in citations], _MOST_NAMED)}."
    return replace(
        asked.answer(text, Grid(("document", "page", "passages", "quote"), rows), notes=notes),
        passages=tuple(each.passage for each in found[:_MOST_NAMED]),
        sentences=(Sentence(text, True, tuple(citations[:_MOST_NAMED])),),
    )


def _find(words: str, asked: _Asked) -> tuple[list[Mention], tuple[str, ...]]:
    """The phrase as it stands; failing that, the terms that it joins, or its words in any order."""
    names = {each.name for each in asked.documents}

    def holding(*phrases: str) -> dict[str, Mention]:
        found = asked.request.collection.mentions(*phrases)
        return {each.passage.document: each for each in found if each.passage.document in names}

    if (found := holding(words)) or re.fullmatch(r"[\"“„«][^\"“”]*[\"”“»]", words):
        return list(found.values()), ()
    if len(terms := re.split(",? or |, (?=.* or )", words)) > 1:
        found = {name: each for term in reversed(terms) for name, each in holding(term).items()}
        return [found[name] for name in sorted(found)], ()
    if len(terms := re.split(",? and |, ", words.removeprefix("both "))) > 1:
        first, *others = map(holding, terms)
        return [each for name, each in first.items() if all(name in other for other in others)], ()
    found = holding(*words.split())
    return list(found.values()), ("None has that exact phrase. These have all its words in one passage.",) * bool(found)


def _citation(mention: Mention) -> Citation:
    passage = mention.passage
    quote = max(split_sentences(passage.text), key=mention.found_in)
    return Citation(passage.document, passage.page, quote if mention.found_in(quote) else passage.text, passage.place)


def _names(documents: Sequence[DocumentInfo]) -> str:
    return listed([each.name for each in documents], _MOST_NAMED)


def _grid(documents: Sequence[DocumentInfo]) -> Grid:
    rows = ((each.name, each.format, str(each.pages or ""), _size(each), _added(each)) for each in documents)
    return Grid(("document", "format", "pages", "size", "added"), tuple(rows))


def _size(document: DocumentInfo) -> str:
    if document.size < 1000:
        return counted(document.size, "byte")
    return f"{document.size / 1e3:.1f} kB" if document.size < 1e6 else f"{document.size / 1e6:.1f} MB"


def _added(document: DocumentInfo) -> str:
    return f"{document.added.astimezone():%Y-%m-%d %H:%M}"


_KINDS: dict[str, Callable[[_Asked], Answer | None]] = {
    "count": _list,
    "list": _list,
    "pages": _pages,
    "extreme": _extreme,
    "called": _called,
    "mentions": _mentions,
}
