"""What earlier releases stored. The scripts beside this file wrote it, with those releases' code."""

import json
import shutil
from pathlib import Path

import pytest

from h2o_pipeline.accounts import Accounts
from h2o_pipeline.library import Library
from h2o_pipeline.server.ui.turns import from_turn
from h2o_pipeline.settings import LibrarySettings
from tests.accounts.helpers import PASSWORD, shown
from tests.library.helpers import ask_database, found, names
from tests.released import write_format_2
from tests.released.write_format_1 import contents


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return json.loads((tmp_path / "contents.json").read_text())


def test_a_library_that_the_release_of_format_1_wrote_opens_whole(format_1, home):
    assert ask_database(home, "PRAGMA user_version") == [(1,)]
    vectors = ask_database(home, "SELECT * FROM vectors")
    with Library(LibrarySettings(home=home, reranker="none")) as library:
        assert contents(library) == format_1
        assert ask_database(home, "SELECT * FROM vectors") == vectors
        accounts = Accounts(library)
        ann, bob = (accounts.session_of(accounts.add(name, PASSWORD)) for name in ("ann", "bob"))
        assert found(ann.read("MyData"), "okapi") and not names(bob.read("MyData"))
        assert shown(bob) == ["UserData", "Taxes", "MyData"]
        assert shown(accounts.session_of(accounts.visitors.arrive())) == ["MyData"]
        [job] = [one for one in bob.jobs("UserData") if one.state == "locked"]
        bob.unlock(job.id, "sesame")
        assert library.imports.wait(job.id).status == "added"
    assert ask_database(home, "PRAGMA foreign_key_check") == []


def test_a_backup_of_format_1_is_restored_whole_and_leaves_the_login_on(format_1, tmp_path):
    with Library(LibrarySettings(home=tmp_path / "new", reranker="none")) as library:
        (accounts := Accounts(library)).add("ann", PASSWORD)
        library.restore(tmp_path / "backup.zip")
        assert contents(library) == format_1
        assert accounts.sign_in("ann", PASSWORD) and library.audiences() == {"MyData": "private"}


@pytest.mark.parametrize("is_restored", [False, True], ids=["home", "backup"])
def test_what_the_release_of_format_2_wrote_opens_whole(is_restored, tmp_path, home):
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    then = json.loads((tmp_path / "contents.json").read_text())
    with Library(LibrarySettings(home=tmp_path / "new" if is_restored else home, reranker="none")) as library:
        if is_restored:
            library.restore(tmp_path / "backup.zip")
        assert (contents(library), write_format_2.people(library)) == (then["documents"], then["people"])
        accounts = Accounts(library)
        assert accounts.sign_in("bob", write_format_2.PASSWORD) and accounts.keys.person(then["key"]).name == "bob"
        chats = accounts.session_of(accounts.person("bob")).chats
        [turn] = chats.load(chats.list()[0].id)
    assert json.loads(json.dumps(from_turn(turn).answer.to_json())).items() >= then["answer"].items()
    assert then["answer"]["found"] and (is_restored or write_format_2.labels(home) == then["labels"] == ["welding"])
