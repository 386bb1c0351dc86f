import itertools
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.generation.scripting import make_pipeline
from tests.server.ui.browsing import ISLAND, opened
from tests.server.ui.serving import Script, started

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIREFOX = {
    "ui.primaryPointerCapabilities": 6,  # with no screen, it would say that there is no mouse
    "dom.events.testing.asyncClipboard": True,  # so that a test can read the clipboard
    "browser.download.alwaysOpenPanel": False,  # which would take the keyboard from the page
}
IN_FIREFOX_TOO = {f"test_{name}" for name in ("page", "chat", "documents", "keeping", "sessions", "typing", "search")}
_numbers = itertools.count(1)


def pytest_generate_tests(metafunc):
    is_chosen = any(mark.args[0] == "browser" for mark in metafunc.definition.iter_markers("parametrize"))
    if "browser" in metafunc.fixturenames and metafunc.definition.path.stem in IN_FIREFOX_TOO and not is_chosen:
        metafunc.parametrize("browser", ["chromium", pytest.param("firefox", marks=pytest.mark.long)], indirect=True)


def _installed(*names):
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def browser(request):
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        if getattr(request, "param", "") == "firefox":  # as its users have it, driven over WebDriver BiDi
            path = _installed("firefox-esr", "firefox")
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX)
        else:
            # With none on the PATH, this is the one that `playwright install chromium` fetches.
            path = _installed("chromium", "chromium-browser", "google-chrome")
            browser = playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def profile(browser):
    """Its tabs share a cache, which spares each the loading of Gradio's scripts."""
    permissions = ["clipboard-read", "clipboard-write"] if browser.browser_type.name == "chromium" else []
    profile = browser.new_context(viewport={"width": 1280, "height": 800}, permissions=permissions)
    profile.set_default_timeout(90_000)
    return profile


@pytest.fixture
def requests(profile):
    """Every address that the test's tabs asked for. None may be beyond loopback, and no script may fail."""
    asked, faults = [], []
    listeners = {
        "request": lambda request: asked.append(request.url),
        "weberror": lambda error: faults.append(str(error.error)),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
    }
    for event, listener in listeners.items():
        profile.on(event, listener)
    yield asked
    for event, listener in listeners.items():
        profile.remove_listener(event, listener)
    for page in profile.pages:
        page.close()
    assert {urlsplit(address).hostname for address in asked} <= {"127.0.0.1", None}
    assert not faults


@pytest.fixture(scope="module")
def scripted_server(tmp_path_factory):
    make_pipeline()  # on a busy machine, compiling takes longer than a test waits for an answer
    script = Script()
    with started(tmp_path_factory.mktemp("home"), script.load) as server:
        yield server, script


@pytest.fixture
def server(scripted_server):
    return scripted_server[0]


@pytest.fixture
def script(scripted_server):
    yield scripted_server[1]
    scripted_server[1].reset()


@pytest.fixture
def collection(server):
    """An empty one for each test, and no chats."""
    user = server.accounts.session_of()
    for chat in user.chats.list():
        user.chats.delete(chat.id)
    user.choose({})
    user.create_collection(name := f"Shelf {next(_numbers)}")
    return user.write(name)


@pytest.fixture
def island(collection, tmp_path):
    (tmp_path / "island.pdf").write_bytes(ISLAND)
    collection.add(tmp_path / "island.pdf")


@pytest.fixture
def visit(profile, requests, server, script, collection):
    """Opens a tab on the test's collection."""
    return lambda: opened(profile.new_page(), f"{server.url}?collection={collection.id}")
