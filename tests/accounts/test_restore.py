"""A restore loses nothing unasked, and gives nobody access that was taken away."""

import sqlite3
from contextlib import closing

import pytest

from h2o_pipeline.accounts import AccessError, Accounts, Turn
from h2o_pipeline.errors import LibraryError
from h2o_pipeline.library.storage import restore
from tests.accounts.helpers import PASSWORD, chat_about, put, shown
from tests.library.helpers import ask_database, names, open_library


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


def lost(library, file):
    return {each.kind: each.count for each in library.preview_restore(file).lost}


def test_later_turns_empty_collections_and_unfinished_imports_are_not_lost_unasked(library, home, member, file):
    chat = chat_about(member, "First")
    library.backup(file)
    assert lost(library, file) == {}
    member.chats.append(chat, Turn("And then?", {"text": "Second"}))
    place = library.create_collection("Empty").id
    job = "INSERT INTO jobs (id, collection_id, name, digest, state) VALUES ('1', {}, 'a.pdf', '', 'locked')"
    ask_database(home, job.format(place))
    assert library.preview_restore(file).sentences[0] == (
        "This erases 1 unfinished import (a.pdf), 1 collection (Empty), 1 question and 1 answer."
    )
    with pytest.raises(LibraryError, match=r"a\.pdf.*Empty.*questions.*--replace"):
        library.restore(file)
    assert len(member.chats.load(chat)) == 2
    library.restore(file, replace=True)
    assert len(member.chats.load(chat)) == 1


def test_a_turn_is_not_taken_for_the_one_that_an_earlier_restore_gave_up(library, member, file, tmp_path):
    chat = chat_about(member, "First")
    library.backup(file)
    member.chats.append(chat, Turn("And then?", {"text": "Second"}))
    library.backup(tmp_path / "later.zip")
    library.restore(file, replace=True)
    member.chats.append(chat, Turn("And then?", {"text": "Another"}))
    assert lost(library, tmp_path / "later.zip") == {"question": 1, "answer": 1}


def test_titles_ticks_settings_and_files_left_out_stay_as_they_are(library, home, member, file):
    put(member, "MyData", "The okapi.")
    chat, key = chat_about(member, "First"), member.read("MyData").document("note.txt").key
    library.backup(file)
    member.chats.rename(chat, "Renamed")
    member.chats.set_unticked(chat, [key]), member.chats.set_unticked(None, [key])
    ask_database(home, """UPDATE people SET choices = '{"k": 9}'""")
    ask_database(home, "INSERT INTO left_out SELECT id, 'mark' FROM collections")
    before = [ask_database(home, f"SELECT * FROM {table} ORDER BY 1") for table in ("people", "chats", "left_out")]
    library.restore(file)
    assert [
        ask_database(home, f"SELECT * FROM {each} ORDER BY 1") for each in ("people", "chats", "left_out")
    ] == before


def test_a_removed_account_comes_back_closed_and_apart_from_its_namesake(library, accounts, member, file):
    put(member, "MyData", "The okapi.", "secret.txt")
    chat, key = chat_about(member, "First"), accounts.keys.create(member.person)
    library.backup(file)
    accounts.remove("bob")
    accounts.add("bob", "another password")
    said = " ".join(library.preview_restore(file).sentences)
    assert "erases 1 account (bob)" in said and "Nobody can sign in as bob-2" in said and "secret" not in said
    library.restore(file, replace=True)

    assert ([each.name for each in accounts.closed()], accounts.keys.person(key)) == (["bob-2"], None)
    for name, password in (("bob", PASSWORD), ("bob-2", PASSWORD), ("bob-2", "another password")):
        with pytest.raises(AccessError):
            accounts.sign_in(name, password)
    with pytest.raises(LibraryError, match="closed account"):
        accounts.add("bob-2", PASSWORD)
    newcomer = accounts.session_of(accounts.add("bob", PASSWORD))
    assert names(newcomer.read("MyData")) == newcomer.chats.list() == []

    accounts.set_password("bob-2", "a third password")
    reopened = accounts.session_of(accounts.logins.person(accounts.sign_in("bob-2", "a third password")))
    assert names(reopened.read("MyData")) == ["secret.txt"] and reopened.chats.load(chat)
    assert accounts.keys.person(key) is None


def test_an_owner_who_gave_up_the_login_gets_no_old_password_and_is_not_locked_out(library, accounts, member, file):
    key = accounts.keys.create(accounts.owner())
    library.backup(file)
    accounts.remove("bob"), accounts.remove("ann")
    library.restore(file)
    assert (accounts.people(), accounts.keys.person(key)) == ([], None)
    with pytest.raises(LibraryError, match="owner has no account"):
        accounts.set_password("bob", PASSWORD)


def test_a_collection_gets_the_narrower_of_its_audiences_even_after_it_was_deleted(library, file, tmp_path):
    opened = ("Closed", "Deleted", "Deleted private", "Open", "Private")
    for name in opened:
        library.create_collection(name)
        library.set_visibility(name, open_to_visitors=True)
    library.create_collection("Shared since", private=True)
    library.backup(file)
    library.set_visibility("Shared since", private=False)
    for name in ("Closed", "Deleted"):
        library.set_visibility(name, open_to_visitors=False)
    for name in ("Private", "Deleted private"):
        library.set_visibility(name, private=True)
    library.delete_collection("Deleted"), library.delete_collection("Deleted private")
    said = library.preview_restore(file).sentences
    assert "Shared since will be seen by the owner alone, in place of every account." in said
    assert "Deleted comes back, and is seen by every account." in said
    library.restore(file)
    private = dict.fromkeys(("Deleted private", "Private", "Shared since"), "private")
    assert library.audiences() == private | {"Open": "open to visitors"}


def test_a_collection_that_a_restore_erased_comes_back_as_private_as_it_last_was(library, file, tmp_path):
    library.backup(tmp_path / "empty.zip")
    library.create_collection("Taxes")
    library.backup(file)
    library.set_visibility("Taxes", private=True)
    library.restore(tmp_path / "empty.zip", replace=True)
    library.restore(file)
    assert library.audiences() == {"Taxes": "private"}


def test_what_passed_to_the_owner_stays_theirs_under_a_free_name(library, accounts, owner, member, file):
    member.create_collection("Diary", private=True), owner.create_collection("Diary", private=True)
    library.backup(file)
    library.set_visibility("bob/Diary", private=False)
    accounts.remove("bob")
    library.restore(file)
    accounts.set_password("bob", PASSWORD)
    assert shown(owner) == ["UserData", "MyData", "Diary", "Diary (2)"] and shown(member) == ["UserData", "MyData"]


def test_on_a_new_machine_all_comes_back_but_the_login_set_there_stays(library, accounts, member, file, tiny, tmp_path):
    library.collection(), library.set_visibility("UserData", open_to_visitors=True)
    key = accounts.keys.create(member.person)
    library.backup(file)
    with open_library(tmp_path / "elsewhere", tiny) as other:
        there = Accounts(other)
        shown(there.session_of(there.add("bob", "the new machine's")))
        assert not other.preview_restore(file).same_library
        other.restore(file)
        assert other.audiences()["UserData"] == "open to visitors"
        assert there.logins.person(there.sign_in("bob", "the new machine's")).role == "owner"
        assert there.sign_in("bob-2", PASSWORD) and there.keys.person(key).id == member.person.id
        there.keys.revoke(key)
        other.restore(file)
        assert there.keys.person(key) is None


def test_no_write_gets_in_between_the_check_and_the_swap(library, home, member, file, monkeypatch):
    library.backup(file)
    checked, check = [], restore.require_no_loss

    def then_write(*arguments):
        check(*arguments)
        other = sqlite3.connect(home / "library.sqlite3", timeout=0)
        with closing(other), pytest.raises(sqlite3.OperationalError, match="locked"):
            other.execute("BEGIN IMMEDIATE")
        checked.append(True)

    monkeypatch.setattr(restore, "require_no_loss", then_write)
    library.restore(file)
    assert checked == [True]


def test_consent_covers_only_what_was_previewed(library, member, file):
    library.backup(file)
    chat_about(member, "First")
    preview = library.preview_restore(file)
    chat_about(member, "Second")
    with pytest.raises(LibraryError, match="meanwhile"):
        library.restore(file, replace=True, previewed=preview)
    assert len(member.chats.list()) == 2
