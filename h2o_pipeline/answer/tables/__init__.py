"""Computes answers over all the rows of a table. The model writes one SELECT, and SQLite runs it.

blocks -> frames -> database -> the tables in play -> query -> result -> answer
"""

from h2o_pipeline.answer.tables.answering import answer_from_tables, compute
from h2o_pipeline.answer.tables.choosing import tables_in_play

__all__ = ["answer_from_tables", "compute", "tables_in_play"]
