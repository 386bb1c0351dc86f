"""Summarises by map-reduce: the model gives each part in one sentence, and then groups of those, until few are left.

Asked for several sentences, a small model retells the start of a text and runs out. One sentence a part covers the end
as well as the start, and is few tokens to write. Each is checked against the documents' own words at every level, and
one that they do not back gives way to the words of theirs that are closest to it.
"""

import math
import re
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby

from h2o_pipeline.answer.decisions import Strength, strength_of
from h2o_pipeline.answer.drafting import write
from h2o_pipeline.answer.prompts import WORDING, is_spreadsheet, pattern
from h2o_pipeline.answer.rag.checking import check
from h2o_pipeline.answer.rag.citations import Quotes
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.summaries.points import Points
from h2o_pipeline.answer.summaries.sections import Line, Scope, Task, evenly, gather, lines_of, text_of
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.answer.types import Citation, Event, Step
from h2o_pipeline.documents.language import language_of
from h2o_pipeline.documents.sentences import split_sentences
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.phrases import counted, listed, one_line

_CHOOSING = WORDING["choosing"]
_SHORT = 110  # characters; lines are joined up to this
_BATCH = 64  # sentences between two reports of progress
_FEW_WORDS, _FULL_SENTENCE = 4, 8  # telling words
_NEAR, _VERY_NEAR = 0.3, 0.45  # cosines
_UNRELATED = -8.0  # the reranker's log odds; it gives a bare topic far less than a question
_PROMPTS = WORDING["prompts"]
_SENTENCE_TOKENS = 56  # at most; about half that is usual
_MOST_APART = 40  # documents that get points of their own; more are summarised together
_LONGEST_TITLE = 100  # characters
_SHARE_READ, _ALL_READ = 0.4, 1000  # of a part's characters, and how many are read in any case
_GROUP = 6  # sentences that are reduced to one
_LEAST_WORDS = 3  # that tell something; "Here is a summary." has fewer


def key_point(lines: Sequence[Line], gist: str = "") -> Line:
    """The line that says most. Short ones, such as a form's, are joined, and "It ..." brings the line before it."""
    weights = _weights(lines, keys_of(gist))
    best, *others = sorted(range(len(lines)), key=weights.__getitem__, reverse=True)
    leans = _leans(lines, best)
    chosen = [best - 1, best] if leans else [best]
    for index in () if leans else others:
        if sum(len(lines[each].text) for each in (*chosen, index)) > _SHORT or weights[index] < weights[best] / 2:
            break
        chosen.append(index)
    *before, last = picked = [lines[index] for index in sorted(chosen)]
    text = "".join(line.plain + (" " if line.text[-1] in ".!?:;,。！？" else "; ") for line in before) + last.plain
    citations = tuple(dict.fromkeys(each for line in picked for each in line.citations))
    return Line(text, citations, tuple(dict.fromkeys(each for line in picked for each in line.passages)))


def weightiest(lines: Sequence[Line]) -> list[Line]:
    """In their order, with the headings. One sentence can give only a few facts, and reading is most of the time."""
    room = max(_ALL_READ, _SHARE_READ * sum(len(line.text) for line in lines))
    weights, kept = _weights(lines, frozenset()), {at for at, line in enumerate(lines) if line.is_heading}
    for at in sorted(range(len(lines)), key=weights.__getitem__, reverse=True):
        if sum(len(lines[each].text) for each in kept if not lines[each].is_heading) >= room:
            break
        kept |= {at - 1, at} if _leans(lines, at) else {at}
    return [lines[at] if at - 1 in kept else replace(lines[at], opens=True) for at in sorted(kept)]


def _leans(lines: Sequence[Line], at: int) -> bool:
    return at > 0 and not lines[at].opens and bool(pattern(_CHOOSING["leans"]).match(lines[at].text))


def _weights(lines: Sequence[Line], gist: frozenset[str]) -> list[float]:
    """Words count more if they recur or are in the model's gist, and so do figures and words such as "must"."""
    keys = [keys_of(line.text) for line in lines]
    uses, weights = Counter(key for each in keys for key in each), []
    for index, (line, own) in enumerate(zip(lines, keys, strict=True)):
        worth = sum(0.3 + math.log(uses[key]) / 2 + (key in gist) for key in own)
        worth += 1.5 * sum(bool(pattern(sign).search(line.text)) for sign in _CHOOSING["weighty"])
        form = 0.1 if line.is_heading else 1 if _is_sentence(line.text) else 0.6
        early = 1 + 0.3 * (1 - index / len(lines))  # a text tends to say first what it is about
        weights.append(form * early * worth / math.sqrt(max(len(own), _FULL_SENTENCE)))
    return weights


def _is_sentence(text: str) -> bool:
    return text.rstrip("\"'”’)」").endswith(tuple(".!?。！？")) and " | " not in text


def on_topic(lines: Sequence[Line], topic: str, collection: Collection) -> Generator[Step, None, list[Line]]:
    """The lines that have the topic's words, stand under a heading that has them, or mean something near."""
    wanted, query = keys_of(topic), collection.embedder.query_vector(topic)
    lines, chosen = [line for line in lines if not line.is_heading], []
    for start in range(0, len(lines), _BATCH):
        yield Step(f"Looking through {counted(len(lines), 'sentence')}", start, len(lines))
        batch = lines[start : start + _BATCH]
        nearness = collection.embedder.passage_vectors([line.text for line in batch]) @ query
        # A few words are a little near to anything.
        least = (_NEAR if len(keys_of(line.text)) > _FEW_WORDS else _VERY_NEAR for line in batch)
        near = [line.text for line, cosine, bar in zip(batch, nearness, least, strict=True) if cosine >= bar]
        if near and (odds := collection.relevance(topic, near)):
            near = [text for text, each in zip(near, odds, strict=True) if each > _UNRELATED]
        chosen += [line for line in batch if line.text in near or _has_the_words(line, wanted)]
    return chosen


def _has_the_words(line: Line, wanted: frozenset[str]) -> bool:
    return bool(wanted) and wanted <= keys_of(line.text) | keys_of(" ".join(line.passages[0].place.headings))


@dataclass
class _Job:
    request: Request
    task: Task
    points: Points
    doing: str
    done: int = 0
    total: int = 0
    notes: list[str] = field(default_factory=list)


def summary(request: Request, scope: Scope, focus: str = "", length: int = 0) -> Generator[Event, None, None]:
    """`length` is the number of points; 0 suits it to the text."""
    material = gather(request, scope, focus)
    doing = f"Reading {counted(len(material.passages), 'passage')} of {scope.label}"
    job = _Job(request, _task(request, focus), Points(request, "summary"), doing)
    lines = lines_of(material.passages)
    if focus and lines:
        lines = yield from on_topic(lines, focus, request.collection)
        job.notes.append(f"It rests on {counted(len(lines), 'sentence')} about “{focus}”.")

    plans = []
    for name, own, count in _sections(lines, length, request):
        described = [] if focus or scope.pages else _tables(own, request)
        plans.append((name, described, [] if described else _plan(job, own, count), count))
    job.total = sum(_calls(len(parts), count) for _, _, parts, count in plans)
    for name, described, parts, count in plans:
        heading = _heading(name, scope)
        yield from _summarise(job, parts, count, heading)
        for line in described:
            job.notes.append("A table is described, not retold. Ask for its totals, averages or extremes.")
            yield from job.points.say(line, heading)
    yield Step(doing, job.total, job.total)

    nothing = f"Nothing about “{focus}” was found in {scope.label}." if focus else _no_text(scope)
    notes = dict.fromkeys((*scope.notes, *material.notes, *(job.notes if lines else ())))
    yield from job.points.end(nothing, material.coverage, tuple(notes))


def _task(request: Request, focus: str) -> Task:
    instruction = _PROMPTS["focus"].format(focus=focus) if focus else _PROMPTS["summary"]
    examples = tuple((each["text"], _PROMPTS["summary"], each["summary"]) for each in _PROMPTS["summary_examples"])
    return Task(
        request.model, f"{instruction} {request.settings.system_prompt}".strip(), _SENTENCE_TOKENS, None, examples
    )


def _heading(name: str, scope: Scope) -> str:
    """Among several documents, a title often says more than the one sentence that each gets."""
    if len(scope.documents) == 1:
        return ""
    title = next((one_line(each.title) for each in scope.documents if each.name == name), "")
    return f"{name} ({title[:_LONGEST_TITLE]})" if title.casefold() not in name.casefold() else name


def _no_text(scope: Scope) -> str:
    if not scope.documents:
        return "There is nothing to summarise. Add a document."
    return f"There is no text {'on those pages of' if scope.pages else 'in'} {scope.label}."


def _sections(lines: Sequence[Line], length: int, request: Request) -> list[tuple[str, list[Line], int]]:
    """Each document's name and lines, and the sentences that it gets. Many documents are one section."""
    documents = [(name, list(own)) for name, own in groupby(lines, lambda line: line.document)]
    longest = max(1, request.settings.max_new_tokens // (_SENTENCE_TOKENS // 2))
    if len(documents) > (length or _MOST_APART):
        documents = [("", list(lines))]
    most = max(1, (length or longest) // max(1, len(documents)))
    return [(name, own, most if length else min(most, round(math.sqrt(len(own))))) for name, own in documents]


def _plan(job: _Job, lines: Sequence[Line], count: int) -> list[list[Line]]:
    return job.task.parts(lines, count) if _can_write(job, lines) else evenly(lines, count)


def _calls(parts: int, count: int) -> int:
    return parts + (_calls(_fewer(parts, count), count) if parts > count else 0)


def _fewer(parts: int, count: int) -> int:
    return max(count, math.ceil(parts / _GROUP))


def _summarise(job: _Job, parts: Sequence[Sequence[Line]], count: int, heading: str) -> Generator[Event, None, None]:
    points = []
    for part in parts:
        yield Step(job.doing, job.done, job.total)
        points.append(_condense(job, part))
        job.done += 1
        if len(parts) <= count:
            yield from job.points.say(points[-1], heading)
    if len(parts) > count:
        groups = evenly([replace(point, opens=True) for point in points], _fewer(len(points), count))
        yield from _summarise(job, groups, count, heading)


def _condense(job: _Job, part: Sequence[Line]) -> Line:
    # Only a group of long sentences in a short context does not fit.
    if len(part) == 1 or not _can_write(job, part) or not job.task.fits(part):
        return key_point(part)
    reads_all = strength_of(job.request.model) is Strength.LARGE or any(line.passages[0].place.rows for line in part)
    gist = _first_sentence(job, text_of(part if reads_all else weightiest(part)))
    sources = {replace(passage, text=_stretch(passage, part)): passage for line in part for passage in line.passages}
    citations = _backing(gist, list(sources), job.request) if _is_whole(gist) else ()
    if not citations or any(_names_a_doer(gist, each.quote) for each in citations):
        return key_point(part, gist)
    held = (whole for stretch, whole in sources.items() if any(_holds(stretch, each) for each in citations))
    return Line(gist, citations, tuple(held))


def _backing(gist: str, passages: Sequence[Passage], request: Request) -> tuple[Citation, ...]:
    """It is checked against its own quotes. The whole part would have to be read a second time."""
    quotes = Quotes(passages, request.collection).behind(gist)
    shown = tuple(each.passage if each.passage.place.rows else replace(each.passage, text=each.text) for each in quotes)
    checked = check(gist, Brief("", tuple(dict.fromkeys(shown))), request)
    return checked[0].sentence.citations if len(checked) == 1 else ()


def _first_sentence(job: _Job, text: str) -> str:
    """The model is stopped as soon as it starts a second."""
    request, written = job.request, ""
    messages, options = job.task.messages(text), {"max_new_tokens": _SENTENCE_TOKENS}
    with closing(write(messages, request.model, request.settings, request.clock, **options)) as drafts:
        for draft in drafts:
            written = pattern(_PROMPTS["lead_in"]).sub("", (written + draft.text).lstrip())
            if len(split_sentences(written)) > 1:
                break
    sentence = next(iter(split_sentences(written)), "")
    return sentence[:1].upper() + sentence[1:]


def _is_whole(sentence: str) -> bool:
    return bool(re.search(r"[.!。！][\"'”’)]?$", sentence)) and len(keys_of(sentence)) >= _LEAST_WORDS


def _names_a_doer(sentence: str, quote: str) -> bool:
    """Whether "it is repaired" has become "the buyer repairs it": the words agree, but the doer is a guess."""
    passive = pattern(WORDING["choosing"]["passive"])
    return not keys_of(" ".join(passive.findall(quote))).isdisjoint(
        keys_of(passive.sub("", sentence)) - keys_of(passive.sub("", quote))
    )


def _stretch(passage: Passage, part: Sequence[Line]) -> str:
    """As much of the passage as the part rests on, so that text from other parts backs nothing."""
    quotes = [each.quote for line in part if passage in line.passages for each in line.citations]
    spans = [(at, at + len(quote)) for quote in quotes if (at := passage.text.find(quote)) >= 0]
    return passage.text[0 if passage.place.rows else min(spans)[0] : max(end for _, end in spans)]


def _holds(passage: Passage, citation: Citation) -> bool:
    return (passage.document, passage.page) == (citation.document, citation.page) and citation.quote in passage.text


def _can_write(job: _Job, lines: Sequence[Line]) -> bool:
    written = job.request.model.languages
    sample = text_of([*lines[len(lines) // 2 :][:8], *lines[:8]])
    if not written or language_of(sample, written) in (None, *written):
        return True
    job.notes.append("The model does not write the language of this text, so its key sentences are quoted.")
    return False


def _tables(lines: Sequence[Line], request: Request) -> list[Line]:
    """For a spreadsheet, what its tables are. One of its rows would say nothing of the rest."""
    name = lines[0].document
    if any(line.document != name for line in lines):
        return []
    if not is_spreadsheet(request.collection.document(name)):
        return []
    described = []
    tables = (
        (each.place.sheet, each.text.partition("\n")[0], each.table) for each in request.collection.stream_blocks(name)
    )
    for (sheet, top), blocks in groupby(tables, lambda each: each[:2]):  # a long table is several blocks
        sizes = [(table.header, len(table.rows)) for *_, table in blocks if table]
        if sizes and (first := next((line for line in lines if line.text == top), None)):
            subject, columns = f"The sheet {sheet}" if sheet else "The table", [each for each in sizes[0][0] if each]
            ending = f", with the columns {listed(columns, 20)}." if columns else "."
            described.append(replace(first, text=f"{subject} has {counted(sum(n for _, n in sizes), 'row')}{ending}"))
    return described[:_MOST_APART]
