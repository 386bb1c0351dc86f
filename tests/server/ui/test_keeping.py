"""What the user wrote and chose stays, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.library.helpers import write, write_pdf
from tests.server.ui.browsing import (
    LIGHTHOUSE,
    REPLY,
    WHEN,
    ask,
    button,
    choose,
    eventually,
    opened,
    send,
    tab,
    tick_box,
    type_number,
    upload,
)
from tests.server.ui.serving import started

pytestmark = pytest.mark.long


def edit(page, turn, question):
    button(page, "Edit the question").nth(turn).click()
    page.get_by_role("textbox", name="Edit the question").fill(question)
    button(page, "Ask again").click()


def test_turns_stay_until_a_new_version_succeeds_and_can_be_reached_after_it(visit, script):
    page, questions = visit(), ["Name a colour.", "Name a fruit."]
    for question, script.text in zip(questions, ["Blue.", "Plum."], strict=True):
        ask(page, question)
    tab(page, "Settings")
    page.get_by_role("button", name="How it answers you").click()
    page.get_by_role("combobox", name="Prompt type").fill("no-such-type")
    page.keyboard.press("Enter")
    edit(page, 0, "Name a river.")
    expect(page.locator("#notice")).to_contain_text("The chat is as it was")
    expect(page.locator(f"{REPLY} .text")).to_have_text(["Blue.", "Plum."])

    choose(page, "Prompt type", "auto")
    script.endless = True
    button(page, "Retry").click()
    expect(page.locator("#running .text")).to_be_visible()
    button(page, "Stop").click()
    expect(page.locator("#notice")).to_contain_text("Stopped. The chat is as it was")
    expect(page.locator(f"{REPLY} .text")).to_have_text(["Blue.", "Plum."])

    script.endless, script.text = False, "Nile."
    edit(page, 0, "Name a river.")
    expect(page.get_by_role("group", name="Versions")).to_have_text(["3 of 3"])
    expect(page.locator(f"{REPLY} .text")).to_have_text(["Nile."])
    for shown in ("2 of 3", "1 of 3"):
        button(page, "Earlier version").first.click()
        expect(page.get_by_role("group", name="Versions").first).to_have_text(shown)
    expect(page.get_by_test_id("user")).to_have_text(questions)
    expect(page.locator(f"{REPLY} .text")).to_have_text(["Blue.", "Plum."])


def test_a_question_that_was_retried_with_nothing_ticked_goes_to_the_documents_again(visit, island, script):
    page, script.text = visit(), LIGHTHOUSE
    reply = ask(page, WHEN)
    for is_ticked, shown in ((False, "Written without your documents"), (True, "island.pdf, page 2")):
        tick_box(page, "island.pdf").set_checked(is_ticked)
        expect(page.locator("#documents")).to_contain_text("Asking about 1" if is_ticked else "None ticked")
        button(page, "Retry").click()
        expect(reply).to_contain_text(shown)
        expect(page.locator("#running .turn")).to_have_count(0)


def test_an_answer_follows_its_document_through_a_replacement_and_a_deletion_says_its_cost(visit, collection, script):
    collection.add_text(LIGHTHOUSE, "log.txt")
    page, script.text = visit(), LIGHTHOUSE
    reply = ask(page, WHEN)
    for text, is_quoted in ((f"A new first line.\n\n{LIGHTHOUSE}", True), ("It was built in 1902.", False)):
        upload(page, {"log.txt": text})
        button(page, "Replace the old one").click()
        expect(page.locator("#documents li")).to_have_count(1)
        expect(reply).to_contain_text("log.txt has changed since this answer")
        reply.locator("button.cite").click()
        expect(page.locator("#source")).to_contain_text(text[:16])
        expect(page.locator("#source mark")).to_have_count(int(is_quoted))
    expect(page.locator("#source")).to_contain_text("These words were not found")
    page.get_by_label("Delete log.txt").press("Enter")
    expect(page.locator(".confirm")).to_contain_text("1 saved answer that quotes it will be erased too.")


def test_ticks_settings_and_what_was_deleted_from_a_watched_folder_outlast_a_restart(
    profile, requests, script, tmp_path
):
    for name, text in {"a": LIGHTHOUSE, "b": "Bees hum.", "c": "Cats nap."}.items():
        write(tmp_path / f"folder/{name}.txt", text)
    script.text = LIGHTHOUSE
    with started(tmp_path / "home", script.load) as server:
        page = opened(profile.new_page(), server.url)
        page.get_by_text("Manage collections").click()
        page.get_by_label("Watch a folder").fill(str(tmp_path / "folder"))
        button(page, "Watch").click()
        expect(page.locator("#documents li")).to_have_count(3)
        tick_box(page, "b.txt").uncheck()
        page.get_by_label("Delete c.txt").press("Enter")
        button(page, "Delete").click()
        expect(page.locator("#documents")).to_contain_text("Asking about 1 of 2")
        page.reload()
        expect(page.locator("#documents")).to_contain_text("Asking about 1 of 2")
        tab(page, "Settings")
        page.get_by_role("button", name="How it answers you").click()
        page.get_by_label("System prompt").fill("Be brief.")
        type_number(page, "number input for Temperature", "0.5")
        page.get_by_label("range slider for Passages to read").press("ArrowRight")
        choose(page, "Prompt type", "human_bot")
        eventually(lambda: len(server.accounts.session_of().choices()) == 4)
        for _ in range(3):
            opened(page, page.url)
        ask(page, WHEN)
        address = page.url.partition("?")[2]
        page.close()
    (tmp_path / "folder/b.txt").rename(tmp_path / "folder/renamed.txt")
    with started(tmp_path / "home", script.load) as server:
        page = opened(profile.new_page(), f"{server.url}?{address}")
        expect(tick_box(page, "renamed.txt")).not_to_be_checked()
        expect(page.locator("#documents li")).to_have_count(2)
        page.get_by_text("Manage collections").click()
        expect(page.locator("#manage")).to_contain_text("Left out, as deleted or replaced here: c.txt")
        button(page, "Add again").click()
        expect(tick_box(page, "c.txt")).to_be_checked()
        tab(page, "Settings")
        page.get_by_role("button", name="How it answers you").click()
        expect(page.get_by_label("System prompt")).to_have_value("Be brief.")
        expect(page.get_by_label("number input for Temperature")).to_have_value("0.5")
        expect(page.get_by_role("combobox", name="Prompt type")).to_have_value("human_bot")
        assert len(server.accounts.session_of().choices()) == 4
        page.close()


def test_a_refusal_says_which_file_was_still_unread(visit, collection, island, server, script, tmp_path):
    locked = write_pdf(tmp_path / "zoo.pdf", ["The okapi weighs 250 kilos."], password="sesame")
    assert server.library.imports.wait(server.library.imports.submit(collection, locked)).state == "locked"
    page, script.text = visit(), "The documents don't say."
    send(page, "How heavy is the okapi?")
    expect(page.locator("#saved")).to_contain_text("But zoo.pdf had not been read to the end")
