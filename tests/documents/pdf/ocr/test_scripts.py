import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from PIL import Image, ImageDraw, ImageFont

from h2o_pipeline.documents.pdf.ocr import scripts, tessdata
from h2o_pipeline.documents.pdf.ocr.recognition import recognise
from h2o_pipeline.errors import ModelError
from tests.documents.making import picture

RUSSIAN = ["Срок оплаты до 15 марта", "Сумма к оплате 27 500 рублей", "The tenant pays for water."]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    scripts._engine.cache_clear()


@pytest.fixture
def no_models(monkeypatch, tmp_path):
    monkeypatch.delenv("TESSDATA_PREFIX", raising=False)
    monkeypatch.setattr(tessdata, "_SYSTEM_FOLDERS", ())
    monkeypatch.setattr(tessdata, "_next_try", 0)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def release(no_models, monkeypatch, tmp_path):
    """A folder that is served in place of the makers' release."""
    (folder := tmp_path / "release" / "script").mkdir(parents=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(tessdata, "_RELEASE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(tessdata.CHECKSUMS, "Hebrew", hashlib.sha256(b"weights").hexdigest())
    yield folder
    server.shutdown()
    server.server_close()


def scan(*lines):
    """Drawn from left to right, whatever the script."""
    font = ImageFont.truetype("DejaVuSans.ttf", 34, layout_engine=ImageFont.Layout.BASIC)
    image = Image.new("RGB", (1000, 60 + 60 * len(lines)), "white")
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 40 + 60 * index), line, "black", font)
    return image


def read(image, needs=()):
    assert not needs or tessdata.find(needs), f"Tesseract's models {needs} are missing."
    clauses = []
    _, spans = recognise(image, clauses.append)
    return [span.text for span in sorted(spans, key=lambda span: span.top)], clauses


@pytest.mark.long
@pytest.mark.parametrize("degrees", [0, 180])
def test_cyrillic_is_read_beside_latin_either_way_up(degrees):
    assert read(scan(*RUSSIAN).rotate(degrees), needs=["rus", "Cyrillic", "eng"]) == (RUSSIAN, [])


@pytest.mark.long
def test_hebrew_comes_in_the_order_of_typing():
    shown = "418 " + "חוזה שכירות מספר"[::-1]
    assert read(scan(shown), needs=["heb", "Hebrew"]) == (["חוזה שכירות מספר 418"], [])


@pytest.mark.long
def test_an_unknown_script_gives_a_warning_and_no_noise():
    texts, (clause,) = read(scan("ხელშეკრულება ძალაშია 418 წლის"), needs=[each.probe for each in scripts.SCRIPTS])
    assert not texts and "a script that OCR does not know" in clause


def test_without_its_model_a_script_gives_a_warning_and_no_noise(no_models):
    texts, (clause,) = read(scan(*RUSSIAN))
    assert texts == RUSSIAN[2:] and "TESSDATA_PREFIX" in clause


def test_the_rules_and_stars_of_a_receipt_ask_for_no_model(no_models):
    texts, clauses = read(picture("* " * 14, "Total 46.90", "- " * 14, size=(600, 240)))
    assert "Total 46.90" in texts and not clauses


def test_a_model_is_downloaded_once(release):
    (release / "Hebrew.traineddata").write_bytes(b"weights")
    folder = tessdata.fetch(["Hebrew"])
    (release / "Hebrew.traineddata").unlink()
    assert tessdata.fetch(["Hebrew"]) == folder and [file.read_bytes() for file in folder.iterdir()] == [b"weights"]


def test_a_wrong_download_is_not_kept_nor_tried_again_at_once(release):
    (release / "Hebrew.traineddata").write_bytes(b"a login page")
    for cause in ("checksum is wrong", "the last try failed"):
        with pytest.raises(ModelError, match=cause):
            tessdata.fetch(["Hebrew"])
    assert tessdata.find(["Hebrew"]) is None


def test_nothing_is_downloaded_offline(release, monkeypatch):
    (release / "Hebrew.traineddata").write_bytes(b"weights")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        tessdata.fetch(["Hebrew"])


@pytest.mark.long
def test_a_stamp_that_runs_up_the_margin_is_no_other_script(no_models):
    image = picture(*["The ferry leaves the harbour at seven"] * 3, size=(1000, 700))
    image.paste(picture("Received on 21 June 2021", size=(700, 120)).rotate(90, expand=True), (870, 0))
    texts, clauses = read(image)
    assert "Received on 21 June 2021" in texts and not clauses
