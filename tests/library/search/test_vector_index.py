import shutil

import chromadb
import pytest

from h2o_pipeline.library.storage.chroma import ChromaMirror
from h2o_pipeline.library.storage.vectors import ExactMirror
from tests.library.helpers import ask_database, open_library, sections


def in_chroma(home):
    with chromadb.PersistentClient(home / "chroma", chromadb.Settings(anonymized_telemetry=False)) as client:
        (collection,) = client.list_collections()
        assert collection.configuration_json["hnsw"]["space"] == "cosine"
        held = collection.get()
    assert not any(held["documents"]) and not any(held["metadatas"])
    return sorted(map(int, held["ids"]))


def in_sqlite(home):
    return [row[0] for row in ask_database(home, "SELECT id FROM passages ORDER BY id")]


def hits(library):
    """No passage has this word, so only vectors can find any."""
    return [passage.text for passage in library.collection().search("xylophone", 5)]


def test_more_passages_than_chroma_takes_in_a_batch_are_all_indexed(home, tiny):
    with open_library(home, tiny) as library:
        assert library.collection().add_text(sections(5500, "walrus", words=2), "a.md").status == "added"
    assert len(in_sqlite(home)) == 5500 and in_chroma(home) == in_sqlite(home)
    assert any(next(home.rglob("data_level0.bin")).read_bytes()[:1000])  # a saved graph is not wiped


def test_chromas_files_get_none_of_the_processs_freed_memory(home, tiny):
    for _ in range(2):  # the files are made again at each start, until the graph is large enough to be saved
        with open_library(home, tiny) as library:
            library.collection().add_text("walrus")
            assert hits(library) == ["walrus"]
            slack = [*home.rglob("data_level0.bin"), *home.rglob("length.bin")]
            assert [set(path.read_bytes()) for path in slack] == [{0}, {0}]


def scramble(folder, pattern):
    files = list(folder.rglob(pattern))
    assert files
    for path in files:
        path.write_bytes(b"\xff" * path.stat().st_size)


DAMAGE = {
    "lost": shutil.rmtree,
    "database": lambda folder: scramble(folder, "*.sqlite3"),
    "graph": lambda folder: scramble(folder, "*.bin"),
    "left open": lambda folder: (folder / "seal.json").unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_lost_or_damaged_folder_is_rebuilt_without_embedding(home, tiny, embedding, damage):
    with open_library(home, tiny) as library:
        library.collection().add_text(sections(20, "walrus"), "a.md")
        before = hits(library)
    DAMAGE[damage](home / "chroma")
    embedding.restart()
    with open_library(home, tiny) as library:
        assert hits(library) == before and len(before) == 5
    assert in_chroma(home) == in_sqlite(home) and embedding.texts == []


def test_a_sound_folder_answers_by_itself_after_a_restart(home, tiny, monkeypatch):
    with open_library(home, tiny) as library:
        library.collection().add_text(sections(20, "walrus"), "a.md")
    used = []
    monkeypatch.setattr(ChromaMirror, "_add", lambda *_: used.append("rebuilding"))
    monkeypatch.setattr(ExactMirror, "nearest", lambda *_: used.append("exact search"))
    with open_library(home, tiny) as library:
        assert len(hits(library)) == 5
    assert used == []


def test_a_folder_deleted_under_a_running_library_is_rebuilt(library, home):
    library.collection().add_text(sections(20, "walrus"), "a.md")
    before = hits(library)
    shutil.rmtree(home / "chroma")
    assert hits(library) == before
    library.close()
    assert in_chroma(home) == in_sqlite(home)


def test_the_owner_and_another_see_each_others_changes(home, tiny):
    with open_library(home, tiny) as owner, open_library(home, tiny) as other:
        owner.collection().add_text(sections(9, "walrus"), "a.md")
        assert hits(other) == hits(owner) != []
        other.collection().add_text(sections(9, "otter"), "b.md")
        other.collection().remove("a.md")
        assert hits(owner) == hits(other) and all("otter" in text for text in hits(owner))
    assert in_chroma(home) == in_sqlite(home)
