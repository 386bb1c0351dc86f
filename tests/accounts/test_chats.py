import pytest

from h2o_pipeline.accounts import Accounts, Turn
from h2o_pipeline.library import NotFoundError
from tests.accounts.helpers import chat_about, put
from tests.library.helpers import eventually, open_library, traces, write, write_pdf


def test_chats_are_listed_renamed_edited_and_survive_a_restart(home, tiny):
    turns = [Turn(f"Question {n} \udcff", {"text": "<b>\udcff é", "n": [n]}) for n in range(3)]
    with open_library(home, tiny) as library:
        chats = Accounts(library).session_of().chats
        first, second = chats.create("  A\ntitle ", "UserData"), chats.create()
        for turn in turns:
            chats.append(first, turn)
        chats.append(first, Turn("Edited", {}), at=1)
        chats.rename(second, "x" * 500)
    with open_library(home, tiny) as library:
        chats = Accounts(library).session_of().chats
        listed = [(chat.title, chat.collection, chat.turns) for chat in chats.list()]
        assert listed == [("A title", "UserData", 2), ("x" * 120, "", 0)]
        assert chats.load(first) == [Turn("Question 0 ?", turns[0].reply), Turn("Edited", {})]


def test_a_chat_is_its_persons_alone(owner, member):
    chat = chat_about(member, "Private")
    assert owner.chats.list() == []
    for call, more in (("load", []), ("rename", ["Mine"]), ("append", [Turn("Hi", {})]), ("delete", [])):
        with pytest.raises(NotFoundError, match="no such chat"):
            getattr(owner.chats, call)(chat, *more)
    assert len(member.chats.load(chat)) == 1


def test_a_deleted_chat_leaves_no_trace(owner, home):
    owner.chats.delete(chat_about(owner, "The okapi"))
    assert traces(home, "okapi") == []


@pytest.mark.parametrize("way", ["remove", "delete the collection", "sync", "edit, then sync"])
def test_a_reply_is_erased_with_the_document_that_it_quotes(owner, member, home, tmp_path, way):
    owner.create_collection("Zoo", private=False)
    zoo, file = owner.write("Zoo"), write(tmp_path / "zoo/note.txt", "The okapi eats leaves.")
    write(tmp_path / "zoo/other.txt", "More.")
    list(zoo.sync(file.parent))
    put(owner, "UserData", "The walrus eats clams.")
    quoting = chat_about(member, "The okapi eats leaves.", Zoo=["note.txt"], UserData=["note.txt"])
    other = chat_about(member, "The walrus eats clams.", UserData=["note.txt"])
    if way == "remove":
        owner.remove("Zoo", "note.txt")
    elif way == "delete the collection":
        owner.delete_collection("Zoo")
    else:
        if way == "edit, then sync":
            write(file, "Something else.")
            list(zoo.sync(file.parent))
            [turn] = member.chats.load(quoting)
            assert turn.reply and zoo.answers_quoting("note.txt") == 1
        file.unlink()
        list(zoo.sync(file.parent))
    assert member.chats.load(quoting) == [Turn("What does it say?", None)]
    assert member.chats.load(other)[0].reply == {"text": "The walrus eats clams."}
    assert traces(home, "okapi") == []


def test_a_reply_whose_document_went_meanwhile_is_never_stored(owner, home):
    assert owner.chats.load(chat_about(owner, "The okapi", UserData=["gone.txt"]))[0].reply is None
    assert traces(home, "okapi") == []


def test_a_cancelled_import_takes_its_quotes_along(library, owner, embedding, tmp_path):
    embedding.restart(hold_at=1)
    job = owner.paste("UserData", "The okapi eats leaves.", "note.txt")
    assert embedding.held.wait(120)
    chat = chat_about(owner, "The okapi eats leaves.", UserData=["note.txt"])
    assert owner.chats.load(chat)[0].reply
    owner.cancel(job)
    embedding.go_on.set()
    assert owner.chats.load(chat)[0].reply is None


def test_quotes_outlast_the_arrival_of_a_documents_scanned_pages(library, owner, embedding, tmp_path, full):
    scanned = ["Scanned words"] if full else []  # reading a scan takes seconds
    embedding.restart(hold_at=1)
    job = owner.upload("UserData", write_pdf(tmp_path / "mixed.pdf", ["The okapi eats leaves."], scanned))
    eventually(embedding.held.is_set)
    chat = chat_about(owner, "The okapi eats leaves.", UserData=["mixed.pdf"])
    embedding.go_on.set()
    assert library.imports.wait(job).state == "done"
    assert owner.chats.load(chat)[0].reply
