"""The page as a whole, in a browser: a first start, hostile text, and who can use it."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from h2o_pipeline import answer
from h2o_pipeline.progress import counted, downloading
from h2o_pipeline.server.ui.panels.uploads import SAMPLE, SAMPLE_QUESTIONS
from h2o_pipeline.settings import AnswerSettings
from tests.documents.highlights import highlight_in
from tests.models import SMALL
from tests.server.ui.browsing import (
    ISLAND,
    LIGHTHOUSE,
    REPLY,
    WHEN,
    ask,
    button,
    download,
    only_in,
    opened,
    shown_page,
    tab,
    tick_box,
    upload,
)
from tests.server.ui.serving import Script, started

APP = Path(__file__).parents[3] / "app.py"
BEES = "The tomatoes are pollinated by a colony of 200 bumblebees."
DARK = "rgb(31, 34, 37)"
HOSTILE = (
    '<img src="/probe" class="injected" onerror="window.ran=1"> ![x](/probe) [x](/probe) '
    "<script>window.ran=1</script> ${window.ran=1} {{value}}"
)


def serious_faults(page):
    faults = Axe().run(page).response["violations"]
    serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
    return [(fault["id"], node["html"]) for fault in serious for node in fault["nodes"]]


def tab_to(page, target):
    """Back, if it lies before: past the page's end, Firefox takes the keyboard for its own toolbar."""
    is_ahead = "element => element.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_PRECEDING"
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab" if target.evaluate(is_ahead) else "Shift+Tab")
    raise AssertionError(f"The Tab key does not reach {target}.")


@pytest.mark.long
def test_a_first_start_shows_its_progress_offers_the_sample_and_its_chat_survives_a_restart(
    profile, requests, tmp_path
):
    script, steps, page = Script(BEES), threading.Semaphore(0), profile.new_page()

    def slowly(settings):
        with downloading(SMALL, 271_000_000) as report:
            report(120_000_000)
            steps.acquire(timeout=90)
        for part in counted(range(5), "Compiling it"):
            if part == 2:
                steps.acquire(timeout=90)
        return script.load(settings)

    with started(tmp_path, slowly) as server:
        opened(page, server.url)
        expect(page.locator("#loading")).to_contain_text("120 of 271 MB")
        steps.release()
        expect(page.get_by_role("progressbar", name="Compiling it")).to_have_attribute("aria-valuenow", "40")
        expect(page.locator(".suggestions button")).to_have_text(list(SAMPLE_QUESTIONS))
        button(page, "Who pollinates the tomatoes?").click()
        expect(page.locator("#running")).to_contain_text("Waiting for the model to start")
        expect(page.locator("#running")).to_contain_text(re.compile("nearest that search finds is: “.*bees"))
        expect(tick_box(page, SAMPLE.name)).to_be_checked()
        steps.release()
        expect(page.locator(f"{REPLY} .sources")).to_contain_text(f"{SAMPLE.name}, page 2")
        expect(page.locator("#loading .job")).to_have_count(0)
    assert any(address.endswith(".woff2") for address in requests)

    with started(tmp_path, script.load, urlsplit(server.url).port):
        page.reload()
        page.locator(f"{REPLY} button.cite").click()
        assert highlight_in(shown_page(page))


@only_in("firefox")
def test_a_file_is_added_and_asked_about_and_its_citation_opens_after_a_reload(visit, script):
    page, script.text = visit(), LIGHTHOUSE
    upload(page, {"island.pdf": ISLAND})
    expect(tick_box(page, "island.pdf")).to_be_checked()
    ask(page, WHEN)
    page.reload()
    page.locator(f"{REPLY} button.cite").click()
    assert highlight_in(shown_page(page))


def test_each_question_that_is_offered_finds_its_place_in_the_sample(server, script, collection):
    collection.add(SAMPLE)
    sentences = ("A night at the greenhouse lasts 14 Earth days.", BEES, "A child's ticket costs 12 credits.")
    with server.models.lease() as model:
        for question, script.text in zip(SAMPLE_QUESTIONS, sentences, strict=True):
            reply = answer.ask(question, collection, model, AnswerSettings(reader="none"))
            assert [each.quote for sentence in reply.sentences for each in sentence.citations] == [script.text]


def test_markup_in_names_documents_questions_and_answers_stays_text(visit, script, requests):
    page, name = visit(), "<img src=probe class=injected> ![x](probe) '\".txt"
    sentence = script.text = f"The parrot says {HOSTILE} all day."
    upload(page, {name: sentence, "<img src=probe class=injected>.pdf": b"%PDF-1.7 broken"})
    expect(tick_box(page, name)).to_be_checked()
    expect(page.locator("#imports .problem")).to_contain_text("<img src=probe class=injected>.pdf")
    reply = ask(page, f"What does the parrot say all day? {HOSTILE}")
    expect(page.get_by_test_id("user")).to_contain_text(HOSTILE)
    expect(page.locator("#passages")).to_contain_text(HOSTILE)
    tab(page, "Chats")
    expect(page.locator("#chats")).to_contain_text("<img src=")
    page.locator("#passages .passage").click()
    expect(page.locator("#source mark")).to_have_text(sentence)
    expect(page.locator("#source h2")).to_have_text(name)
    page.get_by_label("Plain chat").check()
    ask(page, "Say it again.")
    expect(reply).to_contain_text(HOSTILE)

    assert page.locator(".injected, #screen img, #screen script, #screen a[href^='/probe']").count() == 0
    assert page.evaluate("window.ran") is None
    assert not [address for address in requests if urlsplit(address).path.endswith("probe")]
    exported = download(page, page.get_by_role("link", name="Export"))[1].decode()
    assert "parrot" in exported and "![x]" not in exported and " <img" not in exported


@pytest.mark.long
def test_it_works_by_keyboard_alone_and_on_a_phone_and_axe_finds_nothing_serious(visit, island, script):
    page, script.text = visit(), f"{LIGHTHOUSE} Penguins later painted it purple."
    expect(page.locator("#question textarea")).to_be_focused()
    page.keyboard.type(f"{WHEN}\n")
    citation = page.locator(f"{REPLY} button.cite")
    tab_to(page, citation)
    page.keyboard.press("Enter")
    expect(page.locator("#source h2")).to_be_focused()
    assert not serious_faults(page)
    tab_to(page, button(page, "Close the document"))
    page.keyboard.press("Enter")
    expect(citation).to_be_focused()
    tab_to(page, button(page, "Switch between light and dark"))
    page.keyboard.press("Enter")
    expect(page.locator("#middle")).to_have_css("background-color", DARK)
    tab_to(page, page.get_by_role("tab", name="Settings"))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="How it answers you").press("Enter")
    expect(page.get_by_label("System prompt")).to_be_visible()
    assert not serious_faults(page)
    page.evaluate("localStorage.clear()")

    page.set_viewport_size({"width": 390, "height": 844})
    expect(page.locator("#side")).to_be_hidden()
    for control in (button(page, "Send"), page.get_by_label("Plain chat"), button(page, "New chat")):
        expect(control).to_be_in_viewport(ratio=1)
    citation.click()
    assert highlight_in(shown_page(page))
    expect(page.locator("#middle")).to_be_hidden()
    button(page, "Library").click()
    tab(page, "Documents")
    page.get_by_role("button", name="Manage collections").click()
    expect(page.get_by_label("New collection")).to_be_visible()
    for pane in ("Library", "Chat", "Source"):
        button(page, pane).click()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not serious_faults(page)


@pytest.mark.long
@only_in("chromium")
def test_the_real_command_compiles_in_view_and_answers_the_sample_unscripted(profile, requests, tmp_path):
    flags = ["--json", "--port", "0", "--home", tmp_path / "home", "--cache", tmp_path / "cache", "--model", SMALL]
    with subprocess.Popen([sys.executable, APP, *flags], stdout=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            page = opened(profile.new_page(), json.loads(server.stdout.readline())["url"])
            expect(page.locator("#loading")).to_contain_text("Compiling")
            button(page, "Who pollinates the tomatoes?").click()
            expect(page.locator(f"{REPLY} .sources")).to_contain_text(f"{SAMPLE.name}, page 2", timeout=600_000)
        finally:
            server.terminate()
    assert server.returncode == 0
