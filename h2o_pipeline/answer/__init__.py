"""Answers a question from a collection, with a quote for each sentence. It sees a model only through the text seam."""

from h2o_pipeline.answer.answering import ask, stream_answer, stream_chat
from h2o_pipeline.answer.model import Answer, Citation, Draft, Event, Evidence, Question, Sentence

__all__ = [
    "Answer",
    "Citation",
    "Draft",
    "Event",
    "Evidence",
    "Question",
    "Sentence",
    "ask",
    "stream_answer",
    "stream_chat",
]
