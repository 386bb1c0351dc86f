"""In Chromium: a login that ends, a server that stops behind a proxy, and files that are still being sent."""

import pytest
from playwright.sync_api import expect

from h2o_pipeline.accounts import session
from tests.accounts.conftest import cheap_hashes  # noqa: F401
from tests.accounts.helpers import PASSWORD
from tests.library.helpers import eventually
from tests.server.nginx import free_port, nginx
from tests.server.ui.browsing import ask, button, send, tick_box, upload
from tests.server.ui.serving import Script, started

TYPED = "And what does the okapi eat?"


def notes(count):
    return {f"note {number}.txt": f"Locker {number} holds a spare key." for number in range(count)}


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_contain_text(name)


def box(page):
    return page.locator("#question textarea")


def test_a_reload_while_files_are_sent_warns_and_then_names_them(visit, collection, monkeypatch):
    page, warnings = visit(), []
    send(page, "why " * 100_000)
    expect(page.locator("#notice")).to_contain_text("399,999 characters")
    assert len(box(page).input_value()) == 400_000
    box(page).fill(TYPED)
    monkeypatch.setattr(session, "MOST_WAITING", 0)
    upload(page, notes(3))
    expect(page.locator("#sending")).to_contain_text("Waiting to send note 0.txt, and 2 more")
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    expect(page.locator("#unsent")).to_contain_text("3 files were not sent")
    assert warnings == ["beforeunload"] and page.locator("#unsent pre").inner_text().splitlines() == list(notes(3))
    expect(box(page)).to_have_value(TYPED)
    monkeypatch.undo()
    upload(page, notes(3))
    expect(tick_box(page, "note 2.txt")).to_be_visible()
    expect(page.locator("#unsent")).to_be_hidden()


@pytest.mark.long
def test_a_thousand_files_all_arrive_though_only_some_may_wait(visit, collection, monkeypatch):
    page, statuses = visit(), set()
    monkeypatch.setattr(session, "MOST_WAITING", 0)
    page.on("response", lambda response: statuses.add(response.status))
    upload(page, {"large.txt": "Spare key. " * 1000 + " " * 1_000_000} | notes(999))
    expect(page.locator("#sending")).to_contain_text("Waiting to send large.txt, and 999 more")
    monkeypatch.undo()
    expect(page.locator("#sending")).to_be_empty(timeout=900_000)
    eventually(lambda: len(collection.documents()) == 1000)
    assert 429 in statuses


@pytest.mark.long
def test_a_question_whose_tab_is_closed_leaves_the_queue(visit, server, script):
    page = visit()
    with server.models.queue.joined("an earlier question"):
        send(page, "Hello?")
        expect(page.locator("#running")).to_contain_text("number 1 in the queue")
        page.close()
        eventually(lambda: server.models.queue.length == 1)
    assert not script.streams


@pytest.mark.long
def test_a_visitor_who_presses_back_and_types_the_passphrase_again_keeps_their_files(profile, requests, tmp_path):
    with started(tmp_path, Script().load, share=True) as server:
        (page := profile.new_page()).goto(server.url)
        page.get_by_label("Passphrase").fill(server.gate.passphrase)
        page.keyboard.press("Enter")
        upload(page, notes(1))
        expect(tick_box(page, "note 0.txt")).to_be_visible()
        page.go_back()
        expect(page.get_by_role("status")).to_have_text("You are still signed in as a visitor.")
        page.get_by_label("Passphrase").fill(server.gate.passphrase)
        page.keyboard.press("Enter")
        expect(tick_box(page, "note 0.txt")).to_be_visible()


@pytest.mark.long
def test_an_ended_login_says_why_and_the_work_comes_back_only_to_its_person(profile, requests, tmp_path):
    with started(tmp_path, Script("Hello, Bob.").load) as server:
        server.accounts.add("ann", PASSWORD)
        bob = server.accounts.session_of(server.accounts.add("bob", PASSWORD))
        bob.create_collection("Diary")
        (page := profile.new_page()).goto(f"{server.url}?collection={bob.read('Diary').id}")
        sign_in(page, "bob")
        ask(page, "Hello?")
        address = page.url
        server.accounts.set_password("bob", "another horse")
        box(page).fill(TYPED)
        expect(page.get_by_role("status").filter(has_text="your password was changed")).to_be_visible()
        sign_in(page, "bob", "another horse")
        expect(page.locator("#saved")).to_contain_text("Hello, Bob.")
        expect(box(page)).to_have_value(TYPED)
        assert page.url == address and f"collection={bob.read('Diary').id}" in address

        other = {"username": "ann", "password": PASSWORD}
        page.request.post(f"{server.url}login", form=other)  # as in another tab
        expect(page.get_by_text("Someone else signed in")).to_be_visible()
        page.request.post(f"{server.url}logout")
        page.reload()
        expect(page.get_by_text("signed out in another tab")).to_be_visible()
        sign_in(page, "ann")
        expect(page.locator("#saved .welcome")).to_be_visible()
        expect(box(page)).to_have_value("")
        assert "Bob" not in page.content() and TYPED not in page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.long
def test_behind_a_proxy_a_stopped_server_is_told_and_nothing_typed_or_chosen_is_lost(browser, tmp_path):
    port, script = free_port(), Script("Hello.")
    url, home = f"https://localhost:{port}/docs/", tmp_path / "home"
    with (
        browser.new_context(ignore_https_errors=True) as context,
        nginx(tmp_path, port, f"http://127.0.0.1:{(inner := free_port())}/"),
    ):
        context.set_default_timeout(90_000)
        page = context.new_page()
        with started(home, script.load, inner, proxy_url=url) as server:
            ann = server.accounts.session_of(server.accounts.add("ann", PASSWORD))
            ann.create_collection("Diary")
            page.goto(f"{url}?collection={ann.read('Diary').id}")
            sign_in(page, "ann")
            ask(page, "Hello?")
        expect(page.locator("#away")).to_be_visible()
        send(page, TYPED)
        upload(page, notes(2))
        expect(page.locator("#unsent")).to_contain_text("2 files were not sent")
        assert "SyntaxError" not in page.locator("body").inner_text()
        with started(home, script.load, inner, proxy_url=url) as server:
            expect(page.locator("#away")).to_be_hidden()
            expect(box(page)).to_have_value(TYPED)
            button(page, "Send again").click()
            expect(tick_box(page, "note 1.txt")).to_be_visible()
            assert len(server.accounts.session_of().read("Diary").documents()) == 2
            button(page, "Send").click()
            expect(page.locator("#saved").get_by_test_id("user")).to_contain_text(["Hello?", TYPED])

            # Send itself may be the first to find the server gone.
            page.route("**/queue/join*", lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"))
            send(page, "Is it there?")
            expect(page.locator("#away")).to_be_visible()
            expect(box(page)).to_have_value("Is it there?")
            assert "SyntaxError" not in page.locator("body").inner_text()
            page.unroute("**/queue/join*")
            expect(page.locator("#away")).to_be_hidden()
            ask(page, "Is it there?")

            script.held = True
            send(page, "Will it finish?")
            expect(page.locator("#running .turn")).to_be_visible()
            box(page).fill(TYPED)
        script.go.set()
        expect(page.locator("#away")).to_be_visible()
        with started(home, script.load, inner, proxy_url=url):
            expect(page.locator("#away")).to_be_hidden()
            expect(page.locator("#saved")).to_contain_text("Will it finish?")
            expect(box(page)).to_have_value(TYPED)
