import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from h2o_pipeline.accounts import Accounts, Turn
from h2o_pipeline.answer import Sentence
from h2o_pipeline.server.ui.provenance import mentions
from h2o_pipeline.server.ui.turns import from_turn
from tests.library.conftest import collection, home, library, tiny  # noqa: F401
from tests.library.helpers import ask_database, open_library, traces
from tests.server.ui.saving import answered, plain, save

TEXTS = {"a.txt": "Bumblebees pollinate the tomatoes.", "data.txt": "The okapi from Kivu weighs 250 kilos."}


@pytest.fixture
def chat(library, collection):  # noqa: F811
    for name, text in TEXTS.items():
        collection.add_text(text, name)
    user = Accounts(library).session_of()
    return user, user.chats.create()


def test_deleting_what_search_only_found_takes_its_passages_and_leaves_the_answer(chat, collection, home):  # noqa: F811
    save(*chat, collection, answered(collection, "a.txt", "data.txt"))
    assert [collection.answers_quoting(name) for name in TEXTS] == [1, 0]
    collection.remove("data.txt")
    [exchange] = map(from_turn, chat[0].chats.load(chat[1]))
    assert exchange.text == TEXTS["a.txt"] and [each.document for each in exchange.passages] == ["a.txt"]
    assert traces(home, "okapi") == []


@pytest.mark.parametrize(
    ("words", "quoted"),
    [("It weighs 250 kilos.", True), ("See data.txt for more.", True), ("They also like sunshine.", False)],
)
def test_a_sentence_with_no_source_counts_as_quoting_what_it_repeats(chat, collection, words, quoted):  # noqa: F811
    exchange = answered(collection, "a.txt", "data.txt")
    sentences = (*exchange.answer.sentences, Sentence(words, False))
    exchange = replace(
        exchange, answer=replace(exchange.answer, answer=f"{exchange.text} {words}", sentences=sentences)
    )
    found = {each.name: each.quoted for each in mentions(exchange, collection.documents(), ())}
    assert found == {"a.txt": True, "data.txt": quoted}


@pytest.mark.parametrize(
    ("question", "reply", "is_erased"),
    [
        ("Write a poem about the heavy animal for my niece", "In Kivu's woods it roams.", True),
        ("Translate it to Japanese", "オカピは重いです。", True),
        ("Which planet is nearest to the sun?", "Mercury is the nearest planet.", False),
    ],
)
def test_a_later_turn_that_repeats_an_answer_is_erased_with_it(chat, collection, question, reply, is_erased):  # noqa: F811
    save(*chat, collection, answered(collection, "data.txt"))
    save(*chat, collection, plain(question, reply))
    assert collection.answers_quoting("data.txt") == 1 + is_erased
    collection.remove("data.txt")
    assert [turn.reply is None for turn in chat[0].chats.load(chat[1])] == [True, is_erased]


def test_an_answer_of_an_earlier_release_also_outlives_what_it_only_found(tmp_path, tiny):  # noqa: F811
    shutil.unpack_archive(Path(__file__).parents[2] / "released/format_2.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "home/library.sqlite3")) as db, db:
        [(turn, reply)] = db.execute("SELECT id, reply FROM turns")
        [cited] = {each.document for each in from_turn(Turn("", json.loads(reply))).citations}
        shelf, other, digest = db.execute(
            "SELECT collection_id, name, digest FROM documents WHERE name != ? AND job_id IS NULL", (cited,)
        ).fetchone()
        reply = json.loads(reply)
        reply["answer"]["passages"].append(reply["answer"]["passages"][0] | {"document": other, "text": "Spare."})
        db.execute("UPDATE turns SET reply = ?", (json.dumps(reply),))
        db.execute("INSERT OR IGNORE INTO quotes VALUES (?, ?, ?)", (turn, shelf, digest))
    with open_library(tmp_path / "home", tiny) as opened:
        opened.collection_by_id(shelf).remove(other)
        [(kept,)] = ask_database(tmp_path / "home", "SELECT reply FROM turns")
        assert cited in kept and "Spare." not in kept
        [(shelf,)] = ask_database(
            tmp_path / "home", "SELECT collection_id FROM documents JOIN citations USING (key) WHERE quoted"
        )
        opened.collection_by_id(shelf).remove(cited)
    assert ask_database(tmp_path / "home", "SELECT reply FROM turns") == [(None,)]
