import threading
from hashlib import sha256

import pytest

from h2o_pipeline.errors import DiskFullError
from h2o_pipeline.library.ingest import job as import_run
from h2o_pipeline.library.ingest import queue, tracking
from h2o_pipeline.library.storage.database import Database
from tests.library.helpers import eventually, found, names, open_library, sections, traces, write, write_pdf

TYPED, SCANS = ["The walrus sleeps on the ice all day."], ["Otters hold hands", "Badgers dig tunnels"]


def test_an_upload_may_be_deleted_at_once_and_never_replaces_its_namesake(library, tmp_path):
    ids = []
    for text in ("walrus", "otter", "walrus"):
        ids.append(library.imports.submit("UserData", write(tmp_path / "upload", text), name="a.txt"))
        (tmp_path / "upload").unlink()
    jobs = [library.imports.wait(job_id) for job_id in ids]
    assert [(job.document, job.status) for job in jobs] == [
        ("a.txt", "added"),
        ("a (2).txt", "added"),
        ("a.txt", "unchanged"),
    ]


def test_a_failed_job_has_its_cause_and_the_next_one_runs(library, tmp_path):
    bad = library.imports.submit("UserData", write(tmp_path / "bad.pdf", "%PDF-1.4 and no more"))
    good = library.imports.submit("UserData", write(tmp_path / "good.txt", "walrus"))
    assert library.imports.wait(good).state == "done"
    assert library.imports.job(bad).state == "failed" and "bad.pdf" in library.imports.job(bad).error
    library.imports.dismiss(bad)
    assert [job.id for job in library.imports.jobs()] == [good]


def test_questions_are_answered_during_an_import_that_shows_its_time_left(library, tmp_path, embedding, monkeypatch):
    monkeypatch.setattr(tracking, "_PUBLISH_SECONDS", 0)
    embedding.restart(hold_at=2)
    job_id = library.imports.submit("UserData", write(tmp_path / "a.md", sections(199, "walrus") + "\n\n# End\n\nyak"))
    assert embedding.held.wait(120)
    hit, progress = library.collection().search("yak")[0], library.imports.job(job_id).progress
    embedding.go_on.set()
    assert "yak" in hit.text and hit.similarity is None
    assert (progress.stage, progress.done, progress.total) == ("embedding", 128, 200) and progress.seconds_left > 0


@pytest.mark.parametrize("how", ["cancel", "remove"])
def test_a_stopped_import_takes_back_all_that_it_stored(library, collection, home, tmp_path, embedding, how):
    embedding.restart(hold_at=2)
    job_id = library.imports.submit(collection, write(tmp_path / "a.md", sections(600, "zqxmark")))
    assert embedding.held.wait(120)
    assert library.imports.cancel(job_id) if how == "cancel" else collection.remove("a.md")
    embedding.go_on.set()
    library.imports.wait(library.imports.submit(collection, write(tmp_path / "b.txt", "otter")))
    assert names(collection) == ["b.txt"] and traces(home, "zqxmark") == []
    assert embedding.batches == 3


def test_closing_keeps_imports_for_the_next_start_with_their_finished_vectors(home, tiny, tmp_path, embedding):
    embedding.restart(hold_at=2)
    with open_library(home, tiny) as library:
        library.imports.submit("UserData", write(tmp_path / "a.md", sections(600, "walrus")))
        last = library.imports.submit("UserData", write(tmp_path / "b.txt", "otter"))
        assert embedding.held.wait(120)
        threading.Timer(0.2, embedding.go_on.set).start()
    with open_library(home, tiny) as library:
        assert [job.state for job in library.imports.jobs()] == ["queued", "queued"]
        library.imports.start()
        library.imports.wait(last)
        assert [(one.passages, one.complete) for one in library.collection().documents()] == [(600, True), (1, True)]
    assert len(embedding.texts) == 601


@pytest.mark.parametrize("edit", [False, True])
def test_an_interrupted_add_goes_on_where_it_stopped(home, tiny, tmp_path, embedding, edit):
    with open_library(home, tiny) as library:
        if edit:
            library.collection().add(write(tmp_path / "a.md", "otter"))
        embedding.restart(break_at=3)
        with pytest.raises(KeyboardInterrupt):
            library.collection().add(write(tmp_path / "a.md", sections(300, "walrus")))
    with open_library(home, tiny) as library:
        assert library.collection().add(tmp_path / "a.md").status == ("updated" if edit else "added")
        assert [(one.passages, one.complete) for one in library.collection().documents()] == [(300, True)]
    assert len(embedding.texts) == 300


def test_a_failure_that_a_full_disk_cannot_record_is_shown_and_undone_later(library, tmp_path, embedding, monkeypatch):
    def no_room(self):
        raise DiskFullError(library.home)

    embedding.restart(hold_at=1)
    job_id = library.imports.submit("UserData", write(tmp_path / "a.txt", "walrus"))
    assert embedding.held.wait(120)
    with monkeypatch.context() as patch:
        patch.setattr(Database, "write", no_room)
        embedding.go_on.set()
        assert "is full" in library.imports.wait(job_id).error
    eventually(lambda: names(library.collection()) == [])
    assert library.imports.job(job_id).state == "failed"


def test_a_locked_upload_waits_for_its_password(library, home, tmp_path):
    job_id = library.imports.submit("UserData", write_pdf(tmp_path / "a.pdf", TYPED, password="sesame-4711"))
    for password in ("wrong", "sesame-4711"):
        assert library.imports.wait(job_id).state == "locked"
        library.imports.unlock(job_id, password)
    assert library.imports.wait(job_id).status == "added"
    assert traces(home, "sesame-4711") == []


def test_text_pages_and_other_files_are_indexed_before_ocr(library, collection, tmp_path, monkeypatch):
    go_on, real = threading.Event(), import_run.read_scanned_pages
    monkeypatch.setattr(import_run, "read_scanned_pages", lambda *a, **k: go_on.wait(120) and real(*a, **k))
    scan = library.imports.submit(collection, write_pdf(tmp_path / "a.pdf", TYPED, SCANS[:1]))
    eventually(lambda: library.imports.job(scan).progress.stage == "ocr")
    note = library.imports.wait(library.imports.submit(collection, write(tmp_path / "b.txt", "heron")))
    early = note.status, found(collection, "walrus"), found(collection, "otters"), collection.document("a.pdf").complete
    go_on.set()
    assert early == ("added", ["a.pdf"], [], False)
    assert library.imports.wait(scan).status == "added"
    assert (collection.search("otters")[0].page, names(collection)) == (2, ["a.pdf", "b.txt"])


def test_pages_that_ocr_has_finished_are_not_read_again(home, tiny, tmp_path, monkeypatch):
    asked, real = [], import_run.read_scanned_pages

    def interrupted_once(path, pages, **options):
        asked.append(pages)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return real(path, pages, **options)

    monkeypatch.setattr(import_run, "_OCR_PAGES", 1)
    monkeypatch.setattr(import_run, "read_scanned_pages", interrupted_once)
    path = write_pdf(tmp_path / "a.pdf", TYPED, SCANS)
    with open_library(home, tiny) as library, pytest.raises(KeyboardInterrupt):
        library.collection().add(path)
    with open_library(home, tiny) as library:
        assert library.collection().add(path).status == "added"
        assert [passage.place.page for passage in library.collection().passages("a.pdf")] == [1, 2, 3]
    assert asked == [[2], [3], [3]]


def test_an_upload_is_moved_among_the_originals_and_not_copied(library):
    with library.store.incoming() as file:
        file.write(b"The okapi sleeps at noon.")
        written = file.path.stat().st_ino
        job = library.imports.wait(library.imports.submit("UserData", file, name="okapi.txt"))
    original = library.collection().original(job.document)
    assert (original.stat().st_ino, original.name) == (written, sha256(original.read_bytes()).hexdigest())


def test_a_small_file_and_another_persons_go_ahead_of_a_large_one(library, tmp_path, embedding, monkeypatch):
    monkeypatch.setattr(queue, "_LARGE", 1_000)
    large = [write(tmp_path / f"{marker}.md", sections(20, marker)) for marker in ("walrus", "otter", "yak")]
    embedding.restart(hold_at=1)
    first, second = (library.imports.submit("UserData", file) for file in large[:2])
    assert embedding.held.wait(120)
    small = library.imports.submit("UserData", write(tmp_path / "note.txt", "Short."))
    anothers = library.imports.submit("UserData", large[2], sender=2)
    assert [library.imports.wait(each, 120).state for each in (small, anothers)] == ["done", "done"]
    assert [library.imports.job(each).state for each in (first, second)] == ["running", "queued"]


def test_whoever_has_the_fewest_files_waiting_is_next_and_large_files_leave_a_thread_free():
    def job(name, sender, size=1):
        return {"id": name, "sender": sender, "size": size}

    assert queue.next_turn([job("a", 1), job("b", 1), job("c", 2)], []) == "c"
    assert queue.next_turn([job("a", 1)], [job("x", 1)]) is None
    assert queue.next_turn([job("a", 3, 10**7), job("b", 4)], [job("x", 1, 10**7), job("y", 2, 10**7)]) == "b"
