import http.server
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from h2o_pipeline.documents import read_document
from h2o_pipeline.library import NotFoundError
from h2o_pipeline.settings import Limits
from tests.library.helpers import found, names, open_library, sections, traces, write, write_pdf


def test_adding_a_file_twice_or_a_copy_of_it_changes_nothing(collection, tmp_path):
    path = write(tmp_path / "a.md", sections(3, "walrus"))
    assert collection.add(path).status == "added"
    before = collection.documents()
    assert collection.add(path).status == "unchanged"
    copy = collection.add(write(tmp_path / "b.md", path.read_text()))
    assert (copy.document, copy.status, copy.warnings) == ("a.md", "unchanged", ("b.md is already here as a.md.",))
    assert collection.documents() == before


def test_an_edit_replaces_the_old_text_and_embeds_only_what_is_new(collection, tmp_path, embedding, home):
    path = write(tmp_path / "a.md", sections(5, "kept") + "\n\n# End\n\nwalrus")
    collection.add(path)
    embedding.restart()
    assert collection.add(write(path, sections(5, "kept") + "\n\n# End\n\notter")).status == "updated"
    assert (found(collection, "walrus"), found(collection, "otter")) == ([], ["a.md"])
    assert len(embedding.texts) == 1
    assert collection.document("a.md").complete
    assert len(list((home / "originals").iterdir())) == 1


def test_the_old_version_is_served_whole_until_the_new_one_is_ready(collection, tmp_path, embedding):
    path = write(tmp_path / "a.md", sections(3, "walrus"))
    collection.add(path)
    embedding.restart(hold_at=2)
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(collection.add, write(path, sections(200, "otter")))
        assert embedding.held.wait(120)
        during = [passage.text for passage in collection.search("otter walrus", 50)]
        embedding.go_on.set()
    assert len(during) == 3 and all("walrus" in text for text in during)
    assert (adding.result().status, collection.document("a.md").passages) == ("updated", 200)


def test_an_edit_that_breaks_the_file_keeps_the_old_version(collection, tmp_path):
    path = write_pdf(tmp_path / "a.pdf", ["The walrus sleeps on the ice all day."])
    collection.add(path)
    path.write_bytes(path.read_bytes()[:100])
    assert collection.add(path).status == "failed"
    assert found(collection, "walrus") == ["a.pdf"]


def test_files_with_one_name_from_different_places_are_both_kept(collection, tmp_path):
    first, second = write(tmp_path / "x/report.txt", "walrus"), write(tmp_path / "y/report.txt", "otter")
    assert [collection.add(path).document for path in (first, second)] == ["report.txt", "report (2).txt"]
    edited = collection.add(write(second, "badger"))
    assert (edited.document, edited.status) == ("report (2).txt", "updated")
    assert found(collection, "walrus") == ["report.txt"]


def test_editing_one_of_two_equal_files_keeps_the_others_text(collection, tmp_path):
    first, second = write(tmp_path / "a.txt", "walrus"), write(tmp_path / "b.txt", "walrus")
    collection.add(first), collection.add(second)
    collection.add(write(first, "otter"))
    assert (found(collection, "otter"), found(collection, "walrus")) == (["a.txt"], ["b.txt"])


def test_a_file_that_was_moved_and_then_edited_leaves_no_old_text(collection, tmp_path):
    collection.add(write(tmp_path / "x/a.txt", "walrus"))
    moved = (tmp_path / "x").rename(tmp_path / "y") / "a.txt"
    assert collection.add(moved).status == "unchanged"
    assert collection.add(write(moved, "otter")).status == "updated"
    assert (names(collection), found(collection, "walrus")) == (["a.txt"], [])


def test_threads_that_add_one_file_at_once_keep_it_once(collection, tmp_path):
    path = write(tmp_path / "a.md", sections(20, "walrus"))
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(collection.add, [path] * 3))
    assert sorted(outcome.status for outcome in outcomes) == ["added", "unchanged", "unchanged"]
    assert [(one.name, one.passages, one.complete) for one in collection.documents()] == [("a.md", 20, True)]


@pytest.mark.parametrize(
    ("name", "content"),
    [("broken.pdf", b"%PDF-1.4 and no more"), ("empty.txt", b""), ("blank.txt", b" \n "), ("a.bin", bytes(range(256)))],
)
def test_a_bad_file_is_one_line_and_leaves_nothing_behind(library, collection, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    outcome = collection.add(tmp_path / name)
    assert outcome.status == "failed" and name in outcome.error and "\n" not in outcome.error
    assert collection.documents() == library.imports.jobs() == list((library.home / "originals").iterdir()) == []


def test_missing_oversized_and_special_files_are_refused_before_any_copy(home, tiny, tmp_path):
    with open_library(home, tiny, Limits(max_file_mb=1)) as library:
        add = library.collection().add
        assert "cannot be opened" in add(tmp_path / "absent.txt").error
        assert "--max-file-mb" in add(write(tmp_path / "large.txt", "word " * 300_000)).error
        assert "not a regular file" in add(tmp_path).error


def test_a_locked_file_needs_its_password_which_is_never_stored(collection, tmp_path, home):
    path = write_pdf(tmp_path / "a.pdf", ["The walrus sleeps on the ice all day."], password="sesame-4711")
    assert "password" in collection.add(path).error
    assert collection.add(path, password="sesame-4711").status == "added"
    assert traces(home, "sesame-4711") == []


def test_blocks_typed_cells_and_the_original_come_back_as_they_went_in(collection, tmp_path):
    path = write(tmp_path / "a.csv", "item,price\nkettle,12.5\nlamp,30\n")
    blocks, content = read_document(path).blocks, path.read_bytes()
    collection.add(path)
    path.unlink()
    assert collection.blocks("a.csv") == blocks
    assert collection.tables("a.csv")[0].table.rows == (("kettle", 12.5), ("lamp", 30))
    assert collection.original("a.csv").read_bytes() == content


def test_pasted_texts_of_one_name_are_all_kept(collection):
    outcomes = [collection.add_text(text, "note.txt") for text in ("walrus", "otter", "walrus")]
    assert [(one.document, one.status) for one in outcomes] == [
        ("note.txt", "added"),
        ("note (2).txt", "added"),
        ("note.txt", "unchanged"),
    ]


def test_a_url_is_updated_in_place_and_its_token_is_not_stored(collection, tmp_path, home):
    page = write(tmp_path / "site/page.txt", "walrus")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=page.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/page.txt?key=token4711"
        first, _, second = collection.add_url(url), write(page, "otter"), collection.add_url(url)
        absent = collection.add_url(url.replace("page", "absent"))
        server.shutdown()
    assert [first.status, second.status, absent.status] == ["added", "updated", "failed"]
    assert found(collection, "otter") == ["page.txt"]
    assert traces(home, "token4711") == []


def test_an_unprintable_name_becomes_one_that_can_be_listed_and_removed(collection, tmp_path):
    odd = os.fsdecode(b"caf\xe9\n\x1b[2J.txt")
    assert collection.add(write(tmp_path / "a.txt", "walrus"), name=odd).document == "caf���[2J.txt"
    collection.remove(odd)
    assert names(collection) == []


def test_one_unknown_name_removes_nothing(collection):
    collection.add_text("walrus", "a.txt")
    with pytest.raises(NotFoundError, match=r"no document named b\.txt"):
        collection.remove("a.txt", "b.txt")
    assert names(collection) == ["a.txt"]
