import numpy as np
import pytest
import torch

from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.decoding.sampling import Sampler
from h2o_pipeline.generation.options import parse_options
from tests.generation.scripting import says
from tests.models import feed


def test_logprobs_are_the_models_own_whatever_forced_the_token(pipe):
    ids = pipe.tokenizer.encode("The capital of France is")
    expected = torch.tensor(feed(pipe.backend.new_context(), ids, "last")).log_softmax(-1)
    stream = pipe.stream(ids, logprobs=3, **says(" cheese", "🧀"))
    assert "".join(stream) == " cheese🧀"
    first = stream.logprobs[0]
    assert first.logprob == pytest.approx(expected[stream.token_ids[0]].item(), abs=1e-3)
    assert [each.logprob for each in first.likeliest] == pytest.approx(expected.topk(3).values.tolist(), abs=1e-3)
    assert b"".join(each.token for each in stream.logprobs).decode() == " cheese🧀"


def test_penalties_count_the_answers_tokens_and_not_the_prompts():
    options = parse_options({"presence_penalty": 0.5, "frequency_penalty": 0.25, "logit_bias": {3: 2}})
    _, scores = Sampler(options, 2, ()).choose([0, 0, 1, 1, 2], np.zeros((1, 4), np.float32))
    assert scores.tolist() == [[0, -1, -0.75, 2]]


@pytest.mark.parametrize("bias", [{10**9: 1}, {-1: 1}, {1: 101}, {"a": 1}, [1]])
def test_a_bias_that_cannot_be_applied_is_refused(pipe, bias):
    with pytest.raises(OptionError, match="logit_bias"):
        pipe.stream("Hello", logit_bias=bias)
