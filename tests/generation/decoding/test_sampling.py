from collections import Counter

import numpy as np
import pytest

from h2o_pipeline.errors import ModelError
from h2o_pipeline.generation.decoding.sampling import Sampler
from h2o_pipeline.generation.options import parse_options
from tests.generation.scripting import text_of

CHANCES = np.array([0.5, 0.3, 0.15, 0.05])
DRAWS = 2000


def shares(tokens=(3,), eos=(), **options):
    sampler = Sampler(parse_options(options | {"seed": 0}), len(tokens), eos)
    counts = Counter(sampler.choose(list(tokens), np.log([CHANCES], dtype=np.float32))[0] for _ in range(DRAWS))
    return np.array([counts[token] / DRAWS for token in range(4)])


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [1, 0, 0, 0]),
        ({"temperature": 0, "do_sample": True}, [1, 0, 0, 0]),
        ({"do_sample": False, "temperature": 0.1, "top_p": 0.75, "top_k": 40}, [1, 0, 0, 0]),
        ({"do_sample": True}, CHANCES),
        ({"temperature": 2}, CHANCES**0.5),
        ({"top_k": 2}, [0.5, 0.3, 0, 0]),
        ({"top_p": 0.9}, [0.5, 0.3, 0.15, 0]),
        ({"min_p": 0.5}, [0.5, 0.3, 0, 0]),
        ({"repetition_penalty": 2, "tokens": [0]}, [0, 1, 0, 0]),
        ({"min_new_tokens": 1, "eos": [0, 1]}, [0, 0, 1, 0]),
    ],
)
def test_tokens_are_drawn_with_the_chances_that_the_options_give(options, weights):
    expected, drawn = np.array(weights) / sum(weights), shares(**options)
    np.testing.assert_allclose(drawn, expected, atol=0.035)
    assert not drawn[expected == 0].any()


def test_a_seed_repeats_its_text_and_another_does_not(pipe):
    texts = [text_of(pipe("Tell a story.", temperature=1.5, seed=seed, max_new_tokens=12)) for seed in (1, 1, 2, None)]
    assert texts[0] == texts[1]
    assert len(set(texts)) == 3


def test_min_new_tokens_holds_off_the_end(pipe):
    def eager_to_end(input_ids, scores):
        scores[0, pipe.tokenizer.eos_token_id] += 1000
        return scores

    counts = [pipe("Hi", min_new_tokens=n, logits_processor=[eager_to_end])[0]["completion_tokens"] for n in (0, 25)]
    assert counts == [1, 26]


def test_scores_that_are_not_numbers_are_an_error_not_garbage(pipe):
    with pytest.raises(ModelError, match="finite"):
        pipe("Hi", logits_processor=[lambda _, scores: scores * np.nan])
