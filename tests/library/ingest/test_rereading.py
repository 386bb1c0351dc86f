import pytest

from h2o_pipeline.accounts import Accounts
from h2o_pipeline.documents import Block, Reading
from h2o_pipeline.library.ingest.indexer import chunks_of, store_text
from h2o_pipeline.library.storage import catalog
from tests.accounts.helpers import chat_about
from tests.library.helpers import ask_database, eventually, found, write, write_pdf


@pytest.fixture
def misread(library, collection, home):
    """Leaves a stored document with a wrong text, as an earlier release would have."""

    def spoil(name):
        reading, embedder = Reading("", (Block("The notice is 3060 days."),)), collection.embedder
        with library.store.database.write() as db:
            document_id = catalog.document(db, collection.id, name)["id"]
            store_text(db, document_id, reading, chunks_of(reading, embedder), {}, embedder)
        ask_database(home, "UPDATE documents SET reader = 0")

    return spoil


@pytest.mark.parametrize("way", ["background", "command", "added again"])
def test_a_stored_document_gets_the_better_reading_and_keeps_its_answers(library, collection, misread, tmp_path, way):
    collection.add(file := write(tmp_path / "lease.html", "<p>The notice is <s>30</s>60 days.</p>"))
    misread("lease.html")
    before, user = collection.document("lease.html"), Accounts(library).session_of()
    chat = chat_about(user, "It is 3060 days.", UserData=["lease.html"])
    if way == "background":
        library.imports.start()
        eventually(lambda: not found(collection, "3060"))
    else:
        outcomes = list(library.reread()) if way == "command" else [collection.add(file)]
        assert [each.status for each in outcomes] == ["updated"]
    after = collection.document("lease.html")
    assert [block.text for block in collection.blocks("lease.html")] == ["The notice is 60 days."]
    assert after.complete and (after.key, after.added) == (before.key, before.added) and after != before
    assert "Struck-out" in after.to_json()["warnings"][0]
    assert user.chats.load(chat)[0].reply and list(library.reread()) == []


def test_a_locked_one_keeps_its_text_and_says_so_until_it_gets_its_password(library, collection, misread, tmp_path):
    file = write_pdf(tmp_path / "lease.pdf", ["The notice is 60 days."], password="sesame")
    collection.add(file, password="sesame")
    misread("lease.pdf")
    assert [each.status for each in (*library.reread(), *library.reread())] == ["failed", "failed"]
    [warning] = collection.document("lease.pdf").warnings
    assert "Add it again with the password" in warning and found(collection, "3060")
    assert library.imports.wait(library.imports.submit(collection, file, password="sesame")).status == "updated"
    assert not collection.document("lease.pdf").warnings and not found(collection, "3060")
