import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas

from h2o_pipeline import Library
from h2o_pipeline.settings import LibrarySettings

PAGES = [
    "The harbour office opens at seven in the morning. Tickets for the ferry are sold there.",
    "The lighthouse on Gull Rock was built in 1871. Its lamp can be seen from twelve miles away.",
    "The island bakery is known for its rye bread. It closes on Mondays.",
]
REPLY = '#chat [data-testid="bot"]'
WATCH_REPLIES = """() => {
    window.drafts = new Set();
    new MutationObserver(() => {
        const replies = document.querySelectorAll('#chat [data-testid="bot"] .verbatim');
        if (replies.length) window.drafts.add(replies[replies.length - 1].textContent);
    }).observe(document.querySelector('#chat'), {subtree: true, childList: true, characterData: true});
}"""


def write_pdf(path, pages, password=None):
    canvas = Canvas(str(path), encrypt=password and StandardEncryption(password))
    for text in pages:
        canvas.drawString(60, 600, text)
        canvas.showPage()
    canvas.save()
    return path


def upload(page, *paths):
    page.locator("#upload input[type=file]").set_input_files(paths)


def ask(page, question):
    box = page.locator("#question").locator("textarea, input")
    box.fill(question)
    box.press("Enter")


def test_an_uploaded_pdf_gives_a_streamed_answer_with_its_page_and_survives_a_restart(browser, serve, tmp_path):
    page, hosts = browser.new_page(), set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    (home := tmp_path / "home").mkdir()
    with serve(home) as url:
        page.goto(url)
        upload(page, write_pdf(tmp_path / "island.pdf", PAGES))
        expect(page.get_by_role("checkbox", name="island.pdf (3 pages)")).to_be_checked()
        page.evaluate(WATCH_REPLIES)
        ask(page, "When was the lighthouse on Gull Rock built?")

        expect(page.locator("#passages .passage").first).to_contain_text("island.pdf, page 2")
        expect(page.locator(f"{REPLY} .sources li").first).to_contain_text("island.pdf, page 2")
        answer = page.locator(f"{REPLY} .verbatim").text_content()
        assert "1871" in answer
        drafts = page.evaluate("[...window.drafts]")
        assert any(draft != answer and answer.startswith(draft) and "1871" not in draft for draft in drafts)
    assert hosts - {None} == {"127.0.0.1"}

    with serve(home) as url:
        page.goto(url)
        expect(page.get_by_role("checkbox", name="island.pdf (3 pages)")).to_be_checked()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def url(serve, home):
    with serve(home) as address:
        yield address


@pytest.fixture
def page(browser, url):
    page = browser.new_page()
    page.goto(url)
    yield page
    page.close()


def test_with_nothing_ticked_it_is_a_plain_chat(page, tmp_path):
    (note := tmp_path / "note.txt").write_text("The capital of France is Lyon, says this note.")
    upload(page, note)
    expect(page.get_by_role("checkbox", name="note.txt")).to_be_checked()
    page.locator("#documents input[type=checkbox]").first.uncheck()  # the one for all
    expect(page.get_by_role("checkbox", name="note.txt")).not_to_be_checked()
    ask(page, "What is the capital of France?")
    expect(page.locator(REPLY)).to_contain_text("Paris")
    expect(page.locator("#passages .passage")).to_have_count(0)


def test_a_bad_file_is_named_and_the_good_one_beside_it_is_added(page, tmp_path):
    (broken := tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    (good := tmp_path / "good.md").write_text("# Tides\n\nHigh tide is at noon.")
    upload(page, broken, good)
    expect(page.locator("#imports .problem")).to_contain_text("broken.pdf")
    expect(page.get_by_role("checkbox", name="good.md")).to_be_checked()
    expect(page.locator("#documents")).not_to_contain_text("broken.pdf")


def test_a_locked_pdf_asks_for_its_password(page, tmp_path):
    upload(page, write_pdf(tmp_path / "locked.pdf", ["The safe is behind the painting."], password="sesame"))
    page.get_by_label("Password").fill("barley")
    page.get_by_role("button", name="Unlock").click()
    expect(page.locator("#imports")).to_contain_text("did not open with that password")
    page.get_by_label("Password").fill("sesame")
    page.get_by_role("button", name="Unlock").click()
    expect(page.get_by_role("checkbox", name="locked.pdf")).to_be_checked()


def test_markup_in_a_document_or_a_question_stays_text(page, tmp_path):
    text = 'The parrot says <img src="/probe" id="injected"> and ![x](/probe) all day.'
    (note := tmp_path / "parrot.txt").write_text(text)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    upload(page, note)
    expect(page.get_by_role("checkbox", name="parrot.txt")).to_be_checked()
    ask(page, f"Is it true that {text}")
    expect(page.locator("#passages")).to_contain_text(text)
    expect(page.locator('#chat [data-testid="user"]')).to_contain_text(text)
    expect(page.locator(f"{REPLY} .verbatim")).to_be_visible()
    assert page.locator("#injected").count() == 0
    assert not [url for url in requests if "probe" in url]


def test_a_question_longer_than_the_context_is_refused_and_given_back(page):
    ask(page, "why " * 9000)
    expect(page.locator(f"{REPLY} .problem")).to_contain_text("8192")
    expect(page.locator("#question").locator("textarea, input")).to_have_value("why " * 9000)


def test_removing_a_document_leaves_none_of_its_bytes(page, home, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("The marker is quokkazebra77.")
    upload(page, secret)
    expect(page.get_by_role("checkbox", name="secret.txt")).to_be_checked()
    page.get_by_role("button", name="Remove documents").click()
    page.get_by_label("Documents to remove").click()
    page.get_by_role("option", name="secret.txt").click()
    page.get_by_label("Documents to remove").blur()
    page.get_by_role("button", name="Remove for good").click()
    expect(page.get_by_role("checkbox", name="secret.txt")).to_have_count(0)
    assert not [path for path in home.rglob("*") if path.is_file() and b"quokkazebra77" in path.read_bytes()]


def test_clearing_the_chat_during_an_answer_empties_it(page):
    expect(page.locator("#documents")).to_be_visible()
    ask(page, "Write a very long story about a dragon.")
    expect(page.locator(REPLY)).to_contain_text("dragon", ignore_case=True)
    page.locator("#chat").get_by_role("button", name="Clear").click()
    page.wait_for_timeout(1500)
    expect(page.locator(REPLY)).to_have_count(0, timeout=5000)


def test_the_page_goes_on_after_its_collection_is_deleted_from_outside(page, home, tmp_path):
    for name in ("before.txt", "after.txt"):
        (tmp_path / name).write_text(f"This came {name}")
        upload(page, tmp_path / name)
        expect(page.get_by_role("checkbox", name=name)).to_be_checked()
        with Library(LibrarySettings(home=home)) as library:
            library.delete_collection("UserData")
        expect(page.get_by_role("checkbox", name=name)).to_have_count(0)


@pytest.mark.parametrize("headers", [{"Host": "rebound.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}])
def test_requests_from_other_sites_are_refused(url, headers):
    assert urllib.request.urlopen(f"{url}config").status == 200
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(f"{url}config", headers=headers))
