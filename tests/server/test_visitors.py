"""The command of the installed wheel, on the real small model, behind nginx under a sub-path, visited in Chromium.

Bob comes first, and asks about a private PDF. The others then use the same browser, with all that he left in it.
"""

import json
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from gradio_client import Client
from playwright.sync_api import expect

from h2o_pipeline import hub
from h2o_pipeline.accounts import Accounts, logins
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from tests.accounts.helpers import CHEAP_HASH, PASSWORD
from tests.library.helpers import ask_database, eventually, open_library, write_pdf
from tests.models import SMALL
from tests.server.nginx import free_port, nginx
from tests.server.ui.browsing import ask, choose, upload
from tests.server.ui.conftest import browser  # noqa: F401
from tests.server.watching import watched

SECRET = "okapi"


@pytest.fixture(scope="module")
def site(tmp_path_factory, installed, full):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    home, url = folder / "home", f"https://localhost:{port}/docs/"
    for model in (SMALL, DEFAULT_EMBEDDER):
        hub.fetch(model)
    with open_library(home) as library, pytest.MonkeyPatch.context() as patch:
        patch.setattr(logins, "COST", CHEAP_HASH)
        for name in ("ann", "bob"):
            Accounts(library).add(name, PASSWORD)
        library.set_visibility("UserData", open_to_visitors=True)
    flags = f"--json --port 0 --share --proxy-url {url} --model {SMALL} --max-new-tokens 16 --visitor-mb 1"
    flags += f" --reranker none --reader none --backend {'tuned' if full else 'torch'}"  # compiling takes a minute
    command = [installed.command, "serve", *flags.split()]
    with ExitStack() as stack:
        trap = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        variables = watched(folder / "notes", trap) | {"H2O_HOME": str(home)}
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder, env=variables))
        stack.callback(server.terminate)
        printed = json.loads(server.stdout.readline())
        stack.enter_context(nginx(folder, port, printed["url"]))
        yield SimpleNamespace(url=url, folder=folder, home=home, trap=trap, server=server, printed=printed)


@pytest.fixture(scope="module")
def tab(browser):  # noqa: F811
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(120_000)
        page, requests = context.new_page(), []
        context.on("request", lambda request: requests.append(request))
        yield SimpleNamespace(page=page, context=context, requests=requests)


def sign_in(page, site, name):
    page.goto(site.url + "login")
    if name == "Visitor":
        page.get_by_label("Passphrase").fill(site.printed["passphrase"])
    else:
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "login" not in url, wait_until="commit")
    expect(page.locator("#person")).to_contain_text(name)


def views_by_gradio_client(site, cookies, session_hash, query):
    """All that the page would show. The client hides the page's events, which anyone can undo."""
    headers = {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)}
    options = {"ssl_verify": False, "verbose": False, "analytics_enabled": False, "download_files": False}
    with closing(Client(site.url, headers=headers, **options)) as client:
        [poll] = [one for one in client.endpoints.values() if any("tick" in to for to in one.dependency["targets"])]
        client.session_hash, client._skip_components, poll.is_valid = session_hash, False, True
        return str(client.predict(-1, query, fn_index=poll.fn_index))


@pytest.fixture(scope="module")
def bob(site, tab, full):
    page, scanned = tab.page, ["The keeper is called Ida"] if full else []  # reading a scan takes seconds
    pdf = write_pdf(site.folder / f"{SECRET}.pdf", [f"The {SECRET} eats forty kilos of leaves a day."], scanned)
    page.goto(site.url.rstrip("/"))
    assert page.url == site.url + "login"
    sign_in(page, site, "bob")
    shared = page.locator("#upload label").get_attribute("data-upload")
    choose(page, "Collection", re.compile("^MyData"))
    expect(page.locator("#upload label")).not_to_have_attribute("data-upload", shared)
    page.locator("#upload input").set_input_files(pdf)
    expect(page.locator("#documents")).to_contain_text(pdf.name)
    expect(page.locator("#status")).to_contain_text("backend", timeout=600_000)  # the model has started
    ask(page, f"What does the {SECRET} eat?")
    page.locator("#saved :is(button.cite, button.chip)").first.click()
    page.wait_for_function("document.querySelector('#source img')?.naturalWidth > 0")
    links = page.eval_on_selector_all("a[href^='page/']", "links => links.map(link => link.href)")
    [session_hash] = {one.post_data_json["session_hash"] for one in tab.requests if one.url.endswith("/run/predict")}
    visit = SimpleNamespace(url=page.url, links=set(links), session_hash=session_hash, cookies=tab.context.cookies())
    visit.statuses = statuses(page, visit.links)
    visit.query = "?" + visit.url.partition("?")[2]
    visit.views = views_by_gradio_client(site, visit.cookies, session_hash, visit.query)
    page.get_by_role("link", name="Sign out").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url(site.url + "login")
    return visit


def statuses(page, links):
    return page.evaluate("links => Promise.all(links.map(async link => (await fetch(link)).status))", list(links))


def test_the_page_works_below_a_sub_path_with_tls(site, tab, bob):
    routes = {link.removeprefix(site.url).partition("?")[0] for link in bob.links}
    assert routes == {"page/original", "page/picture", "page/chat"}
    assert set(bob.statuses) == {200} and "forty kilos" in bob.views
    assert [(one["path"], one["secure"], one["httpOnly"]) for one in bob.cookies] == [("/docs/", True, True)]


def test_whoever_is_not_signed_in_gets_nothing_even_with_an_old_cookie(site, tab, bob):
    assert set(statuses(tab.page, bob.links)) == {401}
    assert [fault["id"] for fault in Axe().run(tab.page).response["violations"]] == []  # on the login page
    with pytest.raises(Exception, match=r"(?i)credentials|401"):
        views_by_gradio_client(site, bob.cookies, bob.session_hash, bob.query)


def test_another_user_reaches_nothing_by_the_page_a_copied_url_or_gradio_client(site, tab, bob, full):
    page = tab.page
    for name in ("ann", "Visitor") if full else ("Visitor",):
        sign_in(page, site, name)
        page.goto(bob.url)
        expect(page.locator("#person")).to_contain_text(name)
        assert SECRET not in page.content() and page.url != bob.url
        assert set(statuses(page, bob.links)) == {404}
        stored = [path for path in (site.home / "originals").rglob("*") if path.is_file()]
        assert stored and set(statuses(page, [urljoin(site.url, f"gradio_api/file={one}") for one in stored])) == {404}
        assert not [path for path in (site.home / "work").glob("*/*/**/*") if path.is_file()]
        views = views_by_gradio_client(site, tab.context.cookies(), bob.session_hash, bob.query)
        assert name in views and SECRET not in views


def test_the_browser_refuses_to_load_from_another_address(site, tab, bob):
    load = """address => new Promise(done => {
        document.addEventListener("securitypolicyviolation", event => done(event.effectiveDirective));
        fetch(address).catch(() => {});
    })"""
    assert tab.page.evaluate(load, f"http://127.0.0.1:{site.trap.getsockname()[1]}/") == "connect-src"


@pytest.mark.long
def test_a_visitor_asks_about_what_was_opened_and_uploads_into_a_space_that_ends(site, tab, bob):
    page = tab.page
    sign_in(page, site, "ann")
    upload(page, {"walrus.txt": "The walrus sleeps on the ice all day."})
    expect(page.locator("#documents")).to_contain_text("walrus.txt")
    sign_in(page, site, "Visitor")
    expect(ask(page, "Where does the walrus sleep?")).to_contain_text("walrus.txt")
    for forbidden in ("#upload input", "#manage", "#settings", "#documents [aria-label^=Delete]"):
        expect(page.locator(forbidden)).to_be_hidden()
    choose(page, "Collection", re.compile("^MyData"))
    upload(page, {"large.txt": "x" * 1_100_000, "small.txt": "The narwhal has one long tooth."})
    expect(page.locator("#imports")).to_contain_text("larger than")
    expect(page.locator("#documents")).to_contain_text("small.txt")
    assert page.request.post(site.url + "logout").ok
    page.wait_for_url(site.url + "login?*")  # the open page notices
    eventually(lambda: ask_database(site.home, "SELECT 1 FROM documents WHERE name = 'small.txt'") == [])


def test_the_whole_visit_made_no_request_beyond_loopback(site, tab, bob):
    """It comes last, and stops the server."""
    tab.page.close()
    site.server.terminate()
    assert site.server.wait(120) == 0
    lines = (site.folder / "notes").read_text().splitlines()
    assert set(lines) == {"watching"} and len(lines) > 1  # the server, and the processes that read and draw
    site.trap.setblocking(False)
    with pytest.raises(BlockingIOError):
        site.trap.accept()
    assert {urlsplit(one.url).netloc for one in tab.requests} - {""} == {urlsplit(site.url).netloc}


def test_the_watch_on_the_server_would_notice_a_request(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        code = f"import socket; socket.socket().connect({trap.getsockname()})"
        done = subprocess.run([sys.executable, "-c", code], env=watched(tmp_path / "notes", trap), capture_output=True)
    assert done.returncode == 1 and "socket.connect" in (tmp_path / "notes").read_text()
