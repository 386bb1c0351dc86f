import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from h2o_pipeline import Session
from h2o_pipeline.errors import ContextLengthError, SessionError, SettingError
from tests.generation.scripting import make_pipeline, says, text_of
from tests.models import REAL_TEXT, feed

QUERIES = ["Name a fruit.", "What colour is it?", "Name another.", "Which is bigger?", "Thank you."]


def turn(pipe, query, session=None, **options):
    pairs = list(pipe.chat(query, session, **{"request_output_len": 12} | options))
    return "".join(text for text, _ in pairs), pairs[-1][1]


class Gate:
    """A logits processor that holds the model at its second token until it is opened."""

    def __init__(self):
        self.calls, self.opened = 0, threading.Event()

    def __call__(self, input_ids, scores):
        self.calls += 1
        assert self.calls == 1 or self.opened.wait(60)
        return scores


def test_a_session_counts_its_rounds_and_all_of_its_tokens(pipe):
    answer, session = turn(pipe, QUERIES[0], stream_output=True)
    assert (session.message, session.nth_round, session.error) == ([[QUERIES[0], answer]], 1, 0)
    assert session.step == session.report.prompt_tokens + session.report.completion_tokens
    assert Session().session_id == session.session_id + 1
    with pytest.raises(AttributeError):
        session.step = 0


def test_the_fifth_turn_computes_only_its_own_tokens_and_gives_the_logits_of_the_text_afresh():
    pipe, session, seen = make_pipeline(), None, []

    def record(input_ids, scores):
        seen.append((input_ids[0].tolist(), scores[0].numpy().copy()))
        return scores

    for query in QUERIES[:4]:
        _, session = turn(pipe, query, session)
    before = session.step
    messages = [
        {"role": r, "content": c} for pair in session.message for r, c in zip(("user", "assistant"), pair, strict=True)
    ]
    turn(pipe, QUERIES[4], session, logits_processor=[record])

    assert session.report.cached_tokens == before - 1  # the last token was chosen, but never fed
    afresh = pipe.tokenizer.apply_chat_template(
        [*messages, {"role": "user", "content": QUERIES[4]}], add_generation_prompt=True
    )
    assert seen[0][0] == afresh.input_ids
    np.testing.assert_array_equal(seen[0][1], feed(pipe.backend.new_context(), afresh.input_ids, "last"))


def test_two_chats_that_take_turns_each_keep_their_cache():
    pipe, sessions = make_pipeline(contexts=2), [Session(), Session()]
    for round in range(3):
        for number, session in enumerate(sessions):
            before = session.step
            turn(pipe, QUERIES[round + number], session)
            assert session.report.cached_tokens >= before - 1


def test_many_questions_about_one_text_leave_another_prompt_its_cache():
    pipe, other = make_pipeline(contexts=2), REAL_TEXT[2000:2700]
    for prompt in (other, *(f"{REAL_TEXT[:700]} {ending}" for ending in ("One?", "Two?", "Three?"))):
        pipe(prompt, max_new_tokens=1)
    again = pipe(other, max_new_tokens=1)[0]
    assert again["cached_tokens"] == again["prompt_tokens"] - 1


def test_any_prompt_reuses_the_longest_cached_prefix():
    pipe, shared = make_pipeline(), REAL_TEXT[:700]
    results = [pipe(f"{shared} {ending}", max_new_tokens=5)[0] for ending in ("One?", "Two?", "Three?")]
    assert results[0]["cached_tokens"] == 0
    assert all(result["prompt_tokens"] - result["cached_tokens"] < 12 for result in results[1:])
    assert results[2]["generated_text"] == text_of(make_pipeline()(f"{shared} Three?", max_new_tokens=5))


def test_eight_threads_on_a_pool_of_two_get_the_answers_that_they_get_alone(monkeypatch):
    def answer(pipe, number):
        options = {"temperature": 0.9, "seed": number} if number % 2 else {}
        return text_of(pipe(f"{REAL_TEXT[: number * 350]} Name {number} animals.", max_new_tokens=12, **options))

    alone = [answer(make_pipeline(), number) for number in range(8)]
    pipe, made = make_pipeline(contexts=2), []
    new_context = pipe.backend.new_context
    monkeypatch.setattr(pipe.backend, "new_context", lambda: made.append(1) or new_context())
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda number: answer(pipe, number), range(8))) == alone
    assert len(made) == 2


def test_closing_the_generator_stops_the_model_frees_the_context_and_ends_the_session():
    pipe, gate = make_pipeline(contexts=1), Gate()
    reply = pipe.chat("Count to a thousand.", stream_output=True, ignore_eos=True, logits_processor=[gate])
    _, session = next(reply)
    with pytest.raises(SessionError, match="still answering"):
        turn(pipe, "Hi", session)
    reply.close()
    gate.opened.set()
    assert text_of(pipe("Hi", **says("free"))) == "free"
    assert gate.calls <= 2
    assert (session.error, session.message) == (1, [])
    with pytest.raises(AssertionError, match="new session"):
        turn(pipe, "Hi", session)


def test_a_stream_that_is_closed_says_so_and_one_that_is_dropped_stops_too(pipe):
    gates = Gate(), Gate()
    closed = pipe.stream("Count.", ignore_eos=True, logits_processor=[gates[0]])
    next(closed)
    closed.close()
    gates[0].opened.set()
    assert (closed.report.finish_reason, list(closed)) == ("cancelled", [])
    single = make_pipeline(contexts=1)
    next(single.stream("Count.", ignore_eos=True, logits_processor=[gates[1]]))
    gates[1].opened.set()
    single("Hi", max_new_tokens=1)
    assert gates[1].calls <= 2


def test_a_failure_reaches_its_caller_alone(pipe):
    session = Session()
    with pytest.raises(ZeroDivisionError):
        turn(pipe, "Hi", session, logits_processor=[lambda *_: 1 / 0])
    assert session.error == 1
    assert turn(pipe, "Hi", **says("fine"))[0] == "fine"


def test_a_wrong_argument_does_not_spoil_the_session(pipe):
    session = Session()
    with pytest.raises(SettingError):
        turn(pipe, "Hi", session, top_p=7)
    assert turn(pipe, "Hi", session, **says("fine")) == ("fine", session)


def test_a_turn_that_might_not_fit_yields_one_empty_text_and_an_error(pipe):
    room = pipe.context_length - pipe.count_tokens("Hi")
    ((text, session),) = pipe.chat("Hi", request_output_len=room)
    assert (text, session.error) == ("", 1)
    assert turn(pipe, "Hi", request_output_len=room - 1, **says("fits"))[0] == "fits"
    with pytest.raises(ContextLengthError):
        list(pipe.generate([5], Session(), request_output_len=pipe.context_length))


def test_another_cap_is_stateless(pipe):
    _, session = turn(pipe, QUERIES[0])
    assert turn(pipe, "1, 2, 3,", session, cap="completion")[0].startswith(" 4, 5")
    assert session.nth_round == 1


def test_the_first_rounds_seed_decides_the_whole_chat(pipe):
    def chat(seeds):
        session = Session()
        return [turn(pipe, "Invent a word.", session, temperature=1.5, random_seed=seed)[0] for seed in seeds]

    assert chat([1, 5]) == chat([1, 6]) != chat([2, 5])


def test_generate_yields_all_new_ids_so_far_and_goes_on_from_the_session(pipe):
    session, encode = Session(), pipe.tokenizer.encode
    steps = list(pipe.generate(np.array([encode("1, 2, 3,")]), session, request_output_len=3))
    assert steps == [(encode(" 4,")[:count], count) for count in (1, 2, 3)]
    *_, (ids, _) = pipe.generate(encode(" 5,"), session, request_output_len=2)
    assert pipe.tokenizer.decode(session.tokens) == "1, 2, 3, 4, 5, 6"
    assert ids == encode(" 6")
    with pytest.raises(SettingError, match="bare tokens"):
        turn(pipe, "Hi", session)


def test_a_chat_uses_the_pipelines_defaults():
    pipe = make_pipeline(max_new_tokens=5, temperature=1.5, seed=3, ignore_eos=True)
    (first, session), (second, _) = (next(pipe.chat("Tell a long story.")) for _ in range(2))
    assert (first, session.report.completion_tokens) == (second, 5)
