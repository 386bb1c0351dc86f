"""Answers simple English questions with no language model: a small trained model ranks every query that could be meant.

question -> words -> parts of queries, with their features -> ranking
"""

from h2o_pipeline.answer.tables.ranker.ranking import sketches
from h2o_pipeline.answer.tables.ranker.words import cues_in

__all__ = ["cues_in", "sketches"]
