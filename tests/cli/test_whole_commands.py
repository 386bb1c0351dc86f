import csv
import io
import json

import pytest

from h2o_pipeline.cli import main, questions
from h2o_pipeline.progress import log
from tests.generation.scripting import make_pipeline
from tests.library.helpers import open_library

NOTE = "=The rent of $900 is due on 3 May. The flat has two rooms."


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with open_library(home := tmp_path_factory.mktemp("home")) as library:
        library.collection().add_text(NOTE, "flat.txt")
        library.collection().add_text("A bus ticket costs $3.", "bus.txt")
    return home


@pytest.fixture
def run(home, capsys, monkeypatch):
    for name in ("handlers", "propagate", "level"):  # main() sets up logging for good
        monkeypatch.setattr(log, name, getattr(log, name))
    return lambda *words: (main([*words, "--home", str(home)]), *capsys.readouterr())


def test_extract_prints_each_format_and_loads_no_model_for_amounts(run):
    amounts = ("extract", "amounts", "--model", "/no/such/model")
    status, out, _ = run(*amounts, "--json")
    assert (status, json.loads(out)["coverage"]) == (0, {"read": 2, "total": 2})
    assert list(csv.reader(io.StringIO(run(*amounts, "--format", "csv")[1]))) == [
        ["item", "document", "page", "quote"],
        ["$3", "bus.txt", "", "A bus ticket costs $3."],
        ["$900", "flat.txt", "", "'=The rent of $900 is due on 3 May."],
    ]
    assert "| \\$3 | bus.txt |" in run(*amounts, "--format", "markdown")[1]
    assert run(*amounts, "--document", "bus.txt")[1].startswith(
        "- A bus ticket costs $3. [1]\n\n[1] bus.txt\n\nRead 1 of 1"
    )


def test_an_empty_table_prints_no_csv(run):
    status, out, err = run("extract", "links", "--format", "csv")
    assert (status, out) == (0, "") and "Nothing was found" in err


def test_summarize_prints_a_cited_summary_of_the_named_document(run, monkeypatch):
    monkeypatch.setattr(questions, "load_pipeline", lambda settings: make_pipeline())
    status, out, _ = run("summarize", "flat.txt", "--sentences", "1", "--json")
    (sentence,) = json.loads(out)["sentences"]
    assert status == 0 and sentence["citations"][0]["quote"] in NOTE


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("summarize", "flot.txt"), "flot.txt"),
        (("summarize", "--sentences", "-2"), "1 or more"),
        (("extract", " "), "Say what to look for"),
        (("extract", "dates", "--json", "--format", "csv"), "Give one of them"),
    ],
)
def test_bad_input_is_an_error_that_names_its_cause(run, words, cause):
    status, out, err = run(*words)
    assert (status, out) == (1, "") and cause in err
