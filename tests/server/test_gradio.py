"""Gradio's own routes, under a small page that uses the parts of it that keep things by session."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import gradio as gr
import pytest
from gradio_client import Client

from h2o_pipeline.server.app import serving
from h2o_pipeline.server.auth import user_of
from h2o_pipeline.settings import ServerSettings, Settings
from tests.accounts.helpers import PASSWORD


@pytest.fixture
def site(library, member, stack, client_of):
    go_on = threading.Event()

    def remember(text, kept, request: gr.Request):
        return f"{user_of(request).person.name}: {kept}", text

    with gr.Blocks(analytics_enabled=False) as blocks:
        box, state = gr.Textbox(), gr.State("nothing")
        box.submit(remember, [box, state], [box, state], api_name="remember")
        box.blur(lambda text: go_on.wait(120) and text, box, box)
    page = SimpleNamespace(blocks=blocks, routes=[], look={})
    served = stack.enter_context(serving(library, Settings(server=ServerSettings(port=0, share=True)), page))
    stack.callback(go_on.set)
    ann, bob = (client_of(served.url, username=name, password=PASSWORD) for name in ("ann", "bob"))
    return SimpleNamespace(url=served.url, gate=served.gate, ann=ann, bob=bob, go_on=go_on)


def join(client, data, fn_index=0, **more):
    event = {"data": data, "fn_index": fn_index, "session_hash": "same"} | more
    return client.post("gradio_api/queue/join", json=event)


def results(client):
    lines = client.get("gradio_api/queue/data", params={"session_hash": "same"}).text.split("data: ")[1:]
    return [message["output"]["data"][0] for message in map(json.loads, lines) if "output" in message]


@pytest.mark.long
def test_knowing_a_session_hash_gives_nothing_of_its_state_through_gradio_client(site):
    ann, bob = (
        Client(site.url, httpx_kwargs={"cookies": dict(one.cookies)}, verbose=False, analytics_enabled=False)
        for one in (site.ann, site.bob)
    )
    bob.session_hash = ann.session_hash
    ann.predict("a secret", api_name="/remember")
    assert bob.predict("other", api_name="/remember") == "bob: nothing"
    assert ann.predict("", api_name="/remember") == "ann: a secret"
    ann.close()
    bob.close()


def test_anothers_events_can_be_neither_read_nor_cancelled(site):
    ids = [join(site.ann, [text], 1).json()["event_id"] for text in ("running", "waiting", "cancelled")]
    for client, event_id in ((site.bob, ids[0]), (site.bob, ids[1]), (site.ann, ids[2])):
        cancel = {"session_hash": "same" if client is site.bob else "another", "fn_index": 1, "event_id": event_id}
        assert client.post("gradio_api/cancel", json=cancel).status_code == 200
    assert results(site.bob) == []
    site.go_on.set()
    assert results(site.ann) == ["running", "waiting", "cancelled"]


def test_no_event_takes_a_path_or_makes_the_server_fetch(site, stack, home):
    fetched = []

    class Watcher(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)

    watcher = stack.enter_context(HTTPServer(("127.0.0.1", 0), Watcher))
    threading.Thread(target=watcher.serve_forever, args=(0.01,), daemon=True).start()
    stack.callback(watcher.shutdown)
    for path in (f"http://127.0.0.1:{watcher.server_port}/file", str(home / "library.sqlite3")):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        assert join(site.bob, [file, None]).status_code == 403
        assert join(site.bob, ["", None], event_data={"deep": [file]}).status_code == 403
        for route in ("file=", "file/", "proxy="):
            assert site.bob.get(f"gradio_api/{route}{path}").status_code == 404
    assert site.bob.post("gradio_api/upload", files={"files": b"bytes"}).status_code == 404
    assert fetched == [] and not [path for path in (home / "work").glob("*/*/**/*") if path.is_file()]


def test_malformed_events_are_refused_and_forged_headers_change_no_link(site):
    for change in ({"session_hash": None}, {"session_hash": "../x"}, {"fn_index": 99}, {"fn_index": [0]}):
        event = {"data": ["", None], "fn_index": 0, "session_hash": "same"} | change
        assert site.bob.post("gradio_api/queue/join", json=event).status_code == 400
    for body in (b"[]", b"\xff", b"[" * 100_000):
        assert site.bob.post("gradio_api/run/predict", content=body).status_code == 400
    forged = {"X-Forwarded-Host": "other.test", "X-Gradio-Server": "http://other.test", "X-Forwarded-Proto": "https"}
    assert site.bob.get("config", headers=forged).json()["root"] == site.url.rstrip("/")


def test_a_visitor_cannot_fill_the_memory_with_sessions_or_unread_results(site, client_of):
    visitor = client_of(site.url, passphrase=site.gate.passphrase)

    def in_tab(number):
        event = {"data": ["", None], "fn_index": 0, "session_hash": f"tab{number}"}
        return visitor.post("gradio_api/run/predict", json=event).status_code

    assert [in_tab(number) for number in (*range(21), 0)] == [200] * 20 + [429, 200]
    assert [join(visitor, ["", None], session_hash="tab0").status_code for _ in range(21)] == [200] * 20 + [429]
