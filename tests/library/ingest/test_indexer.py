import shutil

import pytest

from h2o_pipeline.errors import ModelError
from tests.library.helpers import ask_database, eventually, make_tiny_embedder, open_library, sections, write

LONG = "The kitten dozed on the sofa. " * 30


@pytest.fixture
def filled(home, tiny):
    with open_library(home, tiny) as library:
        library.collection().add_text(LONG, "pets.txt")
        library.collection().add_text("Mechanics repaired the aircraft.", "engine.txt")
    return home


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return make_tiny_embedder(tmp_path_factory.mktemp("other"), seed=1)


def test_a_new_embedder_cuts_and_embeds_again_from_the_database_alone(filled):
    shutil.rmtree(filled / "originals")
    with open_library(filled) as library:
        collection = library.collection()
        assert collection.document("pets.txt").passages > 1
        assert collection.search("fixing a plane")[0].document == "engine.txt"
        assert [(one.passages, one.complete) for one in collection.documents()] == [(1, True), (1, True)]
    assert ask_database(filled, "SELECT DISTINCT length(vector) FROM vectors") == [(384 * 4,)]


def test_an_interrupted_change_of_embedder_goes_on_where_it_stopped(home, tiny, other, embedding):
    with open_library(home, tiny) as library:
        library.collection().add_text(sections(200, "walrus"), "a.md")
    embedding.restart(break_at=2)
    with open_library(home, other) as library, pytest.raises(KeyboardInterrupt):
        library.collection().search("walrus")
    embedding.restart()
    with open_library(home, other) as library:
        library.imports.start()
        eventually(lambda: library.collection().document("a.md").complete)
    assert len(embedding.texts) == 200 - 128


def test_the_same_model_under_another_name_or_auto_embeds_nothing(filled, tiny, tmp_path, embedding):
    for name in (shutil.copytree(tiny, tmp_path / "copy"), "auto"):
        with open_library(filled, name) as library:
            assert library.collection().search("kitten")[0].similarity is not None
    assert embedding.texts == []


def test_a_process_follows_the_embedder_of_one_that_is_running(filled, tiny, other, embedding, caplog):
    with open_library(filled, tiny) as server:
        server.collection().search("kitten")
        with open_library(filled, other) as command:
            command.collection().add_text("walrus", "new.txt")
            assert command.collection().embedder.name == str(tiny)
        assert server.collection().search("walrus")[0].similarity is not None
    assert len(embedding.texts) == 1
    assert "Another process is using UserData" in caplog.text


def test_an_embedder_that_does_not_load_leaves_the_vectors_alone(filled, other, tmp_path):
    before = ask_database(filled, "SELECT * FROM vectors")
    write(shutil.copytree(other, tmp_path / "broken") / "model.safetensors", "cut off")
    for name in (tmp_path / "broken", tmp_path / "absent"):
        with open_library(filled, name) as library, pytest.raises(ModelError, match=name.name):
            library.collection().add_text("walrus")
    assert ask_database(filled, "SELECT * FROM vectors") == before
    assert ask_database(filled, "SELECT count(*) FROM documents") == [(2,)]
