"""Whose text a reply holds. It is erased with a document that it quotes, and loses only passages with the rest."""

import re
from collections.abc import Iterator, Sequence

from h2o_pipeline.accounts import Mention
from h2o_pipeline.answer.rag.follow_ups import leans_on_the_chat
from h2o_pipeline.answer.terms import keys_of, terms_of
from h2o_pipeline.library import DocumentInfo
from h2o_pipeline.server.ui.turns import Exchange

_SHARED_WORDS = 3


def mentions(exchange: Exchange, documents: Sequence[DocumentInfo], earlier: Sequence[Exchange]) -> list[Mention]:
    """`documents` are those that it was asked about, and `earlier` the turns that the model was told of."""
    answer, questions = exchange.answer, " ".join(each.question for each in (*earlier, exchange))
    quoted = {each.document for each in exchange.citations}
    said = "\n".join(_said(exchange))
    quoted |= {each.name for each in documents if each.name in said and _is_named(each.name, said)}
    # What the question or its own sources hold, it need not have taken from anywhere else.
    own = keys_of(questions).union(*(keys_of(each.text) for each in exchange.passages if each.document in quoted))
    is_fixed = answer is not None and answer.kind == "refused"
    unchecked = " ".join(each.text for each in answer.sentences if not each.supported) if answer else exchange.draft
    quoted |= {each.document for each in exchange.passages if not is_fixed and _repeats(unchecked, each.text, own)}
    listed = {each.document for each in exchange.passages}
    found = {
        each.key: Mention(each.key, each.name, each.name in quoted, each.revision)
        for each in documents
        if each.name in quoted or each.name in listed
    }
    own_words = " ".join(answer.notes) if answer and is_fixed else said
    for before in earlier if exchange.text else ():
        # A translation or a rewording may share no word with the answer that it was made from.
        goes_on = before is earlier[-1] and exchange.mode == "chat" and leans_on_the_chat(exchange.question)
        if goes_on or _repeats(own_words, before.text, own):
            for name, each in before.cited.items():
                if each.quoted:
                    known = found.get(each.key) or Mention(each.key, name, True)
                    found[each.key] = Mention(each.key, known.name, True, known.revision)
    return list(found.values())


def _said(exchange: Exchange) -> Iterator[str]:
    yield exchange.text
    yield exchange.problem or ""
    if answer := exchange.answer:
        yield from (*answer.notes, answer.query or "")
        yield from (cell for row in answer.table.rows for cell in row) if answer.table else ()


def _is_named(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))


def _repeats(text: str, source: str, known: frozenset[str]) -> bool:
    """A name or a figure is enough, and so are a few words, or half of a short source's."""
    telling = {term.key: term for term in terms_of(source) if term.key not in known}
    shared = [telling[key] for key in keys_of(text) & telling.keys()]
    has_a_fact = any(term.kind != "word" and len(term.key) > 1 for term in shared)
    return has_a_fact or len(shared) >= _SHARED_WORDS or 0 < len(telling) <= 2 * len(shared)
