"""Whole questions, through `ask`, with the smallest model. Those for the default one are in `test_default_model.py`."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline import Library, ask
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables import answer_from_tables
from h2o_pipeline.answer.tables.query import attempts, script_for
from h2o_pipeline.answer.tables.ranker import sketches
from h2o_pipeline.answer.tables.rewriting import as_meant
from h2o_pipeline.answer.tables.run import run
from h2o_pipeline.settings import LibrarySettings
from tests.answer.tables.conftest import Engine, in_play
from tests.answer.tables.test_answering import SALES, STAFF
from tests.generation.scripting import make_pipeline

ODD_WORDS = "how many top 3 0 Q1 may 2024 31 Feb 1e999 ² ٣ not Tea < 's last 9 days between ? 名"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """With the default embedder, which matches words to columns."""
    with Library(LibrarySettings(home=tmp_path_factory.mktemp("home"), reranker="none")) as library:
        collection = library.collection()
        collection.add_text(SALES, "sales.csv")
        collection.add_text(STAFF, "staff.csv")
        yield collection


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
        ("how much did we make from coffee", "$320.20"),
        ("which team is Bo in", "Design"),
        ("total amount by product", "Tea: $1,004.10; Coffee: $320.20"),
    ],
)
def test_the_smallest_model_gets_simple_sums_counts_and_look_ups(collection, question, expected):
    answer = ask(question, collection, make_pipeline())
    assert (answer.sentences[0].text, answer.kind, answer.notes) == (f"{expected}.", "table", ())


def test_it_counts_empty_cells(collection):
    answer = ask("How many sales have the units missing?", collection, make_pipeline())
    assert (answer.sentences[0].text, answer.query) == ("1.", "SELECT COUNT(*) FROM sales WHERE units IS NULL")


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("How many sales were in Peru?", "Peru"),
        ("total salary of the Marketing team", "Marketing"),
        ("average commission", "commission"),
        ("What is Cleo's shoe size?", "shoe"),
    ],
)
def test_what_the_table_lacks_is_declined_or_named(collection, question, word):
    answer = ask(question, collection, make_pipeline())
    assert not answer.found or word in " ".join(answer.notes)


@settings(max_examples=settings().max_examples // 3)  # each embeds its words
@given(st.lists(st.sampled_from(ODD_WORDS.split()), max_size=9))
def test_any_words_give_queries_that_run(collection, words):
    scope = in_play(collection, " ".join(["sales", *words]), ["sales.csv"])[0]
    found = sketches(scope, collection.embedder, date.today())
    assert 0 < sum(each.chance for each in found) + found[0].refusal < 1.001
    assert all(run(as_meant(each.sql, scope, date.today()), scope).outputs for each in found)


def test_whatever_a_model_writes_under_the_grammar_runs(collection):
    scope, model = in_play(collection, "How many sales were in the North?", ["sales.csv"])[0], make_pipeline()
    written = [each.sql for each in attempts(script_for(scope, model, date.today()), scope, model)]
    queries = [each for each in written if each.endswith(";")]
    assert queries and len(set(written)) == len(written) > 1
    assert all(run(as_meant(each, scope, date.today()), scope).outputs for each in queries)


def test_one_call_searches_and_computes(collection):
    def answer(question, query):
        return answer_from_tables(Request(Question(question), collection, Engine(query)))

    assert answer("How many sales are there?", "SELECT COUNT(*) FROM sales;").found
    assert answer("Who wrote Hamlet?", "-- No") is None
