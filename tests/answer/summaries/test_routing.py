import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer import Question
from h2o_pipeline.answer.catalogue import answer_from_catalogue
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.summaries import requests, route

EVERYDAY = Path(__file__).parents[3] / "benchmarks/sets/everyday/questions.jsonl"
ALL = ["kettle guide.pdf", "lease.txt", "minutes.md", "orders.csv"]


@pytest.fixture
def routed(collection, monkeypatch):
    """The job that a text starts, without running it: its kind, its documents, and its topic and length."""
    for job in ("summary", "extraction"):
        monkeypatch.setattr(
            requests, job, lambda _, scope, *rest, job=job: (job, [each.name for each in scope.documents], *rest)
        )
    return lambda text, **question: route(Request(Question(text, **question), collection, None))


@pytest.mark.parametrize(
    ("text", "job"),
    [
        ("tl;dr", ("summary", ["lease.txt"], "", 0)),
        ("Could you summarize the minutes in 3 bullet points, please?", ("summary", ["minutes.md"], "", 3)),
        ("What is this PDF about?", ("summary", ["kettle guide.pdf"], "", 0)),
        ("What are the key points of the lease and the minutes?", ("summary", ["lease.txt", "minutes.md"], "", 0)),
        ("summarise all my documents", ("summary", ALL, "", 0)),
        ("Summarise what the lease says about pets", ("summary", ["lease.txt"], "pets", 0)),
        ("Summarise the rules in force", ("summary", ALL, "the rules in force", 0)),
        ("Fasse das Dokument zusammen", ("summary", ["lease.txt"], "", 0)),
        ("总结一下这个文件", ("summary", ["lease.txt"], "", 0)),
        ("list my deadlines", ("extraction", ALL, "deadlines")),
        ("Are there any deadlines?", ("extraction", ALL, "deadlines")),
        ("What are the dates in the lease?", ("extraction", ["lease.txt"], "dates")),
        ("List all the people mentioned in the minutes", ("extraction", ["minutes.md"], "people")),
        ("Liste alle Fristen auf", ("extraction", ALL, "Fristen")),
        ("What is the fuss about?", None),
        ("What are the key points of Newton's laws?", None),
        ("Who wrote the summary?", None),
        ("What is the deadline in the lease?", None),
        ("What are the prices?", None),
        ("List the symptoms", None),
        ("List all items in orders.csv", None),
        ("list all files", None),
    ],
)
def test_requests_are_told_from_questions(routed, text, job):
    assert routed(text) == job


def test_this_file_is_the_chosen_one_or_the_one_that_the_chat_was_about(routed):
    def chat(asked, answered):
        return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]

    assert routed("Summarise this file", documents=["minutes.md"])[1] == ["minutes.md"]
    assert routed("Summarise it", history=chat("Who chaired, in minutes.md?", "Ida."))[1] == ["minutes.md"]
    assert routed("Summarise this file", history=chat("How?", "Descale it with vinegar."))[1] == ["kettle guide.pdf"]
    assert routed("Summarise his career", history=chat("Who chaired?", "Osric.")) is None


@pytest.mark.parametrize("text", ["Summarise deed.pdf", "List every date in deed.pdf"])
def test_a_file_that_is_not_there_is_said_to_be_missing(routed, text):
    *_, answer = routed(text)
    assert not answer.found and "No document in the collection is called deed.pdf" in answer.answer


def test_no_everyday_question_is_taken_for_a_request(collection):
    for line in EVERYDAY.read_text(encoding="utf-8").splitlines():
        request = Request(Question(json.loads(line)["question"]), collection, None)
        assert (answer_from_catalogue(request), route(request)) == (None, None), line


def test_any_words_are_routed_without_an_error(routed):
    words = [
        "summarise",
        "list",
        "all",
        "the",
        "lease",
        "in",
        "of",
        "pages",
        "2-1",
        "a",
        "sentences",
        "{x}",
        "(",
        "dates",
    ]

    @given(st.lists(st.sampled_from(words), max_size=7).map(" ".join))
    def check(text):
        job = routed(text)
        assert job is None or set(job[1]) <= set(ALL)

    check()
