"""Whole questions, through `ask`, with the smallest model. Those for the default one are in `test_default_model.py`."""

from datetime import date

import pytest

from h2o_pipeline import ask
from h2o_pipeline.answer.tables.meaning import as_meant
from h2o_pipeline.answer.tables.query import attempts, script_for
from h2o_pipeline.answer.tables.run import run
from tests.answer.tables.conftest import in_play
from tests.answer.tables.test_answering import SALES, STAFF
from tests.generation.scripting import make_pipeline


@pytest.fixture(scope="module")
def collection(library):
    collection = library.create_collection("Simple")
    collection.add_text(SALES, "sales.csv")
    collection.add_text(STAFF, "staff.csv")
    return collection


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the total amount?", "$1,324.30"),
        ("total amount for tea in 2024", "$4"),
        ("How many sales were in the North?", "2"),
        ("How many sales were not in the North?", "2"),
        ("How many sales had an amount of more than 100?", "2"),
        ("How many units of tea?", "7"),
        ("How many different products are there?", "2"),
        ("average salary in Design", "60,000"),
        ("What is Cleo's salary?", "70000 (Cleo)"),
        ("Who has the lowest salary?", "Dev (Salary 1000)"),
        ("Which region has the most sales?", "North (2 rows)"),
        ("How many sales had an amount between 10 and 400?", "2"),
        ("How many sales were before 1 January 2024?", "2"),
        ("How many sales have the units missing?", "1"),
        ("total amount by product", "Tea: $1,004.10; Coffee: $320.20"),
    ],
)
def test_the_smallest_model_gets_simple_sums_counts_and_look_ups(collection, question, expected):
    answer = ask(question, collection, make_pipeline())
    assert (answer.sentences[0].text, answer.kind, answer.notes) == (f"{expected}.", "table", ())


def test_a_word_that_it_cannot_place_is_named(collection):
    assert "Peru" in ask("How many sales were in Peru?", collection, make_pipeline()).notes[0]


def test_whatever_a_model_writes_under_the_grammar_runs(collection):
    scope, model = in_play(collection, "How many sales were in the North?", ["sales.csv"])[0], make_pipeline()
    written = [each.sql for each in attempts(script_for(scope, model, date.today()), scope, model)]
    queries = [each for each in written if each.endswith(";")]
    assert queries and len(set(written)) == len(written) > 1
    assert all(run(as_meant(each, scope, date.today()), scope).outputs for each in queries)
