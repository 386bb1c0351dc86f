from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.summaries.sections import Task, evenly, lines_of, text_of
from h2o_pipeline.documents.types import Place
from h2o_pipeline.library import Passage
from tests.generation.scripting import make_pipeline
from tests.models import REAL_TEXT


def lines_in(text):
    return lines_of([Passage("a.txt", text, 0, Place())])


@given(st.lists(st.tuples(st.integers(1, 200), st.sampled_from(" \n")), max_size=20), st.integers(1, 25))
def test_dealing_lines_into_parts_loses_none_and_keeps_their_order(shapes, count):
    lines = lines_in("".join(f"Line {at} {'x' * size}x.{end}" for at, (size, end) in enumerate(shapes)))
    parts = evenly(lines, count)
    assert [line for part in parts for line in part] == lines
    assert len(parts) == min(count, len(lines))


def test_a_tables_header_is_read_once_and_equal_rows_each_time():
    rows = [Passage("a.csv", "item | price\ntea | 2\ntea | 2", 0, Place(rows=(at, at + 1))) for at in (2, 4)]
    assert [line.text for line in lines_of(rows)] == ["item | price", *["tea | 2"] * 4]


def test_every_part_fits_the_model_even_if_one_sentence_does_not():
    task = Task(make_pipeline(max_input_tokens=150), "Summarise it.", 20)
    lines = lines_in(f"{REAL_TEXT[:3000]}\n{'汉字' * 200}")
    parts = task.parts(lines)
    assert all(task.model.count_tokens(task.messages(text_of(part))) <= 150 for part in parts)
    assert "".join(line.text for part in parts for line in part) == "".join(line.text for line in lines)
