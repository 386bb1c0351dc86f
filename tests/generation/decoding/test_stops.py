import re

import pytest
import torch
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from h2o_pipeline import get_stopping
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.decoding.stops import AnswerCleaner, Stop, make_stops
from tests.models import small_reference, small_tokenizer

stops = st.lists(st.builds(Stop, st.text("ab<", min_size=1, max_size=4), st.integers(1, 3)), max_size=4)
pieces = st.lists(st.text("ab< ", max_size=4), max_size=12)


def streamed(pieces, stops, **options):
    cleaner = AnswerCleaner(stops, **options)
    return [*map(cleaner.feed, pieces), cleaner.finish()], cleaner.stopped_by


@hypothesis_settings(max_examples=1500)
@given(pieces, stops)
def test_however_text_is_split_it_is_cut_at_the_earliest_stop(pieces, stops):
    text = "".join(pieces)
    hits = [([hit.start() for hit in re.finditer(re.escape(stop.text), text)], stop.encounter) for stop in stops]
    cuts = [starts[encounter - 1] for starts, encounter in hits if len(starts) >= encounter]
    shown, stopped_by = streamed(pieces, stops)
    assert "".join(shown) == text[: min(cuts, default=len(text))]
    assert (stopped_by is not None) == bool(cuts)


@given(st.lists(st.sampled_from(["sh", "it", " ", "ty", "fine", ".", "\n"]), max_size=8))
def test_masking_swear_words_gives_the_same_text_streamed_or_not(pieces):
    options = {"sanitize": True, "drop_leading_space": True}
    assert "".join(streamed(pieces, [], **options)[0]) == "".join(streamed(["".join(pieces)], [], **options)[0])


def test_half_a_marker_is_held_back_until_it_turns_out_to_be_text():
    assert streamed(["a <hum", "our> b <hum", "an>: c"], make_stops("<human>:")) == (
        ["a ", "<humour> b ", "", ""],
        "<human>:",
    )


def test_a_marker_that_does_not_count_yet_is_shown_whole():
    shown, _ = streamed(["x<b", "ot>", "y<b", "ot>z"], make_stops(["<bot>"], [2]))
    assert shown == ["x", "<bot>", "y", "", ""]


def test_encounters_are_cycled_over_the_stops():
    assert [stop.encounter for stop in make_stops(["a", "b", "c"], [1, 2])] == [1, 2, 1]
    with pytest.raises(SettingError):
        make_stops([""])


@pytest.mark.parametrize(
    ("prompt_type", "answer"),
    [
        ("human_bot", "Yes.<human>:"),
        (7, "a ### Assistant: b ### Assistant:"),
        ("qwen", "Yes.<|im_end|>"),
        (8, "### End"),
    ],
)
def test_get_stopping_fires_at_the_stops_last_token_and_ignores_the_prompt(prompt_type, answer):
    tokenizer = small_tokenizer()
    prompt, answer = tokenizer.encode(answer + " Go on.\n"), tokenizer.encode(answer)
    criteria = get_stopping(prompt_type, None, tokenizer, "cpu")
    for _ in range(2):  # the same criteria serve a second generation
        fired = [bool(criteria(torch.tensor([prompt + answer[: n + 1]]), None)) for n in range(len(answer))]
        assert fired == [False] * (len(answer) - 1) + [True]


def test_get_stopping_works_in_transformers_generate():
    tokenizer = small_tokenizer()
    inputs = tokenizer("1, 2, 3, 4,", return_tensors="pt")
    outputs = [
        small_reference().generate(**inputs, max_new_tokens=30, stopping_criteria=criteria)[0]
        for criteria in (
            get_stopping("plain", None, tokenizer, stop=", 7"),
            get_stopping("plain", None, tokenizer, model_max_length=14),
        )
    ]
    assert tokenizer.decode(outputs[0]) == "1, 2, 3, 4, 5, 6, 7"
    assert len(outputs[1]) == 14
