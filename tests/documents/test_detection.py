import random

import docx
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents import UnsupportedFormatError, read_document
from h2o_pipeline.documents.detection import detect_format
from h2o_pipeline.documents.source import Source
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits
from tests.documents.making import pdf, saved, text_of, zipped


def office_files():
    document, book = docx.Document(), openpyxl.Workbook()
    document.add_paragraph("harbour")
    book.active.append(["harbour"])
    return {"docx": saved(document), "xlsx": saved(book)}


SAMPLES = {
    **office_files(),
    "pdf": pdf([(50, 200, "harbour")]),
    "zip": zipped({"a.txt": "harbour"}),
    "rtf": rb"{\rtf1 harbour}",
    "html": b"<!DOCTYPE html><title>Port</title><p>harbour</p>",
    "json": b'{"place": "harbour"}',
    "xml": b'<?xml version="1.0"?><place>harbour</place>',
    "eml": b"From: a@example.com\nSubject: Port\n\nharbour",
    "csv": b"place;ships\nharbour;3\nbay;4\n",
    "markdown": b"# Port\n\nharbour",
}


@pytest.mark.parametrize("name", ["no-suffix", "A.PDF", "wrong.txt"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_the_content_decides_the_format(read, kind, name):
    reading = read(name, SAMPLES[kind])
    assert reading.format == kind
    assert "harbour" in text_of(reading)


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (b"\0\0\0\x18ftypheic", "image"),
        (b"\0\0\0\x18ftypM4A ", "recording"),
        (b"RIFF\0\0\0\0WAVE", "recording"),
        (b"ID3\4\0", "recording"),
        (b"\xff\xfb\x90\0", "recording"),
        (b"OggS\0", "recording"),
        (b"\x1a\x45\xdf\xa3", "recording"),
        ("A note.".encode("utf-16"), "text"),
    ],
)
def test_pictures_and_recordings_are_known_by_their_first_bytes(head, kind):
    assert detect_format(Source(head, "no-suffix")) == kind


@pytest.mark.parametrize(
    "text",
    [
        "Files start with %PDF-1.4, as a rule.",
        "Well, yes\nWell, no\nWell, maybe",
        "[1] A citation",
        "Subject: lunch\n\nAt noon.",
        "BM is a band.",
        "ID3 tags name a song.",
        "The wide road.",
        "From Monday on\nOpen: nine\nShut: five",
        "x",
    ],
)
def test_pasted_text_is_not_taken_for_something_else(read, text):
    reading = read("pasted", text)
    assert (reading.format, text_of(reading)) == ("text", text)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b" \n\t\n", "holds no text"),
        ("a.html", b"<html><script>go()</script></html>", "holds no text"),
        ("a.pdf", pdf([]), "holds no text"),
        ("a.zip", zipped({}), "holds no text"),
        ("a.pdf", SAMPLES["pdf"][:200], "damaged"),
        ("a.pdf", b"Not found", "damaged"),
        ("a.docx", SAMPLES["docx"][:2000], "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(read, name, content, cause):
    with pytest.raises(DocumentError, match=f"^{name} .*{cause}.*\\.$") as caught:
        read("stored", content, name=name)
    assert not isinstance(caught.value, UnsupportedFormatError)


@pytest.mark.parametrize(
    "content", [random.Random(0).randbytes(3000), b"\x7fELF\2\1\1" + bytes(500), bytes(99)], ids=len
)
def test_binary_content_is_unsupported(read, content):
    with pytest.raises(UnsupportedFormatError, match=r"a\.txt is not in a format"):
        read("a.txt", content)


def test_a_missing_file_a_folder_and_a_large_file_are_refused(read, tmp_path):
    with pytest.raises(DocumentError, match=r"gone\.txt cannot be opened"):
        read_document(tmp_path / "gone.txt")
    with pytest.raises(DocumentError, match="not a regular file"):
        read_document(tmp_path)
    with pytest.raises(DocumentError, match=r"larger than 1 MB\. Raise --max-file-mb"):
        read("a.txt", b"a" * 1_000_001, limits=Limits(max_file_mb=1))


@settings(max_examples=300)
@given(st.sampled_from(list(SAMPLES)), st.floats(0, 1), st.integers(0, 50), st.binary(max_size=8))
def test_damage_anywhere_gives_storable_text_or_a_one_line_error(read, kind, where, cut, junk):
    at = int(where * len(SAMPLES[kind]))
    try:
        reading = read(f"a.{kind}", SAMPLES[kind][:at] + junk + SAMPLES[kind][at + cut :])
    except DocumentError as error:
        assert f"a.{kind}" in str(error) and "\n" not in str(error) and "crashed" not in str(error)
    else:
        assert text_of(reading).encode().strip() and "\0" not in text_of(reading)
