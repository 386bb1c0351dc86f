"""Gradio's own tunnel code, with stand-ins for its client and for the service that names the relay."""

import json
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import certifi
import psutil
import pytest
from gradio import networking, tunneling

from h2o_pipeline.server import http
from h2o_pipeline.server import tunnel as tunnels
from h2o_pipeline.server.tunnel import Relay, TunnelError, relay_of, tunnel
from h2o_pipeline.settings import ServerSettings
from tests.cli.test_library_commands import run  # noqa: F401
from tests.library.helpers import eventually

RELAYED = {"Host": "abc.relay.test", "Origin": "https://abc.relay.test", "X-Forwarded-For": "192.0.2.1"}


def install_client(path):
    """Gradio downloads no client if it finds one."""
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{Path(__file__).with_name("frpc.py")}" "$@"\n')
    path.chmod(0o700)
    return path


@pytest.fixture(autouse=True)
def client(tmp_path, monkeypatch):
    """Returns what the stand-in was started with. All of Gradio's addresses lead to a server of the test's own."""
    (tmp_path / "relay").write_text(json.dumps([{"host": "relay.test", "port": 7000, "root_ca": "A certificate"}]))
    (tmp_path / "download").write_text("damaged")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}"
        monkeypatch.setattr(networking, "GRADIO_API_SERVER", f"{url}/relay")
        monkeypatch.setattr(networking, "GRADIO_SHARE_SERVER_ADDRESS", None)
        monkeypatch.setattr(tunneling, "BINARY_URL", f"{url}/download")
        monkeypatch.setattr(tunneling, "CHECKSUMS", {f"{url}/download": "0" * 64})
        monkeypatch.setattr(tunneling, "BINARY_FOLDER", tmp_path)
        monkeypatch.setattr(tunneling, "BINARY_PATH", str(install_client(tmp_path / "client")))
        monkeypatch.setenv("STAND_IN_RECORD", str(tmp_path / "record"))
        monkeypatch.setenv("STAND_IN_SAYS", "start proxy success: http://abc.relay.test")
        monkeypatch.chdir(tmp_path)
        yield lambda: json.loads((tmp_path / "record").read_text())
        service.shutdown()


def value_of(started, flag):
    return started["arguments"][started["arguments"].index(flag) + 1]


def test_gradios_relay_gives_an_https_link_that_ends_with_the_block(client, tmp_path, capsys):
    with tunnel(relay_of(ServerSettings()), "127.0.0.1", 7861) as link:
        assert link == "https://abc.relay.test"
        flags = [value_of(client(), flag) for flag in ("-i", "-l", "--server_addr")]
        assert flags == ["127.0.0.1", "7861", "relay.test:7000"]
        assert Path(value_of(client(), "--tls_trusted_ca_file")).read_text() == "A certificate"
    assert not psutil.pid_exists(client()["pid"]) and not (tmp_path / ".gradio").exists()
    assert capsys.readouterr().out == ""


def test_your_own_relay_is_checked_by_its_certificate(client):
    settings = ServerSettings(relay="mine.test:7443", relay_certificate=certifi.where())
    with tunnel(relay_of(settings), "127.0.0.1", 7861):
        assert value_of(client(), "--server_addr") == "mine.test:7443" and "--tls_enable" in client()["arguments"]
        assert value_of(client(), "--tls_trusted_ca_file") == certifi.where()


def test_a_relay_with_no_certificate_and_a_tunnel_that_stops_are_told_of(client, caplog):
    with tunnel(relay_of(ServerSettings(relay="http://mine.test:7000")), "127.0.0.1", 7861) as link:
        assert link == "http://abc.relay.test" and "nothing checks that mine.test:7000" in caplog.text
        psutil.Process(client()["pid"]).kill()
        eventually(lambda: "the link is dead" in caplog.text)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no service", "Could not get share link"),
        ("refused", "login to server failed: refused"),
        ("silent", "the relay did not answer"),
        ("damaged", "download was damaged"),
    ],
)
def test_a_failure_names_its_cause_and_the_alternatives(tmp_path, monkeypatch, fault, cause):
    monkeypatch.setenv("STAND_IN_SAYS", "login to server failed: refused" if fault == "refused" else "trying")
    if fault == "silent":
        monkeypatch.setattr(tunnels, "_WAIT_SECONDS", 0.5)
    else:
        (tmp_path / {"no service": "relay", "damaged": "client", "refused": "download"}[fault]).unlink()
    with (
        pytest.raises(TunnelError, match=f"{cause}.*local page goes on.*--relay.*--proxy-url"),
        tunnel(Relay(), "::1", 1),
    ):
        pass
    assert (tmp_path / "client").exists() == (fault != "damaged")


@pytest.fixture
def share(run, tiny, tmp_path, capsys, monkeypatch):  # noqa: F811
    """Runs the command, and calls `visit` with what it has printed and logged. Its model is an empty folder."""

    def share(visit, *flags):
        def wait_for_a_signal():
            out, err = capsys.readouterr()
            visit({key: value for line in out.splitlines() for key, value in json.loads(line).items()}, err)

        monkeypatch.setattr(http, "wait_for_a_signal", wait_for_a_signal)
        models = ["--model", tmp_path, "--embedder", tiny, "--reranker", "none", "--reader", "none"]
        assert run("serve", "--port", 0, "--share", *models, *flags)[0] == 0

    return share


def test_share_prints_a_link_and_a_passphrase_that_let_a_visitor_in(share, client, client_of):
    def visit(printed, logged):
        assert printed["share_url"] == "https://abc.relay.test/" and "see none of your collections" in logged
        assert printed["url"] == f"http://127.0.0.1:{value_of(client(), '-l')}/"
        relay = client_of(printed["url"])  # it passes requests on from loopback
        assert relay.get("config").status_code == relay.get("config", headers=RELAYED).status_code == 401
        entered = relay.post("login", data={"passphrase": printed["passphrase"]}, headers=RELAYED)
        cookie = {"Cookie": entered.headers["set-cookie"].partition(";")[0]}
        assert relay.get("config", headers=RELAYED | cookie).json()["root"] == "https://abc.relay.test"

    share(visit)
    assert not psutil.pid_exists(client()["pid"])


def test_public_says_what_it_exposes_and_the_local_page_outlives_a_failed_tunnel(share, owner, client_of, monkeypatch):
    def visit(printed, logged):
        assert list(printed) == ["url"]
        assert "ANYONE who finds the link" in logged and "download all of UserData (0 documents)" in logged
        assert "The link could not be made (login to server failed: refused)" in logged
        page = client_of(printed["url"]).get("", headers={"Accept": "text/html"}, follow_redirects=True)
        assert page.status_code == 200 and "gradio_config" in page.text

    owner.set_visibility("UserData", open_to_visitors=True)
    monkeypatch.setenv("STAND_IN_SAYS", "login to server failed: refused")
    share(visit, "--public")
