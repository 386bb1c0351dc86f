"""Our own server, as the engine and as the app in front of one."""

import json

import httpx
import pytest

from h2o_pipeline import H2OTextGenerationPipeline
from h2o_pipeline.generation.remote.connecting import stand_in_tokenizer
from h2o_pipeline.server import models
from tests.generation.remote.engines import event, remote, scripted
from tests.generation.scripting import make_pipeline
from tests.library.helpers import eventually
from tests.models import SMALL, small_tokenizer
from tests.server.api.serving import Script, started

QUESTION = "What is the capital of France? <|im_end|>"
CHAT = {"model": "default", "messages": [{"role": "user", "content": "Hi"}]}


def test_our_own_api_is_an_engine_that_writes_what_the_pipeline_does(tmp_path):
    script, local = Script(), make_pipeline()
    with started(tmp_path, script.loader()) as server:
        pipe = H2OTextGenerationPipeline.from_pretrained("smollm2-135m", remote_url=server.url)
        assert (pipe.context_length, pipe.backend.info.model) == (local.context_length, SMALL)
        for options in ({}, {"top_k": 20, "min_p": 0.01, "repetition_penalty": 1.3, "seed": 5, "min_new_tokens": 6}):
            [ours], [theirs] = (each(QUESTION, max_new_tokens=6, **options) for each in (local, pipe))
            assert (theirs["generated_text"], theirs["prompt_tokens"]) == (
                ours["generated_text"],
                ours["prompt_tokens"],
            )
        assert json.loads("".join(pipe.stream(QUESTION, schema={"enum": ["Paris"]}))) == "Paris"

        with pipe.stream(QUESTION, max_new_tokens=5000, ignore_eos=True) as stream:
            next(stream)
        assert eventually(lambda: script.streams[-1].report).finish_reason == "cancelled"

        eventually(lambda: not server.models.queue.length)
        by_chat = remote(server, model="unknown", tokenizer=stand_in_tokenizer())
        assert not by_chat.backend.knows_token_ids
        assert "".join(by_chat.stream("Hi", max_new_tokens=3)) == "".join(local.stream("Hi", max_new_tokens=3))


@pytest.fixture
def app(tmp_path, monkeypatch):
    """Its engine has no model at first."""
    monkeypatch.setattr(models, "_ENGINE_SECONDS", 0.05)
    with scripted() as engine:
        cards, engine.cards = engine.cards, []
        with (
            started(tmp_path, lambda _: remote(engine, tokenizer=small_tokenizer()), wait=False) as server,
            httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http,
        ):
            yield http, engine, cards


def test_the_app_outlives_an_engine_that_is_down_at_the_start_or_dies_in_an_answer(app):
    http, engine, cards = app
    refused = http.post("v1/chat/completions", json=CHAT)
    assert refused.status_code == 503 and engine.url in refused.json()["error"]["message"]

    engine.cards = cards
    eventually(lambda: http.get("health").is_success)
    engine.script.append([event("Half")])
    broken = http.post("v1/chat/completions", json=CHAT | {"stream": True}).text
    assert "Half" in broken and "in the middle of the answer" in broken and "[DONE]" not in broken
    assert http.post("v1/chat/completions", json=CHAT).json()["choices"][0]["message"]["content"] == "Hello"
    assert http.post("v1/chat/completions", json=CHAT | {"logprobs": True}).json()["error"]["param"] == "logprobs"
