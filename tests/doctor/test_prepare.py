import importlib
import json
import os
import socket
import subprocess

import pytest

from h2o_pipeline import hub
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.documents.pdf.ocr import tessdata
from h2o_pipeline.library.encoders.cross_encoders import ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from h2o_pipeline.library.encoders.loading import once
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from h2o_pipeline.settings import AnswerSettings
from tests.library.helpers import write, write_pdf
from tests.models import SMALL
from tests.server.watching import watched

SEARCH_MODELS = [
    DEFAULT_EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    ENGLISH_RERANKER,
    MULTILINGUAL_RERANKER,
    AnswerSettings.reader,
    AnswerSettings.judge,
]


def test_a_prepared_folder_holds_every_model_as_plain_files_and_a_lost_one_is_noticed(run, tmp_path, go_offline):
    status, ready = run("prepare", "--to", tmp_path / "stick")
    assert (status, [each["model"] for each in ready]) == (
        0,
        [SMALL, *SEARCH_MODELS, "openai/whisper-tiny", "tessdata_fast"],
    )
    moved = (tmp_path / "stick").rename(tmp_path / "elsewhere")
    assert not any(path.is_symlink() for path in moved.rglob("*"))
    go_offline(moved)
    assert tessdata.find(["rus", "Cyrillic"]) == moved / "tessdata"
    weights = [*open_checkpoint(SMALL).weight_files, *(hub.fetch(each) / "model.safetensors" for each in SEARCH_MODELS)]
    assert all(path.is_file() and path.is_relative_to(moved) for path in weights)
    assert {each["status"] for each in run("doctor")[1] if each["check"] == "models"} == {"ok"}
    weights[-1].unlink()
    status, findings = run("doctor")
    assert status == 1 and ["judge" in each["message"] for each in findings if each["status"] == "problem"] == [True]


def test_a_copy_to_another_disk_is_whole_and_a_second_run_mends_it(run, tmp_path, monkeypatch):
    def no_links(*_):
        raise OSError("another disk")

    monkeypatch.setattr(os, "link", no_links)
    only_the_embedder = ["--backend=remote", "--model=alias", "--reranker=none", "--reader=none", "--judge=none"]
    only_the_embedder.append("--speech-model=none")
    for _ in range(2):
        _, (ready,) = run("prepare", "--to", tmp_path / "stick", "--english-only", *only_the_embedder)
        copy = tmp_path / ready["folder"] / "tokenizer.json"
        assert copy.read_bytes() == (hub.fetch(DEFAULT_EMBEDDER) / "tokenizer.json").read_bytes()
        copy.write_text("cut short")


def test_an_earlier_installation_answers_offline_with_the_models_that_it_has(run, tmp_path, go_offline, monkeypatch):
    assert run("prepare", "--to", tmp_path / "old", "--english-only", "--reader", "none", "--judge", "none")[0] == 0
    go_offline(tmp_path / "old")
    monkeypatch.delenv("H2O_MODEL")
    monkeypatch.setattr("h2o_pipeline.generation.loading.EARLIER_DEFAULT", SMALL)  # the real one is too large here
    for helper, loader in [("reader", "Reader"), ("judge", "Judge")]:  # other tests have loaded them
        module = importlib.import_module("h2o_pipeline.library.encoders.cross_encoders")
        monkeypatch.setattr(module, f"load_{helper}", once(getattr(module, loader)))
    run("add", write(tmp_path / "lighthouse.txt", "The lighthouse was built in 1871."))
    status, (answer,) = run("ask", "When was the lighthouse built?")
    assert status == 0 and "1871" in answer["answer"] and answer["sentences"][0]["supported"]


@pytest.mark.long
def test_with_only_the_prepared_folder_it_compiles_reads_scans_and_answers_in_two_languages(run, installed, tmp_path):
    assert run("prepare", "--to", tmp_path / "stick")[0] == 0
    write(tmp_path / "files/vertrag.txt", "Die Wohnung liegt im dritten Stock. Die Miete beträgt 850 Euro im Monat.")
    write_pdf(tmp_path / "files/scan.pdf", scanned=["The lighthouse was built in 1871."])
    with socket.create_server(("127.0.0.1", 0)) as trap:
        variables = watched(tmp_path / "notes", trap) | {"HF_HUB_CACHE": "stick", "H2O_CACHE": "cache"}

        def there(*words, **options):
            command = [installed.command, *words, "--json"]
            output = subprocess.check_output(command, cwd=tmp_path, env=variables, encoding="utf-8", **options)
            return [json.loads(line) for line in output.splitlines()]

        there("prepare"), there("add", "files")
        english, german = there("ask", input="When was the lighthouse built?\nWie hoch ist die Miete?\n")
    assert "1871" in english["answer"] and "850" in german["answer"]
    assert set((tmp_path / "notes").read_text().splitlines()) == {"watching"}
