"""Answers a question from a collection, with a quote for each sentence. It sees a model only through the text seam."""

from h2o_pipeline.answer.router import ask, stream_answer, stream_chat, warm_up
from h2o_pipeline.answer.summaries import extract, stream_extract, stream_summary, summarize
from h2o_pipeline.answer.types import Answer, Citation, Coverage, Draft, Event, Evidence, Grid, Question, Sentence, Step

__all__ = [
    "Answer",
    "Citation",
    "Coverage",
    "Draft",
    "Event",
    "Evidence",
    "Grid",
    "Question",
    "Sentence",
    "Step",
    "ask",
    "extract",
    "stream_answer",
    "stream_chat",
    "stream_extract",
    "stream_summary",
    "summarize",
    "warm_up",
]
