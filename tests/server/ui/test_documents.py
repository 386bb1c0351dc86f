"""The left pane, in a browser."""

import threading

import httpx
import openpyxl
import pytest
from playwright.sync_api import expect
from reportlab.lib.pdfencrypt import StandardEncryption

from h2o_pipeline.accounts import UserSession
from h2o_pipeline.library.encoders.embedder import Embedder
from tests.documents.highlights import highlight_in
from tests.documents.making import pdf, picture
from tests.library.helpers import write, write_pdf
from tests.server.ui.browsing import (
    ISLAND,
    LIGHTHOUSE,
    WHEN,
    ask,
    button,
    choose,
    download,
    only_in,
    press,
    shown_page,
    tick_box,
    type_number,
    upload,
)


def drop(page, *paths):
    """As from a file manager, onto the chat."""
    session = page.context.new_cdp_session(page)
    dragged = {"x": 600, "y": 200, "data": {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, **dragged})


def test_each_file_shows_its_progress_and_then_its_pages_its_error_or_a_box_for_its_password(visit, monkeypatch):
    go, embed = threading.Event(), Embedder.passage_vectors
    monkeypatch.setattr(Embedder, "passage_vectors", lambda *given: go.wait(90) and embed(*given))
    locked = pdf([(60, 100, "The safe is behind the painting.")], encrypt=StandardEncryption("sesame"))
    page = visit()
    upload(page, {"island.pdf": ISLAND, "broken.pdf": b"%PDF-1.7 and no more", "locked.pdf": locked})
    expect(page.get_by_role("progressbar", name="island.pdf")).to_be_visible()
    expect(page.locator("#imports")).to_contain_text("Preparing for search")
    go.set()
    expect(page.locator("#documents li", has_text="island.pdf")).to_contain_text("3 pages")
    expect(page.locator("#imports .problem")).to_contain_text("broken.pdf")

    for password, outcome in (("barley", "did not open with that password"), ("sesame", "broken.pdf")):
        page.get_by_label("Password for locked.pdf").fill(password)
        button(page, "Unlock").click()
        expect(page.locator("#imports")).to_contain_text(outcome)
    expect(tick_box(page, "locked.pdf")).to_be_checked()
    expect(page.locator("#documents")).not_to_contain_text("broken.pdf")
    page.locator("#documents .name", has_text="locked.pdf").click()
    expect(page.locator("#source .paper")).to_contain_text("behind the painting")
    expect(page.locator("#source")).to_contain_text("password of a locked PDF is not kept")


@pytest.mark.long
@only_in("chromium")  # no other lets a test drop files
def test_files_arrive_by_a_drop_by_a_chosen_folder_and_by_pasting(visit, collection, tmp_path):
    for name in ("trip/days/monday.txt", "trip/.hidden.txt", "alone.txt", "picked/inner.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"This is {name}.")
    page = visit()
    drop(page, tmp_path / "trip", tmp_path / "alone.txt")
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "picked")
    button(page, "Paste text").click()
    button(page, "Add text").click()
    expect(page.locator("#notice")).to_contain_text("There is no text to add")
    page.get_by_label("Text to add").fill("Tides: high at noon")
    button(page, "Add text").click()
    names = {"trip/days/monday.txt", "alone.txt", "picked/inner.txt", "Tides high at noon.txt"}
    for name in names:
        expect(tick_box(page, name)).to_be_checked()
    assert {document.name for document in collection.documents()} == names


@pytest.mark.long
def test_documents_are_filtered_previewed_downloaded_replaced_and_deleted(visit, collection, island, server):
    collection.add_text("The marker is quokkazebra77.", "secret.txt")
    page = visit()
    page.locator("#documents .name", has_text="island.pdf").click()
    assert highlight_in(shown_page(page)) is None
    button(page, "Next page").click()
    expect(page.locator("#source")).to_contain_text("Page 2 of 3")
    button(page, "Show as text").click()
    expect(page.locator("#source .paper")).to_contain_text(LIGHTHOUSE)
    assert download(page, page.get_by_label("Download the original")) == ("island.pdf", ISLAND)

    page.get_by_label("Filter by name").fill("SECR")
    expect(page.locator("#documents .name")).to_contain_text(["secret.txt"])
    expect(page.locator("#documents li")).to_have_count(1)
    upload(page, {"secret.txt": "The marker is now wombatlemur88."})
    button(page, "Replace the old one").click()
    expect(page.locator("#imports")).to_contain_text("secret.txt was updated")
    page.locator("#documents .name").click()
    expect(page.locator("#source")).to_contain_text("wombatlemur88")

    press(page, "Delete secret.txt")
    button(page, "Delete").click()
    expect(page.locator("#documents")).to_contain_text("No document has that in its name")
    expect(page.locator("#source")).not_to_contain_text("wombatlemur88")
    stored = b"".join(path.read_bytes() for path in server.library.home.rglob("*") if path.is_file())
    assert b"quokkazebra77" not in stored and b"wombatlemur88" not in stored


@pytest.mark.long
def test_collections_are_made_renamed_watched_switched_and_deleted(visit, collection, server, tmp_path):
    collection.add_text("The first shelf.", "first.txt")
    page = visit()
    page.get_by_role("button", name="Manage collections").click()
    page.get_by_label("New collection").fill("Garden")
    button(page, "Create").click()
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("Garden")
    expect(page.locator("#documents")).to_contain_text("No documents yet")
    button(page, "Rename").click()
    page.get_by_label("Name of the collection").fill("Orchard")
    button(page, "Save").click()
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("Orchard")

    for folder, outcome in ((tmp_path / "missing", "is not a folder"), (tmp_path, "Watching")):
        page.get_by_label("Watch a folder").fill(str(folder))
        button(page, "Watch").click()
        expect(page.locator("body")).to_contain_text(outcome)
    (tmp_path / "pears.txt").write_text("Pears ripen in September.")
    expect(tick_box(page, "pears.txt")).to_be_checked()
    assert str(tmp_path) in (server.library.home / "watched.json").read_text()

    choose(page, "Collection", collection.name)
    expect(page.locator("#documents .name")).to_contain_text(["first.txt"])
    choose(page, "Collection", "Orchard")
    expect(tick_box(page, "pears.txt")).to_be_checked()
    button(page, "Delete collection").click()
    button(page, "Delete").click()
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("UserData")
    assert "Orchard" not in [view.name for view in server.accounts.session_of().collections()]
    assert str(tmp_path) not in (server.library.home / "watched.json").read_text()


def test_an_address_that_was_changed_by_hand_is_refused_with_its_cause(server, collection):
    collection.add_text("A note.", "note.txt")
    note = f"collection={collection.id}&document=note.txt"
    for address, status, cause in (
        (f"picture?{note}&page=1", 404, "has no pages to draw"),
        (f"original?{note}.bak", 404, "note.txt.bak"),
        ("original?collection=1&document=note.txt", 404, "no such collection"),
        ("original?collection=-1", 400, "no whole number"),
        ("table?chat=none&turn=0", 404, "no such chat"),
    ):
        response = httpx.get(f"{server.url}page/{address}", trust_env=False)
        assert response.status_code == status and cause in response.json()["error"]["message"]


@pytest.mark.long
def test_a_file_that_is_too_large_is_named_and_the_next_one_is_added(visit, monkeypatch):
    monkeypatch.setattr(UserSession, "largest_upload", lambda *_: 100_000)
    page = visit()
    upload(page, {"huge.txt": "word " * 2_000_000, "small.txt": "A few words."})
    expect(page.locator("#imports .problem")).to_contain_text("huge.txt")
    expect(tick_box(page, "small.txt")).to_be_checked()
    button(page, "Clear these messages").click()
    expect(page.locator("#imports .problem")).to_have_count(0)


@pytest.mark.long
def test_a_citation_of_a_scan_shows_the_scan_with_its_line_highlighted(visit, script):
    page, script.text = visit(), LIGHTHOUSE
    upload(page, {"scan.pdf": pdf([picture("Notes on the island", "", LIGHTHOUSE)])})
    expect(tick_box(page, "scan.pdf")).to_be_checked()
    ask(page, WHEN).locator("button.cite").click()
    _, top, _, bottom = highlight_in(shown_page(page))
    assert 0.8 < top < bottom < 0.89


@pytest.mark.long
def test_a_long_pdf_is_opened_at_any_page_by_its_number(visit):
    page = visit()
    upload(page, {"long.pdf": pdf(*([(60, 100, f"This is sheet {number} of the log.")] for number in range(1, 13)))})
    page.locator("#documents .name").click()
    type_number(page, "Go to page", "9")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Page 9 of long.pdf")).to_be_visible()
    button(page, "Next page").click()
    expect(page.get_by_label("Go to page")).to_have_value("10")


@pytest.mark.long
def test_the_page_goes_on_after_its_collection_is_deleted_from_outside(visit, collection, island, server):
    page = visit()
    server.accounts.session_of().delete_collection(collection.name)
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("UserData")
    upload(page, {"after.txt": "This came afterwards."})
    expect(tick_box(page, "after.txt")).to_be_checked()


@pytest.mark.long
def test_a_watched_folder_tells_what_it_cannot_read_takes_passwords_and_says_when_it_is_gone(visit, tmp_path):
    folder = write(tmp_path / "farm/broken.pdf", "%PDF-1.7 and no more").parent
    write_pdf(folder / "safe.pdf", ["The safe is behind the painting."], password="sesame")
    write_pdf(folder / "barn.pdf", ["The barn is red."])
    page = visit()
    upload(page, {"own.txt": "This one was uploaded."})
    page.get_by_role("button", name="Manage collections").click()
    page.get_by_label("Watch a folder").fill(f"{folder}-typo")
    button(page, "Watch").click()
    expect(page.locator("#notice")).to_contain_text("is not a folder")
    expect(page.get_by_label("Watch a folder")).to_have_value(f"{folder}-typo")
    page.get_by_label("Watch a folder").fill(str(folder))
    button(page, "Watch").click()
    page.get_by_role("button", name="Manage collections").click()
    watching, barn = page.locator("#watching"), page.locator("#documents li", has_text="barn.pdf")
    expect(watching.locator(".problem")).to_contain_text("broken.pdf")
    expect(barn).to_contain_text("watched")
    expect(page.locator("#documents li", has_text="own.txt")).not_to_contain_text("watched")

    watching.get_by_label("Password for safe.pdf").fill("barley")
    page.keyboard.press("Enter")
    expect(watching).to_contain_text("safe.pdf did not open with that password")
    watching.get_by_label("Password for safe.pdf").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#documents li", has_text="safe.pdf")).to_contain_text("watched")
    (folder / "broken.pdf").unlink()
    expect(watching).to_have_text("Watching farm")

    write(folder / "barn.pdf", "%PDF-1.7 half saved")
    expect(barn).to_contain_text("A newer version could not be read")
    away = folder.rename(tmp_path / "away")
    expect(watching).to_contain_text("farm is not being followed")
    expect(page.locator("#side")).not_to_contain_text("Watching")
    write_pdf(away / "barn.pdf", ["The barn is green."])
    away.rename(folder)
    expect(watching).to_have_text("Watching farm")
    expect(barn).not_to_contain_text("newer version")


@pytest.mark.long
def test_the_filter_and_a_refusal_stay_with_their_collection(visit, collection, server, monkeypatch):
    user = server.accounts.session_of()
    user.create_collection(other := f"{collection.name} too")
    for number in range(30):
        collection.add_text(f"Note {number}.", f"note {number}.txt")
    for name in ("a", "b"):
        user.write(other).add_text(f"Letter {name}.", f"{name}.txt")
    monkeypatch.setattr(UserSession, "largest_upload", lambda *_: 10)
    page = visit()
    expect(page.get_by_role("button", name="Manage collections")).to_be_in_viewport()
    upload(page, {"huge.txt": "word " * 100})
    expect(page.locator("#imports")).to_contain_text("huge.txt")
    page.get_by_label("Filter by name").fill("note 29")
    expect(page.locator("#documents li")).to_have_count(1)
    choose(page, "Collection", other)
    expect(page.locator("#documents .name")).to_contain_text(["a.txt", "b.txt"])
    expect(page.get_by_label("Filter by name")).to_have_value("")
    expect(page.locator("#imports")).not_to_contain_text("huge.txt")
    choose(page, "Collection", collection.name)
    expect(page.locator("#documents li")).to_have_count(30)
    expect(page.locator("#imports")).to_contain_text("huge.txt")


@pytest.mark.long
def test_a_workbook_names_its_sheets_and_each_is_one_click_away(visit, collection, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    for row in [("Item", "Price"), *((f"Item {number}", number) for number in range(500))]:
        book.active.append(row)
    costs = book.create_sheet("Costs")
    costs.append(("What", "Amount")), costs.append(("Rent", 900))
    book.save(tmp_path / "shop.xlsx")
    collection.add(tmp_path / "shop.xlsx")
    page = visit()
    page.locator("#documents .name").click()
    expect(page.locator("#source h3")).to_have_text(["Sheet: Sales"])
    button(page, "Costs").click()
    expect(page.locator("#source h3")).to_have_text(["Sheet: Costs"])
    expect(page.locator("#source td")).to_have_text(["Rent", "900"])
