import zipfile

import pytest

from h2o_pipeline.accounts import AccessError, Accounts
from h2o_pipeline.errors import LibraryError
from tests.accounts.helpers import PASSWORD, chat_about, put
from tests.library.helpers import found, open_library


def test_a_backup_holds_accounts_and_chats_but_no_visitor_and_no_login(
    library, accounts, member, visitor, tiny, tmp_path
):
    put(member, "MyData", "The okapi.")
    chat = chat_about(member, "The okapi.", MyData=["note.txt"])
    library.imports.wait(visitor.paste("MyData", "The walrus."))
    chat_about(visitor, "The walrus.")
    cookie, key = accounts.sign_in("bob", PASSWORD), accounts.keys.create(member.person)
    library.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(b"walrus" in archive.read(name) for name in archive.namelist())
    with open_library(tmp_path / "elsewhere", tiny) as other:
        other.restore(tmp_path / "backup.zip")
        restored = Accounts(other)
        assert restored.logins.person(cookie) is None and restored.sign_in("bob", PASSWORD)
        bob = restored.session_of(restored.keys.person(key))
        assert found(bob.read("MyData"), "okapi") and bob.chats.load(chat)[0].reply
        bob.remove("MyData", "note.txt")
        assert bob.chats.load(chat)[0].reply is None
    library.restore(tmp_path / "backup.zip")  # a visitor's things are no reason to ask for --replace


def test_a_restore_brings_back_no_old_password_or_revoked_key(library, accounts, member, tmp_path):
    old = accounts.keys.create(member.person)
    library.backup(tmp_path / "backup.zip")
    accounts.keys.revoke(old)
    accounts.set_password("bob", "a new password")
    new = accounts.keys.create(member.person)
    library.restore(tmp_path / "backup.zip")
    assert accounts.keys.person(old) is None and accounts.keys.person(new).name == "bob"
    with pytest.raises(AccessError):
        accounts.sign_in("bob", PASSWORD)


def test_a_restore_asks_before_losing_accounts_or_chats_and_never_removes_the_login(library, accounts, tmp_path):
    library.backup(tmp_path / "backup.zip")
    chat_about(accounts.session_of(), "Later")
    with pytest.raises(LibraryError, match="lacks 1 of the library's chats"):
        library.restore(tmp_path / "backup.zip")
    for name in ("ann", "bob"):
        accounts.add(name, PASSWORD)
    with pytest.raises(LibraryError, match="accounts, such as bob"):
        library.restore(tmp_path / "backup.zip")
    library.restore(tmp_path / "backup.zip", replace=True)
    assert [person.name for person in accounts.people()] == ["ann"] and accounts.sign_in("ann", PASSWORD)
