"""The middle pane and its sources, in Chromium."""

import csv
import io

import pytest
from playwright.sync_api import expect

from h2o_pipeline.library.storage import descriptions
from h2o_pipeline.server.ui.panels.uploads import SAMPLE_QUESTIONS
from h2o_pipeline.server.ui.turns import Exchange
from tests.answer.tables.conftest import answer_to
from tests.documents.highlights import highlight_in
from tests.models import small_tokenizer
from tests.server.ui.browsing import (
    LIGHTHOUSE,
    REPLY,
    WHEN,
    ask,
    button,
    choose,
    download,
    eventually,
    opened,
    send,
    shown_page,
    tab,
    tick_box,
    type_number,
)

MADE_UP = "Penguins later painted it purple."


def test_the_evidence_comes_first_then_the_words_and_then_a_citation_that_opens_its_page(visit, island, script):
    script.text, script.held, script.held_after = f"{LIGHTHOUSE} {MADE_UP}", True, 8
    page = visit()
    send(page, WHEN)
    expect(page.locator("#passages .passage").first).to_contain_text("island.pdf, page 2")
    expect(page.locator(f"{REPLY} .text")).to_contain_text("The lighthouse")
    expect(page.locator(f"{REPLY} .text")).not_to_contain_text("1871")
    expect(page.locator("#question textarea")).to_be_empty()
    script.go.set()

    expect(page.locator(f"{REPLY} button.cite")).to_have_text(["1"])
    expect(page.locator(f"{REPLY} .unsupported")).to_have_text(MADE_UP)
    expect(page.locator(f"{REPLY} .unsupported")).to_have_css("text-decoration-style", "dashed")
    expect(page.locator(f"{REPLY} .unsupported + .tag")).to_have_text("no source")
    expect(page.locator("#status")).to_contain_text("SmolLM2-135M-Instruct · tuned backend, int6 · ")
    expect(page.locator("#status")).to_contain_text("tokens/s")

    page.locator(f"{REPLY} button.cite").click()
    expect(page.locator("#source")).to_contain_text("Page 2 of 3")
    assert highlight_in(shown_page(page)) == pytest.approx((0.1, 0.488, 0.44, 0.503), abs=0.012)


@pytest.mark.long
def test_only_ticked_documents_are_asked_and_text_is_shown_in_its_surroundings(visit, collection, island, script):
    filler = "\n\n".join(f"Entry {number} of the log says that the sea was calm all day." for number in range(60))
    said = "The lighthouse on Gull Rock was built in 1902."
    collection.add_text(f"{filler}\n\nA keeper wrote this. {said} It leaks.\n\n{filler}", "log.txt")
    page, script.text = visit(), said
    tick_box(page, "island.pdf").uncheck()
    expect(page.locator("#documents")).to_contain_text("Asking about 1 of 2")
    tab(page, "Settings")
    page.get_by_role("button", name="How it answers you").click()
    type_number(page, "number input for Passages to read", "2")
    reply = ask(page, WHEN)
    expect(page.locator("#passages .passage")).to_have_count(2)
    expect(page.locator("#passages")).not_to_contain_text("island.pdf")
    reply.locator("button.cite").click()
    expect(page.locator("#source mark")).to_have_text(said)
    expect(page.locator("#source mark")).to_be_in_viewport()
    expect(page.locator("#source p:has(mark)")).to_contain_text("A keeper wrote this.")

    tab(page, "Documents")
    page.get_by_label("Delete log.txt").press("Enter")
    button(page, "Delete").click()
    expect(reply).to_have_text("This answer was erased with its document.")
    expect(ask(page, "Hello?")).to_contain_text("Written without your documents")


def test_stop_and_a_closed_tab_stop_the_model_and_whoever_waits_sees_their_place(visit, script, server):
    first, second, script.endless = visit(), visit(), True
    send(first, "Tell a long story.")
    expect(first.locator(f"{REPLY} .text")).to_be_visible()
    send(second, "Tell another.")
    expect(second.locator("#running")).to_contain_text("You are number 1 in the queue")

    button(first, "Stop").click()
    expect(first.locator("#saved")).to_contain_text("Stopped.")
    expect(button(first, "Send")).to_be_visible()
    expect(second.locator(f"{REPLY} .text")).to_be_visible()
    second.close()
    eventually(lambda: [chat.turns for chat in server.accounts.session_of().chats.list()] == [1, 1])
    assert [stream.report.finish_reason for stream in script.streams] == ["cancelled"] * 2


@pytest.mark.long
def test_a_chat_is_retried_edited_copied_exported_reloaded_renamed_and_deleted(visit, island, script):
    page, script.text = visit(), "The lighthouse was built in 1871."
    reply = ask(page, WHEN)
    script.text = LIGHTHOUSE
    button(page, "Retry").click()
    expect(reply).to_contain_text(f"{LIGHTHOUSE}\u20601")
    script.text = bakery = "The island bakery is known for its rye bread."
    button(page, "Edit the question").click()
    page.get_by_role("textbox", name="Edit the question").fill(question := "What is the island bakery known for?")
    button(page, "Ask again").click()
    expect(reply).to_contain_text(bakery)
    expect(page.get_by_test_id("user")).to_have_text([question])
    expect(page.locator("#heading h2")).to_have_text(question)
    button(page, "Copy the answer").click()
    assert page.evaluate("navigator.clipboard.readText()") == bakery
    name, exported = download(page, page.get_by_role("link", name="Export"))
    assert name.endswith(".md") and f"1. island.pdf, page 3: “{bakery}”" in exported.decode()

    page.reload()
    expect(reply).to_contain_text(bakery)
    button(page, "New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    tab(page, "Chats")
    page.get_by_role("button", name="Rename ").press("Enter")
    page.get_by_label("Name of the chat").fill("Bread")
    button(page, "Save").click()
    page.locator("#chats .name", has_text="Bread").click()
    expect(reply).to_contain_text(bakery)
    button(page, "Delete Bread").press("Enter")
    button(page, "Delete").click()
    expect(page.locator("#chats")).to_contain_text("Your chats are saved here")
    expect(page.locator(REPLY)).to_have_count(0)


@pytest.mark.long
def test_it_summarises_extracts_a_table_without_live_formulas_and_chats_by_the_settings(visit, collection, script):
    formula = '=HYPERLINK("#A1") is due on 3 March 2031.'
    collection.add_text(f"{formula}\n\nThe roof was mended on 9 May 2030.", "@plan.txt")
    page, script.text = visit(), "The roof was mended on 9 May 2030."
    page.get_by_label("Summarise", exact=True).check()
    expect(page.locator("#question textarea")).to_have_attribute("placeholder", "Name a topic, or just send")
    reply = ask(page, "")
    expect(reply).to_contain_text("Everything was read")
    expect(reply.locator("button.cite").first).to_be_visible()

    page.get_by_label("Extract", exact=True).check()
    reply = ask(page, "dates")
    expect(reply.locator("td:first-child")).to_have_text(["3 March 2031", "9 May 2030"])
    reply.locator("td button.cite").last.click()
    expect(page.locator("#source mark")).to_have_text(script.text)
    _, table = download(page, page.get_by_role("link", name="Download CSV"))
    cells = [cell for row in csv.reader(io.StringIO(table.decode("utf-8-sig"))) for cell in row]
    assert {f"'{formula}", "'@plan.txt"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-"))]

    script.text = "**Ahoy** there."
    page.get_by_label("Plain chat").check()
    tab(page, "Settings")
    page.get_by_role("button", name="How it answers you").click()
    page.get_by_label("System prompt").fill("Talk like a sailor.")
    type_number(page, "number input for Temperature", "0.5")
    type_number(page, "number input for Longest answer", "32")
    choose(page, "Prompt type", "human_bot")
    expect(ask(page, "Hello").locator("strong")).to_have_text("Ahoy")
    assert (script.options[-1]["temperature"], script.options[-1]["max_new_tokens"]) == (0.5, 32)
    prompt = small_tokenizer().decode(script.streams[-1].prompt_ids)
    assert "Talk like a sailor." in prompt and "<human>: Hello" in prompt


@pytest.mark.long
def test_a_number_out_of_its_range_is_kept_as_its_box_shows_it_and_costs_no_question(visit, script, server):
    page, script.text = visit(), "Hello."
    tab(page, "Settings")
    page.get_by_role("button", name="How it answers you").click()
    type_number(page, "number input for Longest answer", "1")
    eventually(lambda: server.accounts.session_of().choices() == {"max_new_tokens": 16})
    page.keyboard.type("00")
    type_number(page, "number input for Passages to read", "42")
    eventually(lambda: server.accounts.session_of().choices() == {"max_new_tokens": 100, "passages": 12})
    expect(ask(page, "Hello?")).to_contain_text("Hello.")
    expect(page.get_by_label("number input for Passages to read")).to_have_value("12")
    assert script.options[-1]["max_new_tokens"] == 100 and not page.locator(".toast-body").count()


@pytest.mark.long
def test_a_question_that_cannot_be_answered_says_why_and_can_be_edited(visit, script):
    page, script.text = visit(), "Because."
    expect(ask(page, "why " * 9000).locator(".problem")).to_contain_text("8192")
    button(page, "Edit the question").click()
    page.get_by_role("textbox", name="Edit the question").fill("Why?")
    page.keyboard.press("Enter")
    expect(page.locator("#saved .text")).to_have_text(["Because."])


@pytest.mark.long
def test_a_new_chat_stops_the_answer_and_takes_a_question_at_once(visit, script):
    page, script.endless = visit(), True
    send(page, "Tell a long story.")
    expect(page.locator(f"{REPLY} .text")).to_be_visible()
    button(page, "New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    script.endless, script.text = False, "Hello."
    expect(ask(page, "Hello?")).to_contain_text("Hello.")
    assert script.streams[0].report.finish_reason == "cancelled"


# For each width of the text, whether a citation's number is on a line before any letter of that line.
STRANDED = """text => Array.from({length: 200}, (_, more) => {
  text.style.width = `${150 + more}px`;
  const left = text.querySelector("li p").getBoundingClientRect().left;
  return [...text.querySelectorAll("p .cite")].some((cite) => cite.getBoundingClientRect().left - left < 12);
}).filter(Boolean).length"""


@pytest.mark.long
def test_steps_and_code_are_drawn_as_such_while_written_and_keep_their_marks(visit, collection, script):
    code, unlock = "lamp start \\\n    --beam wide", "Unlock the door of the lamp room."
    collection.add_text(f"To light the lamp:\n\n1. {unlock}\n2. Run this:\n\n```\n{code}\n```", "lamp.md")
    script.text = f"1. {unlock}\n2. Run this:\n```sh\n{code}\n```\n3. {MADE_UP}"
    script.held, script.held_after = True, len(small_tokenizer().encode(script.text)) - 3
    page = visit()
    send(page, "How do I light the lamp?")
    expect(page.locator("#running ol > li")).to_have_count(3)
    expect(page.locator("#running li pre")).to_have_text(code)
    script.go.set()

    steps = page.locator("#saved .text ol > li")
    expect(steps.nth(0).locator(".cite")).to_have_count(1)
    expect(steps.nth(1).locator(".listing .cite")).to_have_count(1)
    expect(steps.nth(2).locator(".tag")).to_have_text("no source")
    button(page, "Copy the code").click()
    assert page.evaluate("navigator.clipboard.readText()") == code
    page.set_viewport_size({"width": 390, "height": 800})
    assert steps.locator(".cite").first.bounding_box()["width"] >= 28
    assert page.locator("#saved .text").evaluate(STRANDED) == 0


@pytest.mark.long
def test_a_chat_with_only_a_stopped_answer_is_exported(visit, script):
    page, script.text, script.held, script.held_after = visit(), "```py\nif x:\n    go()\n" + "more " * 20, True, 14
    send(page, "Some code, please")
    expect(page.locator("#running pre")).to_contain_text("go()")
    button(page, "Stop").click()
    expect(page.locator("#running .doing, #saved .turn").first).to_contain_text("Stop")
    script.go.set()
    exported = download(page, page.get_by_role("link", name="Export"))[1].decode()
    assert exported.startswith("## Some code, please\n\n```py\nif x:\n    go()\n")
    assert exported.endswith("```\n\nNote: Stopped.\n")


@pytest.mark.long
def test_a_suggested_question_is_asked_of_its_document_and_the_others_stay(visit, collection, server, script):
    for name, total in (("april.txt", 40), ("may.txt", 75)):
        collection.add_text(f"The total of this invoice is {total} euros.", name)
    with server.library.store.database.write() as db:
        while document := descriptions.next_wanted(db, []):
            descriptions.save(db, document["id"], document["revision"], "An invoice", ["What is the total?"])
    page, script.text = visit(), "The total of this invoice is 40 euros."
    expect(page.locator("#documents .described")).to_have_text(["An invoice"] * 2)
    button(page, "What is the total? april.txt").click()
    expect(page.locator("#saved .question")).to_contain_text("About april.txt")
    expect(page.locator("#passages .passage")).to_have_count(1)
    expect(page.locator(".further button")).to_have_text(["What is the total?may.txt"])
    ask(page, "How large is the total of the invoice?")
    expect(page.locator(".further")).to_have_count(0)


@pytest.mark.long
def test_the_other_sample_questions_stay_after_the_first(visit, script):
    page, script.text = visit(), "Bees."
    button(page, SAMPLE_QUESTIONS[1]).click()
    expect(page.locator(".further button")).to_have_text([SAMPLE_QUESTIONS[0], SAMPLE_QUESTIONS[2]])


@pytest.mark.long
def test_a_saved_result_is_shown_as_a_chart(visit, collection, server):
    collection.add_text("Date,Profit\n2024-01-09,-400\n2024-02-05,300\n2024-05-20,900\n", "ledger.csv")
    answer = answer_to(collection, "The profit?", "SELECT year_month(date), SUM(profit) FROM ledger GROUP BY 1")
    chats = server.accounts.session_of().chats
    chats.append(chat := chats.create("Profit"), Exchange("The profit?", answer=answer).as_turn())
    page = opened(visit(), f"{server.url}?collection={collection.id}&chat={chat}")
    button(page, "Bar chart").press("Enter")
    expect(page.locator(".chart rect")).to_have_count(3)
    loss, gain, _ = (each.bounding_box() for each in page.locator(".chart rect").all())
    assert loss["y"] == pytest.approx(gain["y"] + gain["height"], abs=1)
    assert loss["height"] / gain["height"] == pytest.approx(4 / 3, abs=0.02)
    button(page, "Line chart").click()
    expect(page.locator(".chart polyline")).to_have_count(2)
