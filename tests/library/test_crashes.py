import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from h2o_pipeline.doctor import library as doctor
from h2o_pipeline.settings import LibrarySettings, Settings
from tests.library.crashing import SIZES, STEPS, text_of
from tests.library.helpers import ask_database, eventually, open_library, traces


def after(steps):
    return {name: marker for name, marker in dict(STEPS[:steps]).items() if marker}


def whole_documents(collection):
    """The marker of each document, which must have all of one version and nothing of another."""
    markers = {}
    for document in collection.documents():
        (marker,) = [marker for marker in SIZES if collection.original(document.name).read_text() == text_of(marker)]
        assert [f"zq{marker}" in passage.text for passage in collection.passages(document.name)] == [True] * SIZES[
            marker
        ]
        markers[document.name] = marker
    for marker, size in SIZES.items():
        hits = collection.search(f"zq{marker}", 1000, keywords_only=True)
        assert len(hits) == (size if marker in markers.values() else 0)
    return markers


def check(folder, embedder):
    home, acknowledged = folder / "home", len((folder / "acknowledged").read_text().split())
    with open_library(home, embedder) as library:
        collection = library.collection()
        assert whole_documents(collection) in (after(acknowledged), after(acknowledged + 1))
        library.imports.start()
        eventually(lambda: not any(job.active for job in library.imports.jobs()))
        markers = whole_documents(collection)
        assert markers in (after(acknowledged), after(acknowledged + 1))
        assert all(document.complete for document in collection.documents())
        by_vector = collection.search("xylophone", 1000)
        assert len(by_vector) == sum(SIZES[marker] for marker in markers.values())
    if markers == after(len(STEPS)):
        assert traces(home, "zqbone") == []
    assert ask_database(home, "PRAGMA integrity_check") == [("ok",)]
    assert ask_database(home, "PRAGMA foreign_key_check") == []


def test_kill_9_leaves_every_document_whole_or_absent_and_every_acknowledged_one_present(tmp_path, tiny, full):
    seeds = [str(seed) for seed in range(50 if full else len(STEPS))]
    command = [sys.executable, "-m", "tests.library.crashing", tmp_path, tiny, *seeds]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True)
    assert json.loads(run.stdout) == [-signal.SIGKILL] * len(seeds)
    for seed in seeds:
        check(tmp_path / seed, tiny)


# Kills itself as soon as the named method has first returned.
_KILLED = """
import os, pkgutil, signal, sys
from h2o_pipeline.cli import main

owner, method = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
real = getattr(owner, method)
setattr(owner, method, lambda *given: (real(*given), os.kill(os.getpid(), signal.SIGKILL)))
main(sys.argv[3:])
"""


@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "owner", "method"),
    [
        ("backup", "h2o_pipeline.library.storage.backup", "_copy"),
        ("backup", "h2o_pipeline.library.storage.backup", "_add_library"),
        ("restore", "h2o_pipeline.library.storage.restore", "_extract_files"),
        ("restore", "h2o_pipeline.library.storage.home:Originals", "keep"),
    ],
)
def test_what_a_killed_backup_or_restore_left_is_reported_and_then_deleted(
    home, tiny, tmp_path, command, owner, method
):
    def statuses():
        return {each.status for each in doctor.library(Settings(library=LibrarySettings(home)))}

    (folder := tmp_path / "backups").mkdir()
    with open_library(home, tiny) as library:
        library.collection().add_text("zqremoved", "a.txt")
        if command == "restore":
            library.backup(folder / "backup.zip")
            library.collection().remove("a.txt")
    before = list(folder.iterdir())
    words = [owner, method, command, folder / "backup.zip", "--home", home]
    assert subprocess.run([sys.executable, "-c", _KILLED, *words]).returncode == -signal.SIGKILL
    assert statuses() == {"warning"} and not list(folder.rglob("*.sqlite3"))
    with open_library(home, tiny) as library:
        if command == "backup":
            library.collection().remove("a.txt")
    assert (statuses(), traces(home, "zqremoved"), list(folder.iterdir())) == ({"ok"}, [], before)
