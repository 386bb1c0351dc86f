"""What a person does on the page, for the tests in a browser."""

import time

import pytest
from playwright.sync_api import expect

from tests.documents.making import pdf

REPLY = '#chat [data-testid="bot"]'
LIGHTHOUSE = "The lighthouse on Gull Rock was built in 1871."
WHEN = "When was the lighthouse on Gull Rock built?"
ISLAND = pdf(
    [(60, 100, "The harbour office opens at seven in the morning. Tickets for the ferry are sold there.")],
    [(60, 100, "Boats must keep clear of the reef."), (60, 400, LIGHTHOUSE), (60, 412, "Its lamp is electric.")],
    [(60, 100, "The island bakery is known for its rye bread. It closes on Mondays.")],
)


def only_in(name):
    return pytest.mark.parametrize("browser", [name], indirect=True)


def opened(page, url):
    """Returns once the page has been drawn, and so has its script."""
    page.goto(url)
    expect(page.locator("#saved").locator(".welcome, .turn").first).to_be_visible()
    return page


def upload(page, files):
    """`files` has the text or the bytes of each name."""
    chosen = [
        {"name": name, "mimeType": "", "buffer": content.encode() if isinstance(content, str) else content}
        for name, content in files.items()
    ]
    page.locator("#upload input[type=file]").set_input_files(chosen)


def tick_box(page, name):
    return page.locator("#documents").get_by_role("checkbox", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(page, name):
    """A row's buttons appear under the pointer or the focus."""
    page.get_by_label(name, exact=True).focus()
    page.get_by_label(name, exact=True).click()


def send(page, question):
    box = page.locator("#question textarea")
    box.fill(question)
    box.press("Enter")


def ask(page, question):
    """Gives the reply, once it is saved."""
    saved = page.locator('#saved [data-testid="bot"]')
    before = saved.count()
    send(page, question)
    expect(saved).to_have_count(before + 1)
    expect(page.locator("#running .turn")).to_have_count(0)
    return saved.last


def download(page, link):
    """Gives the file's name and its bytes."""
    with page.expect_download() as started:
        link.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def type_number(page, label, number):
    """Key by key. In Firefox, Playwright's `fill` leaves a number box's old digits in place."""
    page.get_by_label(label).press("ControlOrMeta+a")
    page.get_by_label(label).press_sequentially(number)


def shown_page(page):
    """The picture in the source pane, as the browser has drawn it."""
    picture = page.locator("#source img")
    expect(picture).to_have_js_property("complete", True)
    expect(picture).to_have_css("opacity", "1")
    return picture.screenshot()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
