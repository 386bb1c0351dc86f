import importlib.util
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from h2o_pipeline.accounts import AccessError, RateLimitError, logins, visitors
from h2o_pipeline.errors import H2OError, LibraryError, SettingError
from tests.accounts.helpers import PASSWORD, chat_about, put, shown
from tests.library.helpers import ask_database, names, traces


def test_the_first_account_is_the_owner_and_keeps_what_came_before_it(accounts):
    put(accounts.session_of(), "MyData", "Written before any account.")
    chat = chat_about(accounts.session_of(), "An early reply")
    ann, bob = accounts.add("Ann", PASSWORD), accounts.add("bob", PASSWORD)
    assert [(person.name, person.role) for person in accounts.people()] == [("ann", "owner"), ("bob", "member")]
    assert names(accounts.session_of(ann).read("MyData")) == ["note.txt"]
    assert [one.id for one in accounts.session_of(ann).chats.list()] == [chat]
    assert not names(accounts.session_of(bob).read("MyData")) and not accounts.session_of(bob).chats.list()


@pytest.mark.parametrize("name", ["", "a b", "a/b", "(shared)", "-x", "x" * 65, "a\nb", "\udcff", "ANN", "ａｎｎ"])
def test_a_bad_or_taken_name_is_refused(accounts, owner, name):
    with pytest.raises(H2OError, match=r"cannot name an account|already an account"):
        accounts.add(name, PASSWORD)


def test_passwords_are_salted_scrypt_hashes_at_full_cost():
    spec = importlib.util.spec_from_file_location("unpatched", logins.__file__)
    spec.loader.exec_module(real := importlib.util.module_from_spec(spec))
    stored = real.hashed("café au lait")
    assert stored.startswith("scrypt$32768$8$3$")
    assert real.matches("cafe\u0301 au lait", stored)
    assert logins.hashed(PASSWORD) != logins.hashed(PASSWORD)
    with pytest.raises(SettingError, match="Use 8 to"):
        real.hashed("short")


def test_no_password_cookie_or_key_is_on_the_disk(accounts, owner, home):
    secrets = [PASSWORD, accounts.sign_in("ann", PASSWORD), accounts.keys.create(owner.person)]
    assert [traces(home, secret) for secret in secrets] == [[], [], []]


def attempt(accounts, name, password):
    try:
        return accounts.sign_in(name, password) and "in"
    except AccessError as error:
        return "wait" if isinstance(error, RateLimitError) else str(error)


def test_guesses_are_throttled_by_name_whether_or_not_it_exists(accounts, member, monkeypatch):
    with ThreadPoolExecutor(8) as pool:
        known = sorted(pool.map(lambda n: attempt(accounts, "BOB" if n % 2 else "bob", f"guess {n}"), range(8)))
    assert known == sorted(attempt(accounts, "nobody", f"guess {n}") for n in range(8))
    assert known.count("wait") == 3
    assert attempt(accounts, "bob", PASSWORD) == "wait"
    assert [attempt(accounts, "ann", PASSWORD) for _ in range(8)] == ["in"] * 8
    later = time.monotonic() + 301
    monkeypatch.setattr(visitors.time, "monotonic", lambda: later)
    assert attempt(accounts, "bob", PASSWORD) == "in"


def test_guesses_spread_over_many_names_are_throttled_too(accounts, owner):
    assert [attempt(accounts, f"name{n}", "a guess") for n in range(202)].count("wait") == 2


def test_a_new_password_ends_logins_and_lifts_a_block(accounts, member):
    cookie, others = accounts.sign_in("bob", PASSWORD), accounts.sign_in("ann", PASSWORD)
    assert [attempt(accounts, "bob", "a guess") for _ in range(6)][-1] == "wait"
    accounts.set_password("bob", "another one")
    assert accounts.logins.person(cookie) is None and accounts.logins.person(others).name == "ann"
    assert attempt(accounts, "bob", PASSWORD) != "in" and attempt(accounts, "bob", "another one") == "in"


def test_a_login_expires(accounts, owner, home):
    cookie = accounts.sign_in("ann", PASSWORD)
    ask_database(home, f"UPDATE logins SET expires = {time.time() - 1}")
    assert accounts.logins.person(cookie) is None


def test_removing_a_member_erases_what_was_private_and_leaves_what_was_shared(accounts, owner, member, home):
    put(member, "MyData", "The okapi is private.")
    chat_about(member, "The narwhal is private.")
    member.create_collection("Team", private=False)
    put(member, "Team", "For everyone.")
    cookie, key = accounts.sign_in("bob", PASSWORD), accounts.keys.create(member.person)
    accounts.remove("bob")
    assert accounts.logins.person(cookie) is None and accounts.keys.person(key) is None
    assert traces(home, "okapi") == traces(home, "narwhal") == []
    assert names(owner.read("Team")) == ["note.txt"]
    with pytest.raises(AccessError, match="has ended"):
        member.read("Team")
    namesake = accounts.session_of(accounts.add("bob", PASSWORD))
    assert shown(namesake) == ["UserData", "Team", "MyData"] and not namesake.collections()[1].manageable


def test_the_owner_goes_last_and_keeps_their_documents(accounts, owner, member):
    put(owner, "MyData", "Still mine.")
    with pytest.raises(LibraryError, match="Remove the other accounts first"):
        accounts.remove("ann")
    key = accounts.keys.create(owner.person)
    accounts.remove("bob")
    accounts.remove("ann")
    assert accounts.people() == [] and accounts.keys.person(key) is None
    assert names(accounts.session_of().read("MyData")) == ["note.txt"]
