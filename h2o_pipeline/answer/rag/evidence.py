"""Chooses what the model reads: search goes wide, the reader picks a few passages, and a list that was cut is joined.

On a CPU, reading is most of an answer's time, and more text confuses a small model, so few passages are chosen.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, zip_longest

from h2o_pipeline.answer.decisions import Intent, Strength, strength_of
from h2o_pipeline.answer.encoders import reader_for
from h2o_pipeline.answer.rag.follow_ups import in_other_words, leans_on_the_chat, sides_of, talked_about
from h2o_pipeline.answer.rag.prompt import identity
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.scoring import count_words
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.answer.types import Sentence
from h2o_pipeline.documents.sentences import sentence_spans
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.phrases import one_line

OFF_TOPIC = -10.0  # the reranker's log odds for a passage on another subject
_HITS = 20
_READ_AGAIN = 8  # hits; beyond these, the reader found nothing more
_READER_WEIGHT = 0.5  # in search score
_WITHIN_REACH = 1.2  # of the best score
_CHARACTERS_A_PASSAGE = 720  # about 150 tokens
_MOST_JOINED = 2  # passages on each side
_ITEM = re.compile(r"\s*(?:[-*•–$]|\(?(?:\d{1,2}|[A-Za-z]|[ivx]+)[.)]|\.\. code-block::)\s")


def search(query: str, request: Request) -> list[Passage]:
    """The chat breaks ties. The model is not needed, so this is at hand within a moment."""
    count = max(_HITS, 4 * request.settings.passages)
    hits = request.collection.search(query, count, request.question.documents, context=talked_about(request.question))
    return list(filterfalse(request.is_data, hits))


def first_look(query: str, hits: Sequence[Passage], intent: Intent, request: Request) -> list[Passage]:
    """`query` is the question respelt and made to stand alone, and `hits` are those for it as it was typed."""
    if request.question.history and keys_of(query) - keys_of(request.question.text):
        hits = search(query, request)
    best = _ranked(query, hits, request)
    if intent == "about":
        openings = (request.collection.opening(name) for name in dict.fromkeys(each.document for each in best[:2]))
        best = _in_turns([replace(each, score=best[0].score) for each in openings if each], best)
    elif intent in ("calculate", "compute"):  # rows of figures have few words, so they rank below the prose about them
        best = _in_turns(best, [each for each in (*best, *hits[:_READ_AGAIN]) if each.place.rows][:1])
    elif intent == "compare":
        best = _in_turns(*(search(side, request)[:1] for side in sides_of(query, request)), best)
    return _fitting(query, best, passages_to_read(request), request, intent == "steps")


def read_before(request: Request) -> list[Passage]:
    """The first look for the question that a follow-up goes back to. The model's cache probably still holds it.

    It is worked out again, so that nobody's questions are kept, and an answer does not depend on what is cached.
    """
    history = request.question.history
    turns = [at for at, message in enumerate(history) if message["role"] == "user"]
    at = next((at for at in reversed(turns) if not leans_on_the_chat(str(history[at]["content"]))), turns[0])
    text = str(history[at]["content"])
    earlier = replace(request, question=replace(request.question, text=text, history=history[:at]))
    return first_look(request.collection.respelt(text), search(text, earlier), "look_up", earlier)


def second_look(query: str, hits: Sequence[Passage], read: Sequence[Passage], request: Request) -> list[Passage]:
    """Passages that were not read: those for the documents' likely words, and those further down."""
    restated = in_other_words(query, request)
    found = _in_turns(search(restated, request) if restated else (), hits)
    unread = [
        each for each in found if not any(one.document == each.document and one.text in each.text for one in read)
    ]
    best = _ranked(f"{query} {restated}".strip(), unread, request, 2 * _READ_AGAIN)
    return _fitting(query, best, max(1, passages_to_read(request) * 3 // 4), request)


def to_show(read: Sequence[Passage], sentences: Sequence[Sentence], request: Request) -> tuple[Passage, ...]:
    """What was read, with the passages that are cited first. Of a refusal, only the nearest few."""
    quotes = [each for sentence in sentences for each in sentence.citations]
    if not quotes:
        return tuple(sorted(read, key=lambda each: -(each.relevance or OFF_TOPIC))[: request.settings.passages])
    return tuple(sorted(read, key=lambda each: not any(quote.quote in each.text for quote in quotes)))


def passages_to_read(request: Request) -> int:
    return request.settings.passages * (2 if strength_of(request.model) is Strength.LARGE else 1)


def _ranked(query: str, hits: Sequence[Passage], request: Request, depth: int = _READ_AGAIN) -> list[Passage]:
    """The best of the hits, in the reader's order, without those that are far behind."""
    head = list(hits[: max(depth, passages_to_read(request))])
    if len(head) > 1 and (reader := reader_for(request.settings, request.collection.encoders, query, head[0])):
        found = reader.relevance(query, [each.searchable_text for each in head])
        head = [
            replace(each, score=round(each.score + _READER_WEIGHT * (relevance - min(found)), 6))
            for each, relevance in zip(head, found, strict=True)
        ]
        head.sort(key=lambda each: -each.score)
    if strength_of(request.model) is Strength.LARGE:
        return head
    return [each for each in head if each.score >= head[0].score - _WITHIN_REACH]


def _in_turns(*rankings: Sequence[Passage]) -> list[Passage]:
    """The first of each, then the second of each, and so on, so that no subject crowds another out."""
    taken: dict[tuple[str, str], Passage] = {}
    for passage in filter(None, chain.from_iterable(zip_longest(*rankings))):
        taken.setdefault(identity(passage), passage)
    return list(taken.values())


def _fitting(
    query: str, passages: Sequence[Passage], count: int, request: Request, wants_all: bool = False
) -> list[Passage]:
    """As many as there is room for, best first, and two in any case. Those two come with the rest of their lists."""
    if words := request.settings.excerpt_words:
        shares = (words // 3 if at else words for at in range(count))
        return [_trimmed(each, query, share, request.collection) for each, share in zip(passages, shares, strict=False)]
    room, chosen = count * _CHARACTERS_A_PASSAGE, dict[tuple[str, str], Passage]()
    for at, passage in enumerate(passages[:count]):
        whole = _whole(passage, request.collection, wants_all) if at < 2 else [passage]
        for option in (whole, [passage]):
            new = {identity(each): each for each in option if identity(each) not in chosen}
            size = sum(len(one_line(each.text)) for each in new.values())
            if size <= room or (at < 2 and len(option) == 1):
                chosen, room = chosen | new, room - size
                break
    return list(chosen.values())


def _whole(passage: Passage, collection: Collection, wants_all: bool) -> list[Passage]:
    def joined(step: int) -> Iterator[Passage]:
        here = passage
        for _ in range(_MOST_JOINED):
            other = collection.neighbour(here, step)
            if not other or not (_runs_on(here, other, wants_all) if step > 0 else _runs_on(other, here, wants_all)):
                return
            yield (here := replace(other, score=passage.score))

    return [*reversed(list(joined(-1))), passage, *joined(1)]


def _runs_on(first: Passage, second: Passage, wants_all: bool) -> bool:
    """Whether a sentence or a list was cut between the two.

    Numbered clauses look like a list too, and their neighbours only distract from a single fact.
    """
    if first.place.headings != second.place.headings or first.place.part != second.place.part:
        return False
    if first.place.rows:  # a table may name its columns, or its parts, some rows above
        return bool(second.place.rows) and first.header == second.header and not first.place.sheet
    is_cut = first.text.rstrip().endswith((":", "：", ";", ",")) or second.text[:1].islower()
    return is_cut or (bool(_ITEM.match(second.text)) and (wants_all or ":\n" in first.text))


def _trimmed(passage: Passage, query: str, words: int, collection: Collection) -> Passage:
    """The sentence that is nearest to the query, and its neighbours up to so many words. A table stays whole."""
    text, spans, embedder = passage.text, sentence_spans(passage.text), collection.embedder
    if count_words(text) <= words or passage.place.rows:
        return passage
    nearness = embedder.passage_vectors([text[start:end] for start, end in spans]) @ embedder.query_vector(query)
    first = last = int(nearness.argmax())
    for step in range(2 * len(spans)):  # what follows a sentence goes on from it, so it is taken first
        wider = (max(0, first - 1), last) if step % 2 else (first, min(len(spans) - 1, last + 1))
        if count_words(text[spans[wider[0]][0] : spans[wider[1]][1]]) <= words:
            first, last = wider
    return replace(passage, text=text[spans[first][0] : spans[last][1]])
