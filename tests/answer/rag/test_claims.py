import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.rag.claims import MARKER, claims_of, plain

PIECES = ["Yes.", " ", "\n", "\n\n", "- ", "1. ", "It is red", ".", ":", "```\n", "```", "`ls`", "字。", "**", "12"]
DRAFTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(DRAFTS)
def test_claims_are_exact_in_order_and_leave_no_word_unchecked(draft):
    end, between = 0, []
    for claim in claims_of(draft):
        assert claim.start >= end and draft[claim.start :].startswith(claim.text)
        between.append(draft[end : claim.start])
        end = claim.start + len(claim.text)
    assert not any(map(str.isalnum, MARKER.sub("", " ".join([*between, draft[end:]]))))


def test_a_clauses_number_is_judged_with_what_follows_it():
    assert [claim.text for claim in claims_of("No. Section 1. Limits forbids it. Ask first.")] == [
        "No. Section 1. Limits forbids it.",
        "Ask first.",
    ]


def test_items_and_code_are_claims_that_go_on_from_their_lead():
    draft = "Do this:\n1. Open it. Wait.\n2. Run:\n```sh\nmake all. Now\n```\nThat is all."
    assert [(claim.text, claim.lead) for claim in claims_of(draft)] == [
        ("Do this:", ""),
        ("Open it.", "Do this:"),
        ("Wait.", "Do this:"),
        ("Run:", "Do this:"),
        ("```sh\nmake all. Now\n```", "Run:"),
        ("That is all.", ""),
    ]


def test_a_bare_yes_or_no_is_judged_with_its_reason():
    assert [claim.text for claim in claims_of("No. Dogs are banned. Cats are not.")] == [
        "No. Dogs are banned.",
        "Cats are not.",
    ]


@pytest.mark.parametrize(
    ("draft", "shown"),
    [("## Fees\n**Late** fees", "Fees\nLate fees"), ("Use `**a**`", "Use `**a**`"), ("```\n# b\n```", "```\n# b\n```")],
)
def test_emphasis_goes_and_code_stays(draft, shown):
    assert plain(draft) == shown
