"""Recognises a typed request for a summary or an extraction, and works out which documents it means."""

import re
from collections.abc import Generator, Sequence
from dataclasses import replace

from h2o_pipeline.answer.decisions import Intent
from h2o_pipeline.answer.drafting import reworded
from h2o_pipeline.answer.prompts import TASKS, WORDING, bare_request, first_match, is_spreadsheet, pattern
from h2o_pipeline.answer.references import Meant, documents_in_play, documents_meant, documents_named
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.summaries.extraction import extraction, kinds_called
from h2o_pipeline.answer.summaries.sections import Scope
from h2o_pipeline.answer.summaries.summary import summary
from h2o_pipeline.answer.types import Answer, Event, Evidence, Kind
from h2o_pipeline.documents.language import number_words
from h2o_pipeline.library import DocumentInfo
from h2o_pipeline.phrases import one_line

Events = Generator[Event, None, None]

_REQUESTS = WORDING["requests"]
_FILE_NAME = r"[^\s.]+\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|csv|txt|md|html?|rtf|epub|eml|msg|json|xml|zip|png|jpe?g)"
_WORDS_A_SENTENCE, _MOST_SENTENCES = 20, 40


def route(request: Request) -> Events | None:
    """None for an ordinary question. Until the wording has matched, not even the catalogue is read."""
    text = bare_request(request.question.text)
    bare, length = _without_length(text)
    if match := first_match(_REQUESTS["summary"], bare):
        return _summary(request, match.groupdict(""), length)
    if match := first_match(_REQUESTS["extract"], text):
        return _extraction(request, match.groupdict(""))
    return None


def as_intended(request: Request, intent: Intent) -> Events | None:
    """For a request whose kind the model has decided. If its wording is no usual one, the model says what is wanted."""
    if intent not in ("summarise", "extract"):
        return None
    text, documents = bare_request(request.question.text), documents_in_play(request)
    bare, length = _without_length(text)
    if intent == "summarise" and (match := first_match(_REQUESTS["summary"], bare)):
        return _summary(request, match.groupdict(""), length)
    if intent == "extract" and (match := first_match(_REQUESTS["extract"], text)):
        return _extraction(request, match.groupdict("") | {"all": "all", "asking": ""})
    names = documents_named(request.question.text, documents)
    named = Scope.of(Meant(tuple(each for each in documents if each.name in names))) if names else None
    wanted = reworded(TASKS["wanted"], request, request.question.text).strip(" .")
    if intent == "extract":
        scope = named or _unsaid(request, documents)
        is_computed = not kinds_called(wanted) and all(map(is_spreadsheet, scope.documents))
        return extraction(request, scope, wanted) if wanted and not is_computed else None
    if wanted.lower() == TASKS["wanted"]["everything"] or _scope(wanted, request, documents):
        return summary(request, named or _scope(wanted, request, documents) or _this_file(request), "", length)
    return summary(request, named or _unsaid(request, documents), wanted, length)


def _this_file(request: Request) -> Scope:
    return Scope.of(documents_meant("", request, documents_in_play(request)) or Meant(()))


def summary_ordered(request: Request, length: int) -> Events:
    """For when a summary is wanted whatever the text says. It may be a whole request, documents, a topic or nothing."""
    documents = documents_in_play(request)
    text, asked_length = _without_length(bare_request(request.question.text) or one_line(request.question.text))
    if match := first_match(_REQUESTS["summary"], text):
        text = _subject(match.groupdict(""))
    topic, scope = _topic_and_scope(text, request, documents) if text else ("", None)
    if not scope and (missing := _missing(text, request, "summary")):
        return missing
    return summary(request, scope or Scope.of(Meant(tuple(documents))), topic, length or asked_length)


def extraction_ordered(request: Request) -> Events:
    """For when an extraction is wanted: "deadlines" and "list every deadline in the lease" both do."""
    documents, text = documents_in_play(request), bare_request(request.question.text)
    parts = match.groupdict("") if (match := first_match(_REQUESTS["extract"], text)) else {"what": text}
    what, scope = _what_and_scope(parts, request, documents)
    if not scope and (missing := _missing(what.rpartition(" ")[2], request, "extract")):
        return missing
    return extraction(request, scope or Scope.of(Meant(tuple(documents))), what or one_line(request.question.text))


def _summary(request: Request, parts: dict[str, str], length: int) -> Events | None:
    documents, phrase = documents_in_play(request), _subject(parts)
    topic, scope = _topic_and_scope(phrase, request, documents)
    if not scope and (missing := _missing(phrase, request, "summary")):
        return missing
    if (topic and parts.get("documents")) or _leans_on_the_chat(topic, request):
        return None
    return summary(request, scope or _unsaid(request, documents), topic, length)


def _extraction(request: Request, parts: dict[str, str]) -> Events | None:
    documents = documents_in_play(request)
    what, scope = _what_and_scope(parts, request, documents)
    known = bool(kinds_called(what))
    if parts.get("asking") and not (known and (scope or parts.get("any"))):
        return None
    if not scope and (missing := _missing(what.rpartition(" ")[2], request, "extract")):
        return missing
    if not (parts.get("all") or scope or known) or _leans_on_the_chat(what, request):
        return None
    scope = scope or _unsaid(request, documents)
    if pattern(r"(?!{called_so}){sort}\b").match(what) or (not known and all(map(is_spreadsheet, scope.documents))):
        return None  # the catalogue lists files, and a table's rows are computed
    return extraction(request, scope, what)


def _subject(parts: dict[str, str]) -> str:
    return parts.get("documents") or parts.get("subject", "")


def _topic_and_scope(phrase: str, request: Request, documents: Sequence[DocumentInfo]) -> tuple[str, Scope | None]:
    if scope := _scope(phrase, request, documents):
        return "", scope
    if match := first_match(_REQUESTS["topic"], phrase):
        if "documents" not in match.groupdict():
            phrase = match["topic"]
        elif scope := _scope(match["documents"], request, documents):
            return match["topic"], scope
    return _split(phrase, request, documents)


def _what_and_scope(
    parts: dict[str, str], request: Request, documents: Sequence[DocumentInfo]
) -> tuple[str, Scope | None]:
    what, scope = _split(parts["what"], request, documents)
    if not scope and parts.get("documents"):
        scope = _scope(parts["documents"], request, documents)
    return pattern("^{every} |{there}$").sub("", what), scope


def _scope(phrase: str, request: Request, documents: Sequence[DocumentInfo]) -> Scope | None:
    pages = None
    if match := pattern(_REQUESTS["pages"] + "(?:{within}(?P<rest>.+))?").fullmatch(phrase):
        first, last = sorted(map(int, (match["first"], match["last"] or match["first"])))
        phrase, pages = match["rest"] or "", range(first, last + 1)
    meant = documents_meant(phrase, request, documents)
    return Scope.of(meant, pages) if meant else None


def _split(phrase: str, request: Request, documents: Sequence[DocumentInfo]) -> tuple[str, Scope | None]:
    """A topic and its documents: "the rules on pets in the lease" has both, and "the rules in force" is all topic."""
    for joint in pattern("{within}").finditer(phrase):
        if scope := _scope(phrase[joint.end() :], request, documents):
            return phrase[: joint.start()], scope
    return phrase, None


def _unsaid(request: Request, documents: Sequence[DocumentInfo]) -> Scope:
    scope = Scope.of(Meant(tuple(documents)))
    return replace(scope, may_search=request.question.documents is None and len(documents) > 1)


def _leans_on_the_chat(topic: str, request: Request) -> bool:
    return bool(request.question.history and pattern(_REQUESTS["leaning"]).search(topic))


def _without_length(text: str) -> tuple[str, int]:
    """Takes "in three sentences" and the like off the end. The length is in sentences, and 0 if none is given."""
    manner = pattern(_REQUESTS["manner"]).search(text)
    return (text[: manner.start()], _length(manner)) if manner else (text, 0)


def _length(manner: re.Match[str]) -> int:
    count, unit = (manner["count"] or "").lower(), (manner["unit"] or "").lower()
    if not count or unit.startswith("paragraph"):
        return 0
    number = int(count) if count.isdecimal() else number_words("en").get(count, 1)
    return min(max(1, number // _WORDS_A_SENTENCE if unit == "words" else number), _MOST_SENTENCES)


def _missing(phrase: str, request: Request, kind: Kind) -> Events | None:
    """A file that is not there is said to be missing, and not taken for a topic."""

    def say() -> Events:
        among = "in the collection" if request.question.documents is None else "among those chosen"
        text = f"No document {among} is called {phrase}. Ask “list my files” to see their names."
        yield Evidence(())
        yield Answer(request.question.text, text, False, (), (), request.clock.timings(), kind=kind)

    return say() if pattern(_FILE_NAME).fullmatch(phrase) else None
