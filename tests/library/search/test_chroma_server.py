"""Against a real `chroma run`."""

import logging
import shutil
import signal

import pytest

from h2o_pipeline.errors import SettingError
from h2o_pipeline.library import Library
from h2o_pipeline.library.search import chroma as chroma_places
from h2o_pipeline.library.storage.chroma import ChromaMirror
from h2o_pipeline.library.storage.vectors import ExactMirror
from h2o_pipeline.progress import log
from h2o_pipeline.settings import LibrarySettings
from tests.library.helpers import ask_database, sections
from tests.programs import Service, program


@pytest.fixture
def chroma(tmp_path, monkeypatch):
    monkeypatch.setattr(chroma_places.OnServer, "rest_seconds", 0)
    command = [program("chroma"), "run", "--path", tmp_path / "server", "--host", "127.0.0.1", "--port"]
    with Service(command, "/api/v2/heartbeat") as service:
        yield service


@pytest.fixture
def open_on(chroma, tiny):
    return lambda home, url=chroma.url: Library(LibrarySettings(home, str(tiny), "none", chroma_url=url))


@pytest.fixture
def logged(caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO, log.name)
    return caplog


def on_server(chroma):
    with chroma_places.connect(chroma.url) as client:
        held = [collection.get() for collection in client.list_collections()]
    assert not any(any(each["documents"]) or any(each["metadatas"]) for each in held)
    return sorted(sorted(map(int, each["ids"])) for each in held)


def in_sqlite(home):
    return [row[0] for row in ask_database(home, "SELECT id FROM passages ORDER BY id")]


def hits(library):
    """No passage has this word, so only vectors can find any."""
    return [passage.text for passage in library.collection().search("xylophone", 5)]


def test_every_process_searches_the_server_and_libraries_share_it(chroma, open_on, home, tmp_path, monkeypatch):
    monkeypatch.setattr(ExactMirror, "nearest", lambda *_: pytest.fail("The search did not go to the server."))
    with open_on(home) as one, open_on(home) as other:
        one.collection().add_text(sections(9, "walrus"), "a.md")
        other.collection().add_text(sections(9, "otter"), "b.md")
        other.collection().remove("a.md")
        assert hits(other) == hits(one) and ["otter" in text for text in hits(one)] == [True] * 5
    assert on_server(chroma) == [in_sqlite(home)] and not (home / "chroma").exists()

    copy = shutil.copytree(home, tmp_path / "copy")
    with open_on(copy) as stranger:
        stranger.delete_collection("UserData")
        stranger.collection().add_text(sections(3, "seal"), "c.md")
    assert on_server(chroma) == sorted([in_sqlite(home), in_sqlite(copy)])


def test_a_server_killed_during_a_search_costs_nothing_and_catches_up(chroma, open_on, home, monkeypatch, logged):
    with open_on(home, chroma.url.replace("://", "://me:zqsecret@")) as library:
        library.collection().add_text(sections(20, "walrus"), "a.md")
        before, ask = hits(library), ChromaMirror.nearest
        with monkeypatch.context() as patch:
            patch.setattr(ChromaMirror, "nearest", lambda *arguments: chroma.kill() or ask(*arguments))
            assert hits(library) == before
        assert library.collection().add_text(sections(20, "otter"), "b.md").status == "added"
        library.collection().remove("a.md")
        meanwhile = hits(library)
        assert logged.text.count(f"The Chroma server at {chroma.url} failed") == 1

        chroma.start()
        assert hits(library) == meanwhile and ["otter" in text for text in meanwhile] == [True] * 5
        assert on_server(chroma) == [in_sqlite(home)]
    assert "works again" in logged.text and "zqsecret" not in logged.text


def test_vectors_that_the_server_lost_are_sent_again_without_embedding(chroma, open_on, home, embedding):
    with open_on(home) as library, chroma_places.connect(chroma.url) as client:
        library.collection().add_text(sections(20, "walrus"), "a.md")
        before, (collection,) = hits(library), client.list_collections()
        embedding.restart()
        some = [str(each) for each in in_sqlite(home)[:18]]
        for lose in (lambda: collection.delete(some), lambda: client.delete_collection(collection.name)):
            lose()
            assert hits(library) == hits(library) == before
            assert on_server(chroma) == [in_sqlite(home)]
    assert embedding.texts == []


@pytest.mark.long
def test_a_server_that_hangs_does_not_hang_the_search(chroma, open_on, home, monkeypatch):
    monkeypatch.setattr(chroma_places, "_TIMEOUT_SECONDS", 2)
    with open_on(home) as library:
        library.collection().add_text(sections(20, "walrus"), "a.md")
        before = hits(library)
        chroma.process.send_signal(signal.SIGSTOP)
        assert hits(library) == hits(library) == before  # on the open connection, and then on a new one


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"])
def test_an_address_that_is_no_url_is_refused(home, url):
    with pytest.raises(SettingError, match="--chroma-url"):
        Library(LibrarySettings(home, chroma_url=url))
