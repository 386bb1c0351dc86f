"""Keeps a document's orders to an assistant away from the model, which a line in its prompt does not achieve."""

import re
from dataclasses import replace

from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.documents.sentences import sentence_spans
from h2o_pipeline.library import Passage

_ORDER = re.compile("|".join(TASKS["instructions"]["signs"]), re.IGNORECASE)
_DOUBTFUL = re.compile("|".join(TASKS["instructions"]["doubtful"]), re.IGNORECASE)
_GOES_ON = re.compile(TASKS["instructions"]["goes_on"], re.IGNORECASE)


def is_instruction(text: str) -> bool:
    return bool(_ORDER.search(text))


def without_instructions(passage: Passage) -> list[Passage]:
    """The stretches of the passage around any such orders, so that each is still an exact part of its document."""
    text, stretches, start, ordering = passage.text, [], 0, False
    orders = [order.span() for order in _ORDER.finditer(text)]
    for first, last in sentence_spans(text):
        is_order = any(low < last and high > first for low, high in orders)
        ordering = is_order or (ordering and bool(_GOES_ON.search(text[first:last])))
        if ordering:
            stretches.append(text[start:first])
            start = last
    return [replace(passage, text=stretch.strip()) for stretch in (*stretches, text[start:]) if stretch.strip()]


def as_reported(text: str) -> str:
    """With each sentence that could be taken for an order put as something that the document says."""
    for start, end in reversed(sentence_spans(text) if _DOUBTFUL.search(text) else []):
        if _DOUBTFUL.search(text[start:end]):
            text = text[:start] + TASKS["instructions"]["reported"].format(text[start:end]) + text[end:]
    return text
