import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.answer.drafting import fit
from h2o_pipeline.documents.types import Place
from h2o_pipeline.errors import ContextLengthError
from h2o_pipeline.library import Passage
from tests.generation.scripting import make_pipeline


def passage(words):
    return Passage("a.txt", "stone " * words, 1.0, Place())


def compose(passages, history, question="Why?"):
    return [*history, {"role": "user", "content": "".join(each.text for each in passages) + question}]


def chat(lengths):
    return [
        {"role": role, "content": f"{n} " + "leaf " * length}
        for n, length in enumerate(lengths)
        for role in ("user", "assistant")
    ]


@settings(max_examples=40)
@given(st.lists(st.integers(1, 400), max_size=5), st.lists(st.integers(1, 80), max_size=6))
def test_the_prompt_fits_keeps_the_best_passage_and_the_latest_turns_and_says_what_it_left_out(sizes, turns):
    model, passages, history = make_pipeline(max_input_tokens=300), list(map(passage, sizes)), chat(turns)
    prompt = fit(compose, passages, history, model, 64)
    assert model.count_tokens(prompt.messages) <= 300
    assert not passages or passages[0].text.startswith(prompt.passages[0].text)
    kept = prompt.messages[:-1]
    assert kept == history[len(history) - len(kept) :]
    assert len(kept) % 2 == 0
    assert len(prompt.notes) == (list(prompt.passages) != passages) + (kept != history)


def test_a_question_that_leaves_no_room_is_refused():
    with pytest.raises(ContextLengthError, match="shorter question"):
        fit(lambda *parts: compose(*parts, question="why " * 8100), [passage(100)], [], make_pipeline(), 256)
