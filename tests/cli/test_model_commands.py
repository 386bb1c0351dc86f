import io
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from transformers import LlamaConfig

from h2o_pipeline.cli import main
from tests.models import SMALL, TINY, save_random_model, small_backend, use_hub

MODEL = ["--model", SMALL, "--backend", "tuned"]


def records(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def run_apart(*words, **variables):
    """The hub's client reads its address when it is imported."""
    command = [sys.executable, "-m", "h2o_pipeline", *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_generate_prints_the_same_answer_streamed_or_as_json(capsys, monkeypatch):
    assert main(["generate", "What is the capital of France?", "--stop", ".", *MODEL]) == 0
    streamed = capsys.readouterr().out
    monkeypatch.setattr(sys, "stdin", io.StringIO("What is the capital of France?\n"))
    assert main(["generate", "--json", "--stop", ".", *MODEL]) == 0
    (record,) = records(capsys)
    assert streamed == record["generated_text"] + "\n" == "The capital of France is Paris\n"
    assert (record["finish_reason"], record["stopped_by"]) == ("stop", ".")


def test_ask_answers_each_line_in_the_documented_shape(capsys, monkeypatch, tmp_path):
    (note := tmp_path / "lighthouse.txt").write_text("The lighthouse on Gull Rock was built in 1871.")
    home = ["--home", str(tmp_path / "home"), "--json"]
    assert main(["add", str(note), *home]) == 0
    capsys.readouterr()
    questions = ["When was the lighthouse on Gull Rock built?", "Where is the lighthouse?"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join([questions[0], "why " * 9000, questions[1]])))
    assert main(["ask", *home, *MODEL]) == 1
    first, too_long, second = records(capsys)
    assert "shorter question" in too_long["error"]
    assert [first["question"], second["question"]] == questions
    assert first.keys() >= {"question", "answer", "found", "passages", "sentences", "coverage", "timings"}
    assert first["found"]
    assert "1871" in first["answer"]
    assert first["passages"][0].keys() == {"document", "page", "text", "score"}
    assert first["sentences"][0]["citations"] == [
        {"document": "lighthouse.txt", "page": None, "quote": note.read_text()}
    ]
    assert 0 < first["timings"]["search"] <= first["timings"]["first_token"] <= first["timings"]["total"]


def test_a_bundle_is_exported_used_listed_and_cleared(capsys, tmp_path):
    save_random_model(tmp_path / "model", LlamaConfig(**TINY))
    flags = ["--model", str(tmp_path / "model"), "--precision", "fp16", "--device", "cpu", "--json"]
    theirs = ["--cache", str(tmp_path / "theirs"), "--json"]
    assert main(["compile", "--export", str(tmp_path / "bundles"), "--cache", str(tmp_path / "ours"), *flags]) == 0
    assert main(["compile", "--bundles", str(tmp_path / "bundles"), *flags, *theirs]) == 0
    assert [record["origin"] for record in records(capsys)] == ["build", "bundle"]
    for action, count in (("list", 1), ("clear", 1), ("list", 0)):
        assert main(["cache", action, *theirs]) == 0
        assert [record["precision"] for record in records(capsys)] == ["fp16"] * count


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["generate", "word " * 9000, *MODEL], "the context holds 8192"),
        (["generate", "Hi", "--model", "./no/such/folder"], "neither a folder nor a hub name"),
        (["generate", "Hi", *MODEL, "--prompt-type", "nonesuch"], "no prompt type 'nonesuch'"),
        (["generate", " "], "prompt is empty"),
        (["serve", "--port", "0", "--public"], "Give both"),
        (["cache", "clear", "../elsewhere"], "has no entry"),
    ],
)
def test_bad_input_ends_with_one_clear_line(capsys, words, message):
    assert main(words) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert message in output.err.splitlines()[-1]


def test_a_busy_port_is_found_before_any_model_is_loaded(capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert main(["--port", str(port)]) == 1
    assert (
        capsys.readouterr().err
        == f"Port {port} on 127.0.0.1 is in use by another program. Choose another with --port.\n"
    )


@pytest.fixture
def empty_hub():
    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_unknown_model_and_no_network_are_told_apart(empty_hub, tmp_path, capsys, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hubs = {empty_hub.url: "no such model", f"http://127.0.0.1:{closed.getsockname()[1]}": "Connect to the network"}
        for hub, message in hubs.items():
            use_hub(monkeypatch, hub, tmp_path)
            assert main(["compile", "--model", "nobody/nothing"]) == 1
            assert message in capsys.readouterr().err.splitlines()[-1]
    assert empty_hub.requests


@pytest.mark.long
def test_a_model_that_is_cached_asks_the_hub_nothing(empty_hub):
    small_backend()
    result = run_apart("generate", "Hi", "--max-new-tokens", "2", *MODEL, HF_ENDPOINT=empty_hub.url)
    assert (result.returncode, empty_hub.requests) == (0, [])


def test_flags_may_come_first_and_a_wrong_one_is_one_line(capsys, tmp_path):
    assert main(["--json", "--cache", str(tmp_path), "cache", "list"]) == 0
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        main(["search", "x", "-k", "abc"])
    assert capsys.readouterr().err == "Argument -k: invalid int value: 'abc'. See `h2o-pipeline search --help`.\n"


def test_eval_reports_its_figures_and_lists_each_failure(capsys, tmp_path):
    (note := tmp_path / "lighthouse.txt").write_text("The lighthouse on Gull Rock was built in 1871.")
    asked = "When was the lighthouse on Gull Rock built?"
    (questions := tmp_path / "questions.csv").write_text(
        f"question,answer\n{asked},1871\n{asked},1902\nWho won the cup?,"
    )
    flags = ["--home", str(tmp_path / "home"), "--json", *MODEL]
    assert main(["eval", str(questions), *flags]) == 1
    assert "no documents" in capsys.readouterr().err
    assert main(["add", str(note), *flags]) == main(["eval", str(questions), *flags]) == 0
    _, record = records(capsys)
    shares = {name: (figure["hits"], figure["count"]) for name, figure in record["figures"].items()}
    assert (shares["right"], shares["unanswerable questions refused"]) == ((1, 2), (1, 1))
    assert [failure["answers"] for failure in record["failures"]] == [["1902"]]
    assert not record["model_labelled"]
