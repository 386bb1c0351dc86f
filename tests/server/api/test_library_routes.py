import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.library.helpers import eventually, write_pdf
from tests.models import small_tokenizer
from tests.server.api.serving import LEASE

ROOT = Path(__file__).parents[3]
AT = "v1/collections/UserData"


def upload(http, collection, *files, **form):
    return http.post(f"v1/collections/{collection}/documents", files=[("files", file) for file in files], data=form)


def outcomes(response):
    return [(each["document"], each["status"]) for each in response.json()["data"]]


def test_a_collection_is_created_renamed_shared_and_erased(http):
    assert http.post("v1/collections", json={"name": "Tax é"}).json()["private"]
    changed = http.patch("v1/collections/Tax é", json={"name": "Tax", "private": False}).json()
    assert (changed["collection"], changed["private"]) == ("Tax", False)
    assert changed in http.get("v1/collections").json()["data"]
    assert [http.delete("v1/collections/Tax").status_code for _ in range(2)] == [204, 404]


def test_uploads_are_read_kept_apart_or_replaced_and_a_broken_one_stops_no_other(http):
    note, at = ("a/note.txt", b"Walruses sleep."), "v1/collections/New"
    sent = upload(http, "New", ("bad.pdf", b"%PDF-1.4 broken"), note)
    assert (
        outcomes(sent) == [("bad.pdf", "failed"), ("a/note.txt", "added")]
        and "bad.pdf" in sent.json()["data"][0]["error"]
    )
    assert outcomes(upload(http, "New", note)) == [("a/note.txt", "unchanged")]
    assert outcomes(upload(http, "New", ("a/note.txt", b"Seals swim."), replace=True)) == [("a/note.txt", "updated")]
    assert http.get(f"{at}/documents/a/note.txt").json()["blocks"] == [{"text": "Seals swim.", "page": None}]
    original = http.get(f"{at}/originals/a/note.txt")
    assert original.content == b"Seals swim." and original.headers["content-disposition"].startswith("attachment")
    kept = http.post(f"{at}/texts", json={"name": "a/note.txt", "text": "Bears walk."}).json()
    assert (kept["document"], kept["namesake"]) == ("a/note (2).txt", "a/note.txt")
    assert http.delete(f"{at}/documents/a/note.txt").json() == {"document": "a/note.txt", "status": "removed"}
    assert [each["document"] for each in http.get(f"{at}/documents").json()["data"]] == ["a/note (2).txt"]


def test_an_import_can_be_followed_unlocked_and_dismissed(http, tmp_path):
    locked = write_pdf(tmp_path / "a.pdf", ["The walrus sleeps on the ice all day."], password="sesame").read_bytes()
    sent = upload(http, "MyData", ("a.pdf", locked), wait=False)
    at = f"v1/collections/MyData/imports/{sent.json()['data'][0]['id']}"
    assert sent.status_code == 202
    eventually(lambda: http.get(at).json()["state"] == "locked")
    assert http.post(f"{at}/unlock", json={"password": "sesame"}).status_code == 202
    eventually(lambda: http.get(at).json()["status"] == "added")
    assert http.delete(at).status_code == 204 and http.get("v1/collections/MyData/imports").json()["data"] == []


def test_search_finds_passages_and_refuses_a_misspelt_document(http):
    found = http.post(f"{AT}/search", json={"query": "landlord", "k": 1}).json()
    assert [(each["document"], each["text"]) for each in found["passages"]] == [("lease.txt", LEASE)]
    assert http.post(f"{AT}/search", json={"query": "landlord", "documents": ["least.txt"]}).status_code == 404


def test_ask_streams_the_evidence_the_draft_and_then_the_answer_that_it_gives_unstreamed(http, script):
    script.texts = ["The landlord is Marta Quill."] * 2
    body = {"question": "Who is the landlord?"}
    whole, text = http.post(f"{AT}/ask", json=body).json(), http.post(f"{AT}/ask", json=body | {"stream": True}).text
    evidence, *drafts, answer = map(json.loads, re.findall(r"^data: (\{.*)", text, re.MULTILINE))
    assert (evidence["type"], evidence["passages"]) == ("evidence", whole["passages"])
    assert "".join(draft["text"] for draft in drafts) == answer["answer"] == whole["answer"]
    assert answer["sentences"] == whole["sentences"] and whole["sentences"][0]["citations"][0]["quote"] in LEASE


def test_a_follow_up_is_read_with_its_history(http, script):
    script.most_tokens = 1
    history = [
        {"role": "user", "content": "Who is the landlord of the zebra flat?"},
        {"role": "assistant", "content": "Marta."},
    ]
    assert http.post(f"{AT}/ask", json={"question": "And its rent?", "history": history}).status_code == 200
    assert any("zebra" in small_tokenizer().decode(stream.prompt_ids) for stream in script.streams)


def test_summarize_and_extract_read_whole_documents(http, script):
    script.most_tokens = 4
    summary = http.post(f"{AT}/summarize", json={"documents": ["lease.txt"], "sentences": 1}).json()
    assert summary["kind"] == "summary" and summary["coverage"] == {"read": 1, "total": 1}
    assert "3 March 2031" in str(http.post(f"{AT}/extract", json={"what": "dates"}).json()["table"]["rows"])


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_examples_of_the_manual_run(server, script, tmp_path, monkeypatch, language):
    script.most_tokens = 4
    (tmp_path / "lease.txt").write_text(LEASE)
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/api.md").read_text().replace("http://127.0.0.1:7860/", server.url)
    blocks = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
    lines = [line for block in blocks for line in block.replace("\\\n", "").splitlines() if line.startswith("curl ")]
    assert len(lines) > 8 if language == "sh" else blocks
    for line in lines:
        command, environment = line.replace("curl ", "curl -sS --fail-with-body ", 1), os.environ | {"no_proxy": "*"}
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, env=environment, timeout=120)
        assert done.returncode == 0 and '"error":{' not in done.stdout and '"failed"' not in done.stdout, (line, done)
    for block in blocks if language == "python" else ():
        exec(block, {})


def test_a_seeded_fuzzer_finds_no_server_error(server, script, full, tmp_path):
    """The routes that reach out to an address from the request are left out."""
    script.most_tokens = 1
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.collection" = "UserData"\n')
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}openapi.json", "--url", server.url),
        *("--checks", "not_a_server_error,response_schema_conformance", "--seed", "1", "--generation-database", "none"),
        *("--phases", "examples,fuzzing", "--max-examples", "10" if full else "2", "--request-timeout", "120"),
        *("--exclude-path-regex", "/urls$|label_|esco", "--suppress-health-check", "all"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | {"no_proxy": "*"})
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
