"""Lets the documents' own sentences stand where the model's cannot."""

import re
from collections.abc import Sequence
from textwrap import dedent, indent

from h2o_pipeline.answer.rag.checking import Checked
from h2o_pipeline.answer.rag.citations import Quote, copied_from, quotes_in
from h2o_pipeline.answer.rag.claims import CODE_BLOCK
from h2o_pipeline.answer.types import Sentence
from h2o_pipeline.library import Collection, Passage
from h2o_pipeline.phrases import one_line

_ON_TOPIC = -2.5  # the reranker's log odds
_BEHIND = 4  # log odds that a sentence loses for each point of search score by which its passage trails


def with_their_layout(draft: str, passages: Sequence[Passage]) -> str:
    """Copied code gets the document's indentation back. A model shifts lines, which breaks YAML or Python."""

    def restored(block: re.Match[str]) -> str:
        code, source = block["code"], copied_from(block["code"], passages)
        if not source or "\n" not in source.text or source.text.count("\n") != code.strip().count("\n"):
            return block[0]
        theirs = dedent(_margin(source.passage.text, source.start) + source.text)
        return block[0].replace(code, indent(theirs, _margin(draft, block.start())), 1)

    return CODE_BLOCK.sub(restored, draft)


def _margin(text: str, at: int) -> str:
    """The white space with which the line of this place starts."""
    line = text[:at].rpartition("\n")[2]
    return line.removesuffix(line.lstrip())


def without_contradictions(draft: str, checked: Sequence[Checked]) -> tuple[str, list[Sentence]]:
    """The draft and its claims. One that its quotes contradict has given way to them."""
    text, sentences, end = "", list[Sentence](), 0
    for each in checked:
        text, end = text + draft[end : each.claim.start], each.claim.start + len(each.claim.text)
        if each.verdict == "contradicted":
            sentences += (quotes := as_quotes(each))
            text += " ".join(quote.text for quote in quotes)
        else:
            sentences += [each.sentence] if each.verdict in ("supported", "not_found") else []
            text += each.claim.text
    return text + draft[end:], sentences


def as_quotes(checked: Checked) -> list[Sentence]:
    return [_quoted(quote, "“{}”") for quote in checked.quotes]


def only_quotes(checked: Sequence[Checked]) -> list[Sentence]:
    """Those that contradict the first claim. A later one may have strayed from the question, and its quotes with it."""
    return [_quoted(quote) for each in checked[:1] if each.verdict == "contradicted" for quote in each.quotes]


def best_quote(question: str, passages: Sequence[Passage], collection: Collection) -> Sentence | None:
    """For a language that the model does not write. None unless a passage is on the question's subject."""
    close = [each for each in passages if each.relevance is None or each.relevance > _ON_TOPIC][:2]
    if not (quotes := [each for each in quotes_in(close) if each.text not in each.passage.place.headings]):
        return None
    found = collection.relevance(question, [each.readable for each in quotes]) or [0.0] * len(quotes)
    return _quoted(max(zip(quotes, found, strict=True), key=lambda each: each[1] + _BEHIND * each[0].passage.score)[0])


def _quoted(quote: Quote, form: str = "{}") -> Sentence:
    return Sentence(form.format(one_line(quote.labelled)), True, (quote.citation,))
