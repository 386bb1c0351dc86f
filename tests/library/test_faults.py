"""A disk that really fills up or is read-only, and SIGTERM. `test_store.py` has a full disk that needs no mount."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from h2o_pipeline.accounts import Accounts
from h2o_pipeline.errors import DiskFullError, LibraryError
from tests.accounts.helpers import PASSWORD, chat_about, put
from tests.cli.test_library_commands import in_new_process
from tests.generation.remote.engines import scripted
from tests.library.helpers import ask_database, eventually, found, names, open_library, sections, traces, write
from tests.server.api.serving import Script, started


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder], capture_output=True)
    assert mounting.returncode == 0, "This test needs the right to mount a tmpfs."
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as file:
        while (free := shutil.disk_usage(disk).free) > leaving:
            file.write(bytes(free - leaving))


@pytest.mark.long
@pytest.mark.parametrize("leaving", [0, 100_000, 2_500_000])
def test_a_full_disk_refuses_new_files_keeps_the_old_and_needs_no_restart(disk, tiny, tmp_path, leaving):
    new = write(tmp_path / "new.md", sections(300, "otter"))
    with open_library(disk / "home", tiny) as library:
        collection = library.collection()
        collection.add_text(sections(20, "walrus"), "old.md")
        fill(disk, leaving)
        with pytest.raises(DiskFullError, match="is full"):
            collection.add(new)
        assert {passage.document for passage in collection.search("xylophone", 5)} == {"old.md"}

        (disk / "ballast").unlink()
        assert collection.add(new).status == "added"
        assert names(collection) == ["new.md", "old.md"]
    assert ask_database(disk / "home", "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.long
def test_a_disk_that_fills_during_an_upload_fails_that_upload_alone(disk, tiny, tmp_path, embedding):
    new = write(tmp_path / "new.md", sections(300, "otter"))
    with open_library(disk / "home", tiny) as library:
        library.collection().add_text("walrus", "old.md")
        embedding.restart(hold_at=2)
        job_id = library.imports.submit("UserData", new)
        assert embedding.held.wait(120)
        fill(disk)
        embedding.go_on.set()
        assert "is full" in library.imports.wait(job_id).error
        assert found(library.collection(), "walrus") == ["old.md"]

        (disk / "ballast").unlink()
        assert library.imports.wait(library.imports.submit("UserData", new)).state == "done"
        assert [(each.passages, each.complete) for each in library.collection().documents()] == [(300, True), (1, True)]


@pytest.mark.long
@pytest.mark.parametrize("is_reopened", [False, True], ids=["server", "command"])
def test_everything_can_be_deleted_on_a_full_disk_and_leaves_no_trace(disk, tiny, tmp_path, is_reopened, caplog):
    home = disk / "home"
    with ExitStack() as opened:
        library = opened.enter_context(open_library(home, tiny))
        ann, bob = (Accounts(library).add(name, PASSWORD) for name in ("ann", "bob"))
        library.collection().add_text("walrus", "kept.md")
        library.collection().add_text(sections(3000, "zqdocument", 40), "large.md")
        library.create_collection("Taxes").add_text(sections(200, "zqcollection"), "a.md")
        put(Accounts(library).session_of(bob), "MyData", sections(200, "zqaccount"))
        chat = chat_about(Accounts(library).session_of(ann), "zqchat " * 50_000)
        for marker, delete in {
            "zqchat": lambda library: Accounts(library).session_of(ann).chats.delete(chat),
            "zqcollection": lambda library: library.delete_collection("Taxes"),
            "zqaccount": lambda library: Accounts(library).remove("bob"),
            "zqdocument": lambda library: library.collection().remove("large.md"),
        }.items():
            if is_reopened:
                opened.close()
                fill(disk)
                library = opened.enter_context(open_library(home, tiny))
            fill(disk)
            assert Accounts(library).sign_in("ann", PASSWORD)
            library.backup(tmp_path / "backup.zip")
            fill(disk)
            delete(library)
            assert traces(home, marker) == []
        assert found(library.collection(), "walrus") == ["kept.md"] and "Traces" not in caplog.text
    assert ask_database(home, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.long
@pytest.mark.parametrize("state", ["closed", "copied while open", "older format"])
def test_a_read_only_home_can_be_listed_and_backed_up(disk, home, tiny, tmp_path, state):
    if state == "older format":
        shutil.unpack_archive(Path(__file__).parents[1] / "released/format_2.zip", tmp_path)
        shutil.copytree(home, disk / "home")
    with open_library(home, tiny) as library:
        if state != "older format":
            library.collection().add_text("walrus", "old.md")
        held = library.collections()
        if state == "copied while open":
            subprocess.run(["cp", "-r", home, disk / "home"], check=True)
            (disk / "home/library.sqlite3-shm").unlink()
    if state == "closed":
        shutil.copytree(home, disk / "home")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)

    with open_library(disk / "home", tiny) as library:
        assert library.collections() == held
        assert state == "older format" or found(library.collection(), "walrus") == ["old.md"]
        with pytest.raises(LibraryError, match="is read-only"):
            library.collection().add_text("otter", "new.md")
    for words in (["list"], ["backup", tmp_path / "saved.zip"]):
        command = in_new_process(*words, "--home", disk / "home")
        assert (command.returncode, command.stderr) == (0, "")
    with open_library(tmp_path / "elsewhere", tiny) as library:
        library.restore(tmp_path / "saved.zip")
        assert library.collections() == held


# The real command, which waits in its third batch of passages for as long as a file that it makes is there.
_HELD_IMPORT = """
import itertools, pathlib, sys, time
from h2o_pipeline.cli import main
from h2o_pipeline.library.encoders.embedder import Embedder

def held(self, texts, embed=Embedder.passage_vectors, batches=itertools.count(1)):
    if next(batches) == 3:
        (flag := pathlib.Path(sys.argv[1])).touch()
        while flag.exists():
            time.sleep(0.02)
    return embed(self, texts)

Embedder.passage_vectors = held
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.long
def test_sigterm_during_an_import_says_so_and_keeps_what_was_done(home, tiny, tmp_path, embedding):
    files = [write(tmp_path / "a.md", "walrus"), write(tmp_path / "b.md", sections(300, "otter"))]
    command = [sys.executable, "-c", _HELD_IMPORT, tmp_path / "held", "add", *files, "--json"]
    with subprocess.Popen(
        [*command, "--home", home, "--embedder", tiny], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        eventually(lambda: (tmp_path / "held").exists() or process.poll() is not None)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
    assert process.returncode == 130 and "goes on where it stopped" in err and "Traceback" not in err
    assert [json.loads(line)["document"] for line in out.splitlines()] == ["a.md"]
    assert (home / "chroma/seal.json").exists()
    with open_library(home, tiny) as library:
        assert [library.collection().add(file).status for file in files] == ["unchanged", "added"]
    assert len(embedding.texts) == 300 - 128


@pytest.mark.long
def test_an_upload_that_a_server_accepted_before_sigterm_goes_on_at_the_next_start(home, tiny, tmp_path, embedding):
    flags = [
        "--no-ui",
        "--json",
        "--port",
        "0",
        "--home",
        home,
        "--embedder",
        tiny,
        "--reranker",
        "none",
        "--reader",
        "none",
    ]
    command = [sys.executable, "-c", _HELD_IMPORT, tmp_path / "held", "serve", *flags]
    with (
        scripted() as engine,
        subprocess.Popen([*command, "--remote-url", engine.url], stdout=subprocess.PIPE) as process,
    ):
        try:
            url = json.loads(process.stdout.readline())["url"]
            upload = {"files": {"files": ("b.md", sections(300, "otter"))}, "data": {"wait": "false"}}
            accepted = httpx.post(f"{url}v1/collections/UserData/documents", **upload, trust_env=False, timeout=120)
            eventually((tmp_path / "held").exists)
        finally:
            process.terminate()
            (tmp_path / "held").unlink(missing_ok=True)
    assert (accepted.status_code, process.returncode) == (202, 0)
    with open_library(home, tiny) as library:
        library.imports.start()
        assert library.imports.wait(accepted.json()["data"][0]["id"]).state == "done"
        assert [(each.passages, each.complete) for each in library.collection().documents()] == [(300, True)]
    assert len(embedding.texts) <= 300 - 128


@pytest.mark.long
def test_a_server_on_a_full_disk_refuses_uploads_with_507_and_goes_on_answering_and_deleting(disk):
    upload, route = {"files": ("new.txt", "The otter sleeps.")}, "v1/collections/UserData"
    with (
        started(disk / "home", Script().loader()) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http,
    ):
        server.library.collection().add_text("The walrus is called Ned.", "old.txt")
        http.get("v1/collections").raise_for_status()  # a person's first request makes their MyData
        fill(disk)
        refused = http.post(f"{route}/documents", files=upload)
        assert refused.status_code == 507 and "is full" in refused.json()["error"]["message"]
        answer = http.post(f"{route}/ask", json={"question": "What is the walrus called?", "max_new_tokens": 8})
        assert answer.json()["passages"][0]["document"] == "old.txt"
        assert http.delete(f"{route}/documents/old.txt").is_success and traces(disk / "home", "called Ned") == []

        (disk / "ballast").unlink()
        assert http.post(f"{route}/documents", files=upload).json()["data"][0]["status"] == "added"
