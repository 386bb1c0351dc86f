import json
import socket

import httpx
import pytest

from h2o_pipeline.labels import RedisDownError
from tests.labels.samples import SKILLS, open_taxonomy, write_esco
from tests.library.helpers import eventually
from tests.server.api.serving import Script, started

ITS_FIELDS = {"model": "vicuna-13b", "redis_host": "localhost", "redis_port": "6379"}


@pytest.fixture(scope="module")
def served(tmp_path_factory, esco):
    script = Script()
    with (
        started(tmp_path_factory.mktemp("home"), script.loader()) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http,
    ):
        server.models.taxonomy.load(esco)
        yield server, script, http


@pytest.fixture
def post(served):
    server, script, http = served

    def post(route, headers=None, **body):
        return http.post(route, json=ITS_FIELDS | body, headers=headers)

    yield post
    script.reset()
    eventually(lambda: not server.models.queue.length)


def frames(response):
    *whole, rest = response.content.split(b"\0")
    assert response.status_code == 200 and not rest
    return list(map(json.loads, whole))


def labels(response):
    return list(map(json.loads, response.json()["labels"]))


def error(response):
    return response.status_code, response.json()["error"]["message"]


def test_frames_hold_the_prompt_and_all_of_the_answer_so_far_without_the_stop(post, served):
    served[1].texts = [" Python, café\n### Human: more"]
    sent = frames(post("generate_stream", prompt="Skills:", temperature=0.7, max_new_tokens=500, stop="###"))
    assert len(sent) > 2 and sent[-1] == {"text": "Skills: Python, café\n", "error_code": 0}
    assert all(sent[-1]["text"].startswith(frame["text"]) for frame in sent)


def test_a_prompt_longer_than_the_context_keeps_its_end_and_needs_no_stop(post, served, monkeypatch):
    with served[0].models.lease() as pipeline:
        monkeypatch.setattr(pipeline.backend, "context_length", 40)
    prompt = "la " * 100 + "The capital of France is"
    assert frames(post("generate_stream", prompt=prompt, temperature=0, max_new_tokens=1))[-1]["text"] > prompt
    assert served[1].streams[0].report.truncated_tokens > 60


@pytest.mark.parametrize("tokens_before", [0, 2])
def test_running_out_of_memory_is_a_frame_with_code_1(post, served, tokens_before):
    script = served[1]
    script.texts, script.hold_at, script.error = [" one two three"], tokens_before, MemoryError()
    last = frames(post("generate_stream", prompt="Count:"))[-1]
    assert last["error_code"] == 1 and "memory" in last["text"]


def test_a_text_and_its_embedding_get_labels_as_strings_of_json(post):
    by_text = labels(post("label_text", prompt="1. Baking\n2. Welding", esco_index="skills", num_relevant=10))
    assert len(by_text) == 10 and {each["preferredLabel"] for each in by_text[:2]} == {"bake bread", "weld metal"}
    embedding = post("embed_text", prompt="I make loaves").json()["embedding"]
    nearest = labels(post("label_embedding", embedding=embedding, esco_index="skills", redis_port=6379))
    assert len(nearest) == 5 and nearest[0] == {
        "preferredLabel": "bake bread",
        "conceptType": "KnowledgeSkillCompetence",
        "altLabels": "make loaves",
        "description": "Knead dough and bake it in an oven.",
        "conceptUri": "http://data.europa.eu/esco/skill/7",
        "code": "knowledge",
        "skillType": "knowledge",
    }
    assert post("get_status").json()["model_name"] == "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize("route", ["label_text", "label_embedding", "init_esco_embedding"])
def test_a_request_cannot_make_the_server_connect_anywhere(post, route):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port, body = str(listener.getsockname()[1]), {"prompt": "SQL", "embedding": [1.0] * 384}
        for place in ({"redis_port": port}, {"redis_host": "127.0.0.1", "redis_port": port}):
            status, message = error(post(route, **body, **place))
            assert status == 400 and f"cannot choose {next(iter(place))}" in message
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_each_mistake_gets_its_own_error(post, served, tmp_path, redis_folder, monkeypatch):
    status, message = error(post("label_embedding", embedding=[0.1] * 5120, esco_index="skills"))
    assert status == 400 and "5120 numbers, and those of skills have 384" in message
    assert error(post("label_text", prompt="SQL", esco_index="jobs"))[0] == 404
    assert error(post("label_text", prompt="a" * 50_001))[0] == error(post("embed_text", prompt=" "))[0] == 400

    monkeypatch.setattr(served[0].models, "taxonomy", open_taxonomy(tmp_path))
    for route in ("label_text", "init_esco_embedding"):
        status, message = error(post(route, prompt="SQL"))
        assert status == 409 and "No taxonomy is loaded" in message
    down = open_taxonomy(tmp_path, redis_url=f"unix://{redis_folder}/absent")
    monkeypatch.setattr(served[0].models, "taxonomy", down)
    with pytest.raises(RedisDownError) as raised:
        down.indexes()
    assert error(post("label_text", prompt="SQL")) == (503, str(raised.value))


def test_only_the_owner_reloads(post, served, tmp_path, monkeypatch):
    server = served[0]
    taxonomy = open_taxonomy(tmp_path, taxonomy_source=str(write_esco(tmp_path / "esco", SKILLS[:2])))
    monkeypatch.setattr(server.models, "taxonomy", taxonomy)
    accounts = server.gate.accounts
    owner, member = (accounts.add(name, "a long password") for name in ("ann", "bob"))
    keys = [{"Authorization": f"Bearer {accounts.keys.create(person)}"} for person in (owner, member)]
    assert [post("init_esco_embedding", headers).status_code for headers in (None, keys[1])] == [401, 403]
    assert not taxonomy.indexes()
    reply = post("init_esco_embedding", keys[0])
    assert reply.headers["content-type"].startswith("text/plain") and "skills (2 concepts)" in reply.text
    assert len(labels(post("label_text", keys[1], prompt="Java"))) == 2
