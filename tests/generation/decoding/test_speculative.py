import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.generation.decoding.speculative import guess
from tests.generation.scripting import make_pipeline, says
from tests.models import REAL_TEXT

COPY = f"Repeat this text word for word.\n\n{REAL_TEXT[180:520]}"


@pytest.fixture
def passes(monkeypatch):
    """Each call of the model for writing: how many tokens each context gave it."""
    backend, seen = make_pipeline().backend, []
    step = backend.step
    monkeypatch.setattr(backend, "step", lambda added: seen.append([*map(len, added.values())]) or step(added))
    return seen


def written(pipe, prompt, **options):
    stream = pipe.stream(prompt, **{"max_new_tokens": 32, "ignore_eos": True} | options)
    list(stream)
    return stream.token_ids, stream.logprobs


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.integers(0, 9))
def test_a_guess_is_what_followed_the_latest_longest_copy_of_the_end(tokens, most):
    copies = [
        (length, end)
        for length in range(1, 9)
        for end in range(length, len(tokens))
        if tokens[end - length : end] == tokens[-length:]
    ]
    length, end = max(copies, default=(0, len(tokens)))
    assert guess(tokens, most) == tokens[end : end + min(most, 2 * length - 1)]


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 0.8, "seed": 1}, {"temperature": 1.2, "top_k": 20, "seed": 2, "logprobs": 2}]
)
def test_guessing_is_on_by_default_and_changes_no_token_greedy_or_sampled(passes, options):
    plain = written(make_pipeline(guesses=0), COPY, **options)
    assert passes == [[1]] * 31
    passes.clear()
    assert written(make_pipeline(), COPY, **options) == plain
    assert max(passes) > [1]
    if not options:
        assert len(passes) < 20


def test_a_guessed_token_is_sampled_no_more_often_than_the_model_gives_it(passes, full):
    """The second token is always guessed to be " cat". An unfair rule would keep or drop it too often."""
    pipe = make_pipeline(use_prompter=False)
    prompt, (the, cat) = "I saw the cat. Then I saw", pipe.tokenizer.encode(" the cat")

    def first_is_the(input_ids, scores):
        if input_ids[0, -1] != the:
            scores[0, the] = 1e4
        return scores

    logits = pipe.backend.new_context().forward([[*pipe.encode(prompt), the]])[0].astype(float)
    chance, draws = 1 / np.exp((logits - logits[cat]) / 0.7).sum(), 300 if full else 60
    options = {"max_new_tokens": 3, "temperature": 0.7, "logits_processor": [first_is_the]}
    kept = sum(written(pipe, prompt, seed=seed, **options)[0][1] == cat for seed in range(draws))
    assert passes.count([2]) >= draws and 0.15 < chance < 0.85
    assert abs(kept - chance * draws) < 3.5 * (chance * (1 - chance) * draws) ** 0.5


def test_guesses_stop_at_the_limit_and_leave_nothing_wrong_in_the_cache():
    pipe = make_pipeline(use_prompter=False, contexts=1)
    prompt = "a b c d e f g h a b c d e f g h a b c"
    assert len(written(pipe, prompt, max_new_tokens=3)[0]) == 3
    assert pipe(prompt, return_full_text=False, **says(" d e x y"))[0]["generated_text"] == " d e x y"
    longer = f"{prompt} d e x y z"
    assert written(pipe, longer, logprobs=1) == written(make_pipeline(use_prompter=False), longer, logprobs=1)


def started_together(pipe, prompts, **options):
    """The first holds the scheduler until all are queued. Gives the streams, and the order in which they ended."""
    queued, ended = threading.Event(), []
    options |= {"ignore_eos": True, "logits_processor": [lambda ids, scores: queued.wait(90) and scores]}
    streams = [pipe.stream(prompt, **options) for prompt in prompts]
    submit, count = pipe.engine.scheduler.submit, threading.Semaphore(0)

    def submitted(job):
        end = job.end
        job.end = lambda *error: ended.append(job.prompt) or end(*error)
        submit(job)
        count.release()

    pipe.engine.scheduler.submit = submitted
    threads = [threading.Thread(target=list, args=[stream]) for stream in streams]
    for thread in threads:
        thread.start()
        count.acquire()
    queued.set()
    for thread in threads:
        thread.join()
    return streams, [[stream.prompt_ids for stream in streams].index(prompt) for prompt in ended]


def test_four_users_share_each_pass_and_get_the_text_that_they_get_alone(passes):
    prompts = ["Name five animals.", "Why is the sky blue?", "Count to twenty.", COPY]
    alone = [written(make_pipeline(), prompt, max_new_tokens=48)[0] for prompt in prompts]
    passes.clear()
    streams, _ = started_together(make_pipeline(), prompts, max_new_tokens=48)
    assert [stream.token_ids for stream in streams] == alone
    assert max(map(len, passes)) == 4 and len(passes) < 80


def test_a_long_prompt_does_not_hold_up_a_short_question(passes):
    _, order = started_together(make_pipeline(guesses=0), ["Hello.", REAL_TEXT[:5200]], max_new_tokens=24)
    assert order == [0, 1]
    assert passes == [[1]] * 46  # it had ended before the long one wrote a token
