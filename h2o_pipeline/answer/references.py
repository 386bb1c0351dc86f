"""Works out which documents a question means: by name, or as this file, everything, the lease.

A name counts when it is written out, or when some of its words point at one document alone. In doubt it is not a name:
"the report" names nothing among several reports, and neither does "report" as a verb.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from h2o_pipeline.answer.prompts import WORDING, pattern
from h2o_pipeline.answer.request import Request
from h2o_pipeline.documents.language import CJK
from h2o_pipeline.library import DocumentInfo

Words = tuple[str, ...]
_TOKEN = re.compile(rf"\d+|[{CJK}]|[^\W\d_{CJK}]+")
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}$")
_FILE_NAME, _STEM, _FOLDER, _TITLE, _PART = range(5)  # of two readings of the same words, the earlier wins
_RECENT_MESSAGES = 6


def _word(token: str) -> str:
    """Case, accents, a plural's s and leading zeros do not tell names apart."""
    if not token.isascii():
        token = "".join(each for each in unicodedata.normalize("NFKD", token) if not unicodedata.combining(each))
    token = token.casefold()
    return (token.lstrip("0") or "0") if token.isdigit() else token.removesuffix("s") if len(token) > 3 else token


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", text)))


def _words(text: str) -> Words:
    return tuple(map(_word, _tokens(text)))


_DETERMINERS, _LEADS, _LINKS, _JOINERS, _FOLDERS, _FILES, _KINDS = (
    frozenset(_words(WORDING["names"][key]))
    for key in ("determiners", "leads", "links", "joiners", "folders", "files", "kinds")
)
_SMALL_WORDS = _DETERMINERS | _LINKS | _JOINERS | {"a", "an", "in"}


@dataclass(frozen=True)
class _Name:
    document: str
    folders: tuple[Words, ...]
    stem: Words
    suffix: Words
    title: Words
    words: frozenset[str]


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    rank: int


def documents_named(text: str, documents: Sequence[DocumentInfo]) -> list[str]:
    """In order of mention. A folder stands for the documents in it."""
    tokens = _tokens(text)
    words = tuple(map(_word, tokens))
    telling = set(words) - _SMALL_WORDS
    names = [_name(each.name, each.title) for each in documents]
    readings: dict[_Mention, list[_Name]] = defaultdict(list)
    for name in names:
        if not name.words.isdisjoint(telling) or (name.suffix and name.suffix[0] in telling):
            for mention in set(_mentions(name, words, tokens)):
                readings[mention].append(name)
    taken: set[int] = set()
    found: list[tuple[int, str]] = []
    for mention in sorted(readings, key=lambda each: (each.start - each.end, each.rank, each.start)):
        if taken.isdisjoint(span := range(mention.start, mention.end)):
            taken.update(span)  # even if it is ambiguous, so that no part of it is read as another name
            if mention.rank < _TITLE or len(readings[mention]) == 1:
                found += [(mention.start, name.document) for name in readings[mention]]
                found += _siblings(mention, words, names)
    return list(dict.fromkeys(document for _, document in sorted(found)))


def documents_called(phrase: str, documents: Sequence[DocumentInfo]) -> list[str]:
    """For a phrase that is known to mean documents, such as "the invoices": all whose names have all its words."""
    wanted = set(_words(phrase)) - _SMALL_WORDS
    wanted = (wanted - _FILES - _FOLDERS) or wanted
    names = [_name(each.name, each.title) for each in documents]
    return [name.document for name in names if wanted and wanted <= name.words.union(name.suffix)]


def is_only_names(phrase: str, documents: Sequence[DocumentInfo]) -> bool:
    """Whether the phrase says nothing but what these documents are called."""
    names = [_name(each.name, each.title) for each in documents]
    known = _SMALL_WORDS.union(_FILES, _FOLDERS, _KINDS, *(name.words.union(name.suffix) for name in names))
    return all(word in known or word in "和与及" for word in _words(phrase))


def means_a_kind_of_document(phrase: str) -> bool:
    """As "the contract" does, whatever the file is called."""
    words = [word for word in _words(phrase) if word not in _SMALL_WORDS]
    return bool(words) and words[-1] in _KINDS | _FILES


@lru_cache(maxsize=50_000)
def _name(document: str, title: str) -> _Name:
    *path, file = document.split("/")
    bare = _SUFFIX.sub("", file)
    folders, stem, titled = tuple(map(_words, path)), _words(bare), _words(title)
    return _Name(document, folders, stem, _words(file[len(bare) :]), titled, frozenset(stem).union(titled, *folders))


def _mentions(name: _Name, words: Words, tokens: Sequence[str]) -> Iterator[_Mention]:
    if name.suffix:
        for start, end in _spans(name.stem + name.suffix, words):
            for folder in reversed(name.folders):  # with its folder, it is told from a file of the same name elsewhere
                if words[max(0, start - len(folder)) : start] != folder:
                    break
                start -= len(folder)
            yield _Mention(start, end, _FILE_NAME)
    for rank, phrase in ((_STEM, name.stem), (_TITLE, name.title)):
        for start, end in _spans(phrase, words):
            if _reads_as_a_name(start, end, words, tokens):
                yield _Mention(start, end, rank)
    for folder in name.folders:
        for start, end in _spans(folder, words):
            if _at(words, end) in _FOLDERS:
                yield _Mention(start, end + 1, _FOLDER)
            elif _at(words, start - 1) in _FOLDERS:
                yield _Mention(start - 1, end, _FOLDER)
    for start, end in _runs(name, words):
        if _points_at_a_document(name, start, end, words):
            yield _Mention(start, end, _PART)


def _at(words: Words, index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""


def _spans(phrase: Words, words: Words) -> Iterator[tuple[int, int]]:
    if phrase and phrase[0] in words:
        yield from ((at, at + len(phrase)) for at in range(len(words)) if words[at : at + len(phrase)] == phrase)


def _reads_as_a_name(start: int, end: int, words: Words, tokens: Sequence[str]) -> bool:
    telling = [word for word in words[start:end] if word not in _SMALL_WORDS]
    if len(telling) != 1:
        return bool(telling)
    before = _at(words, start - 1)
    if before in _FILES or _at(words, end) in _FILES:
        return True
    if telling[0].isdigit() or len(telling[0]) < 3:
        return False
    listed = before in _JOINERS and not _LEADS.isdisjoint(words[max(0, start - 5) : start])
    return end - start > 1 or listed or before in _DETERMINERS | _LEADS or (start > 0 and tokens[start][0].isupper())


def _runs(name: _Name, words: Words) -> Iterator[tuple[int, int]]:
    """The longest stretches of the name's words, in any order, and perhaps linked: "report for 2023"."""
    start = end = -1
    for at, word in enumerate((*words, "")):
        if word in name.words and word not in _SMALL_WORDS:
            start, end = at if start < 0 else start, at + 1
        elif start >= 0 and not (word in _LINKS and at == end):
            yield start, end
            start = -1


def _points_at_a_document(name: _Name, start: int, end: int, words: Words) -> bool:
    run, after = set(words[start:end]) - _SMALL_WORDS, _at(words, end)
    numbers = {word for word in run if word.isdigit()}
    beside = (_at(words, start - 1), _at(words, end + 1) if after in _LINKS else after)
    if not numbers and any(map(str.isdigit, beside)) and any(map(str.isdigit, name.stem)):
        return False  # another year's
    if numbers and run - numbers and run <= name.words.difference(name.title).union(name.stem):
        return True
    if all(re.match(f"[{CJK}]", word) for word in run):
        return len(run) >= 4
    is_a_kind = not run.isdisjoint(_KINDS) or after in _FILES or after in _KINDS
    return is_a_kind and not run <= _FILES and (_at(words, start - 1) in _DETERMINERS or len(run) > 1)


def _siblings(mention: _Mention, words: Words, names: Sequence[_Name]) -> Iterator[tuple[int, str]]:
    """The other document of "the 2022 and 2023 reports", or of "invoice 17 and 18"."""
    run = set(words[mention.start : mention.end]) - _SMALL_WORDS
    shared = {word for word in run if not word.isdigit()}
    for joiner, at in ((mention.start - 1, mention.start - 2), (mention.end, mention.end + 1)):
        if shared and shared != run and _at(words, joiner) in _JOINERS and _at(words, at).isdigit():
            others = [name for name in names if shared | {words[at]} <= name.words]
            if len(others) == 1:
                yield at, others[0].document


@dataclass(frozen=True)
class Meant:
    documents: tuple[DocumentInfo, ...]
    notes: tuple[str, ...] = ()  # which was taken, where the phrase left that open


def documents_in_play(request: Request) -> list[DocumentInfo]:
    """Those that the question is limited to, or else all."""
    documents, chosen = request.collection.documents(), request.question.documents
    if chosen is None:
        return documents
    by_name = {each.name: each for each in documents}
    return [by_name.get(name) or request.collection.document(name) for name in dict.fromkeys(chosen)]


def documents_meant(phrase: str, request: Request, documents: Sequence[DocumentInfo]) -> Meant | None:
    """None if the phrase is about something other than `documents`. An empty phrase is "this file"."""
    phrase = phrase.strip(" \"'“”„«»`")
    if pattern("{everything}").fullmatch(phrase):
        return Meant(tuple(documents))
    if pattern("{newest_file}").fullmatch(phrase):
        return _newest(documents)
    if pattern("{pronoun}").fullmatch(phrase) and request.question.history:
        return _named_in_chat(request, documents, messages=2)  # otherwise "it" is what the chat is about
    if not phrase or pattern("{this_file}|{pronoun}").fullmatch(phrase):
        return _this_file(phrase, request, documents)
    for names in (documents_named(phrase, documents), documents_called(phrase, documents)):
        if (named := _with_names(names, documents)) and is_only_names(phrase, named):
            return Meant(named)
    if len(documents) == 1 and len(phrase.split()) == 2 and "." not in phrase and means_a_kind_of_document(phrase):
        return Meant(tuple(documents), (f"This is about {documents[0].name}.",))
    return None


def _this_file(phrase: str, request: Request, documents: Sequence[DocumentInfo]) -> Meant:
    if "pdf" in phrase.lower():
        documents = [each for each in documents if each.format == "pdf"] or documents
    if len(documents) <= 1 or request.question.documents is not None:
        return Meant(tuple(documents))
    talked_about = _named_in_chat(request, documents, _RECENT_MESSAGES) or _found_by_chat(request, documents)
    return talked_about or _newest(documents)


def _named_in_chat(request: Request, documents: Sequence[DocumentInfo], messages: int) -> Meant | None:
    for message in reversed(request.question.history[-messages:]):
        if len(names := documents_named(str(message["content"]), documents)) == 1:
            return _taken(_with_names(names, documents), "which the chat was last about")
    return None


def _found_by_chat(request: Request, documents: Sequence[DocumentInfo]) -> Meant | None:
    """The chat keeps no sources, so the last answer is looked up. It must be in the passage's own words."""
    answers = [str(each["content"]) for each in request.question.history if each["role"] == "assistant"]
    words = set(pattern(r"\w{4,}").findall(answers[-1].casefold())) if answers else set()
    for passage in request.collection.search(answers[-1], 1, keywords_only=True) if len(words) > 1 else ():
        held = sum(word in passage.text.casefold() for word in words)
        if held > len(words) / 2 and (found := _with_names([passage.document], documents)):
            return _taken(found, "which the chat was last about")
    return None


def _newest(documents: Sequence[DocumentInfo]) -> Meant:
    return _taken((max(documents, key=lambda each: each.added),), "which was added last") if documents else Meant(())


def _taken(documents: tuple[DocumentInfo, ...], why: str) -> Meant:
    return Meant(documents, (f"This is about {documents[0].name}, {why}. Name another file if you meant that.",))


def _with_names(names: Sequence[str], documents: Sequence[DocumentInfo]) -> tuple[DocumentInfo, ...]:
    by_name = {each.name: each for each in documents}
    return tuple(by_name[name] for name in names if name in by_name)
