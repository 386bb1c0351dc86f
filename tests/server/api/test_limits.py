"""Texts that are too long, too many files at once, and work that nobody waits for."""

import json
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from mcp import Client

from h2o_pipeline import answer
from h2o_pipeline.accounts import session
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.request import cannot_fit
from h2o_pipeline.errors import ContextLengthError
from h2o_pipeline.library import Collection
from h2o_pipeline.library.storage import jobs
from h2o_pipeline.server.api.mcp import mcp_server
from tests.generation.scripting import make_pipeline
from tests.library.helpers import eventually

HUGE = "Who is the landlord? " * 50_000
SAID = [{"role": "user", "content": HUGE}]
SHELF = "v1/collections/UserData"
TOO_LONG = [
    (f"{SHELF}/ask", {"question": HUGE}),
    (f"{SHELF}/ask", {"question": HUGE, "stream": True}),
    (f"{SHELF}/ask", {"question": "Who?", "history": [{"role": "user", "content": HUGE[:10_000]}] * 100}),
    (f"{SHELF}/ask", {"question": "Who?", "system_prompt": HUGE}),
    (f"{SHELF}/summarize", {"focus": HUGE}),
    (f"{SHELF}/extract", {"what": HUGE}),
    ("v1/chat/completions", {"messages": SAID}),
    ("v1/chat/completions", {"messages": SAID, "model": "docs:UserData", "stream": True}),
    ("v1/completions", {"prompt": ["A", HUGE]}),
    ("v1/responses", {"input": HUGE}),
    ("v1/responses", {"input": "Who?", "tools": [{"type": "function", "name": "f", "description": HUGE}]}),
    ("generate_stream", {"prompt": HUGE}),
]


@pytest.fixture
def searches(monkeypatch):
    made, search = [], Collection.search
    monkeypatch.setattr(Collection, "search", lambda *given, **more: made.append(1) or search(*given, **more))
    return made


@contextmanager
def posted(server, route, head, body=""):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=90) as connection:
        connection.sendall(f"POST /{route} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n{body}".encode())
        yield connection


def asking(server):
    body = json.dumps({"question": "Who is the landlord?"})
    return posted(server, f"{SHELF}/ask", f"Content-Type: application/json\r\nContent-Length: {len(body)}", body)


def test_every_route_refuses_by_length_before_it_queues(http, server):
    others = {"v1/embeddings": "input", f"{SHELF}/search": "query", "embed_text": "prompt", "label_text": "prompt"}
    with server.models.queue.joined("one"), server.models.queue.joined("two"):  # whoever got further would get a 429
        for route, body in TOO_LONG:
            error = http.post(route, json=body).json()["error"]
            assert error["code"] == "context_length_exceeded" and "8,192 tokens" in error["message"], route
        for route, field in others.items():
            refused = http.post(route, json={field: HUGE})
            assert refused.status_code == 400 and len(refused.text) < 300, route


async def test_mcp_refuses_by_length(server, searches, monkeypatch):
    monkeypatch.setattr(server.models, "start", lambda: None)  # it has started
    async with Client(mcp_server(server.app.state.services, server.gate.accounts.session_of(), "UserData")) as client:
        refused = await client.call_tool("ask", {"question": HUGE})
        assert refused.is_error and "8,192 tokens" in refused.content[0].text
        assert (await client.call_tool("search", {"query": HUGE})).is_error and not searches


@pytest.mark.parametrize("question", [HUGE, "why " * 9000, Question("Who?", SAID)], ids=["huge", "tokens", "history"])
def test_python_refuses_before_any_search(server, searches, question):
    collection, model = server.library.collection(), make_pipeline()
    for way in (answer.ask, answer.summarize, answer.extract, lambda text, *_: list(answer.stream_chat(text, model))):
        with pytest.raises(ContextLengthError, match=r"8,?192"):
            way(question, collection, model)
    assert not searches


def test_no_run_of_the_models_longest_tokens_is_refused_while_it_fits():
    tokenizer = make_pipeline().tokenizer
    for token in sorted((tokenizer.decode([each]) for each in range(len(tokenizer))), key=len)[-300:]:
        assert not cannot_fit(token * 100, 100), token


def test_a_client_that_leaves_the_queue_is_neither_searched_nor_written_for(server, script, searches):
    with server.models.queue.joined("an earlier question"):
        with asking(server):
            eventually(lambda: server.models.queue.length == 2)
        eventually(lambda: server.models.queue.length == 1)
    assert not searches and not script.streams


def test_a_client_that_leaves_during_the_search_gets_no_more_work(server, script, monkeypatch):
    searching, search = threading.Event(), Collection.search

    def until_stopped(*given, **more):
        searching.set()
        eventually(lambda: all(runner.is_stopping for runner in server.models.queue._members))
        return search(*given, **more)

    monkeypatch.setattr(Collection, "search", until_stopped)
    with asking(server):
        assert searching.wait(90)
    eventually(lambda: not server.models.queue.length)
    assert not script.streams


def test_past_the_backlog_an_upload_gets_a_429_before_its_body_is_sent(server, http, monkeypatch):
    monkeypatch.setattr(session, "MOST_WAITING", 0)
    for route in ("documents", "texts"):
        with posted(server, f"{SHELF}/{route}", "Content-Length: 900000\r\nExpect: 100-continue") as connection:
            head = connection.recv(2000)
        assert head.startswith(b"HTTP/1.1 429") and b"retry-after: 5" in head
    assert http.post(f"{SHELF}/documents", files={"files": ("a.txt", b"x" * 3_000_000)}).status_code == 429


def test_a_request_with_more_files_than_may_wait_says_which_were_taken_or_waits(http, monkeypatch):
    files = [("files", (f"{n}.txt", f"Locker {n} holds the spare key.")) for n in range(4)]
    with monkeypatch.context() as patch:  # as if nothing were being read
        patch.setattr(jobs, "backlog", lambda db, sender=None: 100 * len(jobs_of(db)))
        taken = http.post("v1/collections/Lockers/documents", files=files, data={"wait": "false"})
    imports = taken.json()["data"]
    assert taken.status_code == 202 and taken.headers["retry-after"] == "5"
    assert [bool(each["id"]) for each in imports] == [True, True, False, False]
    assert imports[3]["error"].startswith("3.txt was not taken. You have 200 files waiting")
    eventually(lambda: all(each["status"] for each in http.get("v1/collections/Lockers/imports").json()["data"]))
    monkeypatch.setattr(session, "MOST_WAITING", 1)
    waited = http.post("v1/collections/Patient/documents", files=files).json()["data"]
    assert [each["status"] for each in waited] == ["added"] * 4


def jobs_of(db):
    return db.execute("SELECT 1 FROM jobs WHERE name GLOB '[0-9].txt'").fetchall()
