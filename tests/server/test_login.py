"""What the sign-in page says and keeps, on a real server with plain routes."""

import pytest

from h2o_pipeline.accounts import logins
from h2o_pipeline.server.address import listen
from h2o_pipeline.server.auth import Gate
from h2o_pipeline.server.http import application, running
from h2o_pipeline.settings import ServerSettings
from tests.accounts.helpers import PASSWORD
from tests.server.test_guard import BOB, BROWSER, ROUTES, serve  # noqa: F401


def told(client):
    """What a reload of the page says."""
    return client.get("", headers=BROWSER, follow_redirects=True).text


@pytest.mark.parametrize("public", [False, True])
def test_a_visitor_who_comes_in_again_stays_the_same_visitor(serve, client_of, public):  # noqa: F811
    url, gate = serve(share=True, public=public)
    client = client_of(url, passphrase=gate.passphrase or "")
    first = client.get("").json()
    assert "still signed in as a visitor" in client.get("login").text
    assert client.post("login", data={"passphrase": "a slip"}).status_code == 403
    assert client.post("login", data={"passphrase": gate.passphrase or ""}).status_code == 303
    assert client.get("").json() == first


def test_only_the_holder_of_an_ended_login_is_told_why(serve, accounts, member, client_of, monkeypatch):  # noqa: F811
    url, _ = serve(share=True, public=True)  # where they could be made a visitor without a word
    owner = client_of(url, username="ann", password=PASSWORD)
    changed = client_of(url, **BOB)
    accounts.set_password("bob", PASSWORD)
    left = client_of(url, **BOB)
    accounts.logins.end(*left.cookies.values())
    with monkeypatch.context() as patch:
        patch.setattr(logins, "LOGIN_LIFE", -logins.LOGIN_LIFE)
        old = client_of(url, **BOB)
    assert "login expired" in told(old)
    removed = client_of(url, **BOB)  # which also clears the expired login away
    accounts.remove("bob")
    accounts.remove("ann")
    causes = {changed: "password was changed", left: "another tab", old: "login expired", removed: "was removed"}
    for client, cause in (causes | {owner: "was removed"}).items():
        assert cause in told(client) and "bob" not in told(client)
    assert 'role="status"' not in client_of(url).get("login").text


def test_a_visitor_is_told_of_time_that_ran_out_and_of_a_withdrawn_link(accounts, library, client_of):
    gate = Gate(accounts, ServerSettings(share=True))
    with listen(ServerSettings(port=0)) as listener, running(application(ROUTES), gate, listener) as url:
        late = client_of(url, passphrase=gate.passphrase)
        with library.store.database.write() as db:
            db.execute("UPDATE people SET expires = 1 WHERE role = 'visitor'")
        accounts.visitors.expire()
        assert "time as a visitor has expired" in told(late)
        client = client_of(url, passphrase=gate.passphrase)
    with (
        listen(ServerSettings(port=0)) as listener,
        running(application(ROUTES), Gate(accounts, ServerSettings(share=True)), listener) as client.base_url,
    ):
        assert "was withdrawn" in told(client)


def test_signing_in_leads_back_to_the_chat_and_nowhere_else(serve, member, client_of):  # noqa: F811
    client, place = client_of(serve()[0]), "?collection=7&chat=abc"
    assert client.get(place, headers=BROWSER).headers["location"] == f"login{place}"
    assert 'action="login?collection=7&amp;chat=abc"' in client.get(f"login{place}").text
    assert client.post(f"login{place}&next=//other.test", data=BOB).headers["location"] == f"./{place}"


def test_a_tab_cannot_act_as_whoever_signed_in_after_it_opened(serve, member, client_of):  # noqa: F811
    client = client_of(serve()[0], **BOB)
    tab = {"X-H2O-Person": client.get("").headers["X-H2O-Person"]}
    assert client.get("ask", headers=tab).status_code == 200
    client.post("login", data={"username": "ann", "password": PASSWORD})
    assert client.get("ask", headers=tab).status_code == 401
    assert "Someone else signed in" in client.get("login", params={"ended": tab["X-H2O-Person"]}).text
