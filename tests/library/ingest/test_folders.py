import shutil
import threading
from pathlib import Path

import pytest

from h2o_pipeline.accounts import Accounts
from h2o_pipeline.errors import LibraryError
from tests.accounts.helpers import chat_about
from tests.library.helpers import eventually, found, names, statuses, traces, write


@pytest.fixture
def folder(tmp_path, collection):
    write(tmp_path / "docs/a.txt", "walrus")
    write(tmp_path / "docs/sub/b.txt", "zqotter")
    assert statuses(collection.sync(tmp_path / "docs")) == [("a.txt", "added"), ("sub/b.txt", "added")]
    return tmp_path / "docs"


def test_every_file_of_a_folder_is_accounted_for_and_a_broken_one_costs_only_itself(collection, tmp_path):
    write(tmp_path / "broken.pdf", "%PDF-1.4 and no more"), write(tmp_path / ".git/config", "hidden")
    write(tmp_path / "z.txt", "walrus")
    (tmp_path / "program.bin").write_bytes(bytes(range(256)))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert statuses(collection.add_folder(tmp_path)) == [
        (".git", "skipped"),
        ("broken.pdf", "failed"),
        ("home", "skipped"),
        ("loop", "skipped"),
        ("program.bin", "skipped"),
        ("z.txt", "added"),
    ]


def test_sync_follows_additions_edits_and_deletions_and_leaves_other_documents(collection, folder, home):
    collection.add(write(folder.with_name("docs2") / "apart.txt", "lynx"))
    write(folder / "a.txt", "badger"), write(folder / "c.txt", "heron")
    shutil.rmtree(folder / "sub")
    assert statuses(collection.sync(folder)) == [("a.txt", "updated"), ("c.txt", "added"), ("sub/b.txt", "removed")]
    assert names(collection) == ["a.txt", "apart.txt", "c.txt"]
    assert found(collection, "walrus") == traces(home, "zqotter") == []


@pytest.mark.parametrize("nothing", ["", " \n"])
def test_a_blank_file_is_no_failure_and_an_emptied_one_loses_its_old_text(collection, folder, nothing):
    write(folder / "a.txt", nothing), write(folder / "new.txt", nothing)
    assert statuses(collection.sync(folder)) == [
        ("a.txt", "removed"),
        ("new.txt", "skipped"),
        ("sub/b.txt", "unchanged"),
    ]
    assert found(collection, "walrus") == []
    assert [status for _, status in statuses(collection.sync(folder))] == ["skipped", "skipped", "unchanged"]
    write(folder / "a.txt", "badger")
    assert ("a.txt", "added") in statuses(collection.sync(folder))


def test_a_rename_keeps_the_vectors_and_changes_the_name_that_is_searched(collection, folder, embedding):
    (folder / "a.txt").rename(folder / "sub/arctic.txt")
    changes = [("a.txt", "removed"), ("sub/arctic.txt", "added"), ("sub/b.txt", "unchanged")]
    assert statuses(collection.sync(folder)) == changes
    assert found(collection, "arctic") == found(collection, "walrus") == ["sub/arctic.txt"]
    assert embedding.texts == []


def test_text_stays_until_the_last_file_with_it_is_deleted(collection, folder):
    shutil.copy(folder / "a.txt", folder / "copy.txt")
    list(collection.sync(folder))
    (folder / "a.txt").unlink()
    list(collection.sync(folder))
    assert found(collection, "walrus") == ["copy.txt"]
    (folder / "copy.txt").unlink()
    list(collection.sync(folder))
    assert found(collection, "walrus") == []


def test_a_missing_folder_or_an_empty_one_in_its_place_deletes_nothing(collection, folder):
    folder.rename(folder.with_name("away"))
    for why in ("not a folder that can be found", "is empty and is not the folder"):
        with pytest.raises(LibraryError, match=why):
            list(collection.sync(folder))
        folder.mkdir(exist_ok=True)
    assert names(collection) == ["a.txt", "sub/b.txt"]


def test_a_folder_that_was_really_emptied_is_mirrored(collection, folder):
    (folder / "a.txt").unlink(), shutil.rmtree(folder / "sub")
    assert statuses(collection.sync(folder)) == [("a.txt", "removed"), ("sub/b.txt", "removed")]


def test_a_subfolder_that_cannot_be_read_keeps_its_documents(collection, folder, monkeypatch):
    def iterdir(path, real=Path.iterdir):
        if path.name == "sub":
            raise PermissionError(13, "Permission denied")  # chmod would not stop root
        return real(path)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert statuses(collection.sync(folder)) == [("a.txt", "unchanged"), ("sub", "failed")]
    assert names(collection) == ["a.txt", "sub/b.txt"]


def test_watching_reports_each_change_once_and_outlasts_a_missing_folder(collection, folder, caplog):
    stop, seen = threading.Event(), []
    watcher = threading.Thread(target=lambda: seen.extend(collection.watch(folder, stop=stop, every=0.05)))
    watcher.start()
    try:
        eventually(lambda: len(seen) == 2)
        write(folder / "broken.pdf", "%PDF-1.4 and no more"), write(folder / "a.txt", "badger")
        eventually(lambda: len(seen) == 4)
        away = folder.rename(folder.with_name("away"))
        eventually(lambda: "Still watching" in caplog.text)
        (away / "a.txt").rename(away / "c.txt")
        away.rename(folder)
        eventually(lambda: len(seen) == 6)
        (folder / "sub/b.txt").unlink()
        eventually(lambda: len(seen) == 7)
    finally:
        stop.set()
        watcher.join()
    assert statuses(seen[2:]) == [
        ("a.txt", "removed"),
        ("a.txt", "updated"),
        ("broken.pdf", "failed"),
        ("c.txt", "added"),
        ("sub/b.txt", "removed"),
    ]


def look(collection, folder):
    (stop := threading.Event()).set()
    return statuses(collection.watch(folder, stop=stop))


@pytest.mark.parametrize(
    ("text", "is_kept"), [("The well is 31 metres deep.\nIt was cleaned in June.", True), ("The barn is red.", False)]
)
def test_answers_follow_a_file_that_was_both_renamed_and_edited(library, collection, tmp_path, text, is_kept):
    file = write(tmp_path / "farm/well.txt", "The well is 31 metres deep.")
    look(collection, file.parent)
    chat = chat_about(user := Accounts(library).session_of(), "31 metres.", UserData=["well.txt"])
    write(file.rename(file.with_name("new.txt")), text)
    look(collection, file.parent)
    [turn] = user.chats.load(chat)
    assert names(collection) == ["new.txt"] and bool(turn.reply) == is_kept
    assert [(each.name, each.changed) for each in turn.cited.values()] == [("new.txt", True)] * is_kept


def test_a_deleted_file_stays_out_when_it_is_both_renamed_and_edited_until_it_is_let_in(collection, tmp_path):
    file = write(tmp_path / "farm/cellar.txt", "The code is 4471.")
    look(collection, file.parent)
    collection.remove("cellar.txt")
    write(file.rename(file.with_name("new.txt")), "The code is 4471, still.")
    write(file.with_name("other.txt"), "The barn is red.")
    assert look(collection, file.parent) == [("new.txt", "skipped"), ("other.txt", "added")]
    collection.readmit()
    assert ("new.txt", "added") in look(collection, file.parent)
