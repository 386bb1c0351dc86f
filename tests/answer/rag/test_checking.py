"""The real judge, with the real small model, which is too small to be asked. `test_default_model.py` has the rest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline import Library
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.rag.checking import check
from h2o_pipeline.answer.rag.citations import Quotes
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.documents.types import Place
from h2o_pipeline.library import Passage
from h2o_pipeline.settings import AnswerSettings, LibrarySettings
from tests.generation.scripting import make_pipeline

BUILT = "Dr. Ida Marsh built the lighthouse in 1871."
COST = "The lighthouse cost 1,200.50 crowns."
DOGS = "Dogs are not allowed on the stairs."
LAMP = "To light the lamp, run:\n$ beacon start --now"
PASSAGES = (
    Passage("guide.pdf", f"{BUILT} {COST} Visitors climb it daily. {DOGS}", 1.0, Place(page=2)),
    Passage("guide.pdf", "Tom Reed opened the bakery in 1920.", 0.5, Place(page=3)),
    Passage("fares.csv", "Ticket | Price\nAdult | 12\nChild | 5", 0.4, Place(rows=(2, 3))),
    Passage("lamp.txt", LAMP, 0.3, Place()),
)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    with Library(LibrarySettings(home=tmp_path_factory.mktemp("home"))) as library:
        library.collection().add_text("\n\n".join(each.text for each in PASSAGES), "all.txt")
        yield library.collection()


@pytest.fixture(scope="module")
def checked(collection):
    def run(draft, question="", **options):
        request = Request(Question(question), collection, make_pipeline(), AnswerSettings(**options))
        return check(draft, Brief(question, PASSAGES), request)

    return run


@pytest.mark.parametrize(
    ("sentence", "page", "quote"),
    [
        ("The lighthouse was built in 1871 by Ida Marsh.", 2, BUILT),
        ("The bakery opened in 1920.", 3, PASSAGES[1].text),
        ("The lighthouse cost 1200.5 crowns.", 2, COST),
        ("You must not take a dog up the stairs.", 2, DOGS),
        ("The price of a child ticket is 5.", None, "Child | 5"),
    ],
)
def test_a_true_sentence_gets_the_quote_that_backs_it_in_whatever_words(checked, sentence, page, quote):
    (claim,) = checked(sentence)
    assert [(citation.page, citation.quote) for citation in claim.sentence.citations] == [(page, quote)]


@pytest.mark.parametrize(
    "sentence",
    [
        "The lighthouse was built in 1920 by Ida Marsh.",
        "Tom Reed built the lighthouse in 1871.",
        "Ida Marsh did not build the lighthouse in 1871.",
        "The price of a child ticket is 12.",
        "Visitors climb it barefoot.",
        "Paris is the capital of France.",
        "Run `beacon start --bright`.",
        "Question: When did Ida Marsh build the lighthouse?",
        "The user provided the following excerpt on the lighthouse:",
    ],
)
def test_a_changed_number_name_or_negation_and_outside_knowledge_are_unsupported(checked, sentence):
    (claim,) = checked(sentence)
    assert (claim.sentence.supported, claim.sentence.citations) == (False, ())


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [
        ("No, dogs are not allowed on the stairs.", "supported"),
        ("Yes, dogs are allowed on the stairs.", "contradicted"),
        ("Yes. Dogs are not allowed on the stairs.", "contradicted"),
        ("The excerpts do not mention dogs.", "gap"),
    ],
)
def test_a_leading_yes_or_no_is_a_claim(checked, draft, verdict):
    assert [each.verdict for each in checked(draft, "Are dogs allowed on the stairs?")] == [verdict]


def test_a_right_no_is_not_taken_to_deny_its_own_reason(collection):
    passage = Passage("lamp.txt", "The lamp can be switched off at any time without damaging the lens.", 1.0, Place())
    question = "will cutting the power damage the lens?"
    brief, request = Brief(question, (passage,)), Request(Question(question), collection, make_pipeline())
    reason = "the lamp can be switched off at any time without damaging the lens."
    assert [check(f"{word}, {reason}", brief, request)[0].verdict for word in ("No", "Yes")] == [
        "supported",
        "contradicted",
    ]


def test_a_quote_that_was_tried_gives_way_to_the_next_nearest(collection):
    quotes = Quotes(PASSAGES[:2], collection)
    first = quotes.behind("Tom Reed built the lighthouse.")
    second = quotes.behind("Tom Reed built the lighthouse.", besides=first)
    assert second and not {each.text for each in first} & {each.text for each in second}
    assert Quotes(PASSAGES[1:2], collection).behind("The bakery opened.", besides=quotes.behind("bakery")) == []


def test_prose_beside_a_table_is_quoted_by_its_sentences(collection):
    text = "Adults pay on board. Children ride free.\n\nStop | Time\nPier | noon"
    (quote,) = Quotes([Passage("a.md", text, 1.0, Place(rows=(2, 2)))], collection).behind("Children ride free.")
    assert quote.text == "Children ride free."


def test_code_that_is_copied_is_supported_and_so_is_its_lead(checked):
    for command, verdict in [("beacon start --now", "supported"), ("beacon stop", "not_found")]:
        assert [each.verdict for each in checked(f"Run this:\n```\n{command}\n```")] == [verdict, verdict]


def test_without_a_judge_a_changed_number_is_still_unsupported(checked):
    claims = checked(f"{BUILT} The lighthouse cost 900 crowns.", judge="none")
    assert [each.verdict for each in claims] == ["supported", "not_found"]


@settings(max_examples=20)
@given(st.text("aB1 .!?\n。字,", min_size=1, max_size=60))
def test_quotes_are_exact(collection, text):
    quotes = Quotes([Passage("a.txt", text, 1.0, Place())], collection).behind(text)
    assert all(quote.text and quote.text in text for quote in quotes)
    assert quotes or not any(map(str.isalnum, text))


def test_a_row_is_judged_with_its_header_and_a_caption_is_not_taken_for_that(collection):
    passage = Passage("a.md", "Fares are paid on board.\n\nTicket | Price\nAdult | 12", 1.0, Place(rows=(2, 2)))
    (quote,) = Quotes([passage], collection).behind("An adult pays 12.")
    assert (quote.text, quote.labelled) == ("Adult | 12", "Ticket: Adult; Price: 12")


def test_a_true_sentence_about_something_else_does_not_hide_the_quote_that_denies_a_yes(collection):
    text = (
        "Fernhollow claims no ownership of the material that you submit. It remains yours.\n\n"
        "Fernhollow owns all right, title and interest in the Services."
    )
    question = "Does Fernhollow own the stuff we upload?"
    brief = Brief(question, (Passage("terms.md", text, 1.0, Place(), "terms > Ownership"),))
    draft = "Yes, Fernhollow owns all rights in the Services, but users keep ownership of the material they submit."
    assert check(draft, brief, Request(Question(question), collection, make_pipeline()))[0].verdict == "contradicted"


def policy(name, amount):
    context = f"{name} Home Insurance Policy > Theft"
    return Passage(f"{name}.md", f"The deductible for theft is ${amount}.", 1.0, Place(), context)


@pytest.mark.parametrize(("harbor", "summit", "is_supported"), [(250, 300, True), (300, 250, False)])
def test_a_sentence_on_two_documents_is_judged_with_the_heading_of_each(collection, harbor, summit, is_supported):
    question = "What are the theft deductibles in the two policies?"
    draft = f"The deductible for theft in the Harbor policy is ${harbor}, while in the Summit policy it is ${summit}."
    brief = Brief(question, (policy("Summit", 300), policy("Harbor", 250)))
    [found] = check(draft, brief, Request(Question(question), collection, make_pipeline()))
    assert (found.verdict == "supported") == is_supported


def test_a_name_that_only_an_unticked_document_has_is_not_given_anothers_figure(tmp_path):
    question = Question("What is the deductible at Harbor?", documents=["Summit.md"])
    with Library(LibrarySettings(home=tmp_path)) as library:
        for each in (policy("Summit", 300), policy("Harbor", 250)):
            library.collection().add_text(each.searchable_text, each.document)
        request = Request(question, library.collection(), make_pipeline())
        [found] = check("The deductible at Harbor is $300.", Brief(question.text, (policy("Summit", 300),)), request)
    assert found.verdict == "not_found"
