"""Files, embedders and checks that the library's tests share."""

import io
import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from h2o_pipeline import hub
from h2o_pipeline.library import Library
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from h2o_pipeline.settings import LibrarySettings

WORDS = "river stone garden window market letter engine forest silver winter bridge candle harbor meadow".split()  # noqa: SIM905


def open_library(home, embedder=DEFAULT_EMBEDDER, limits=None, reranker="none"):
    return Library(LibrarySettings(home=home, embedder=str(embedder), reranker=reranker), limits)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def sections(count, marker, words=12):
    """Markdown that makes `count` passages, each with the marker."""
    pick = random.Random(marker)
    return "\n\n".join(f"# Part {n}\n\n{marker} {' '.join(pick.choices(WORDS, k=words))}." for n in range(count))


def write_pdf(path, typed=(), scanned=(), password=None):
    """The typed pages come first."""
    from PIL import Image, ImageDraw, ImageFont
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path), pagesize=(450, 150), encrypt=password)
    for text in typed:
        canvas.drawString(20, 75, text)
        canvas.showPage()
    for text in scanned:
        picture, data = Image.new("L", (900, 300), 255), io.BytesIO()
        ImageDraw.Draw(picture).text((40, 120), text, font=ImageFont.load_default(40))
        picture.save(data, "PNG")
        canvas.drawImage(ImageReader(data), 0, 0, 450, 150)
        canvas.showPage()
    canvas.save()
    return path


def make_tiny_embedder(folder, seed=0, max_seq_length=64, pooling="mean_tokens"):
    """A real BERT with random weights, for tests that need many vectors but no meaning in them."""
    import torch
    from transformers import BertConfig, BertModel

    torch.manual_seed(seed)
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16)
    BertModel(config).save_pretrained(folder)
    (folder / "tokenizer.json").write_bytes((hub.fetch(DEFAULT_EMBEDDER) / "tokenizer.json").read_bytes())
    write(folder / "sentence_bert_config.json", json.dumps({"max_seq_length": max_seq_length}))
    write(folder / "1_Pooling/config.json", json.dumps({f"pooling_mode_{pooling}": True}))
    return folder


def names(collection):
    return [document.name for document in collection.documents()]


def found(collection, word):
    return sorted({passage.document for passage in collection.search(word, 1000, keywords_only=True)})


def statuses(outcomes):
    return sorted((outcome.document, outcome.status) for outcome in outcomes)


def traces(home, marker):
    """The files under `home` that hold the marker, in any letter case, in their bytes or their name."""
    files = [path for path in home.rglob("*") if path.is_file()]
    return [path for path in files if marker.lower().encode() in bytes(path).lower() + _bytes_of(path).lower()]


def _bytes_of(path):
    """Read by another process: closing a file would drop every lock that this one holds on it, SQLite's included."""
    code = "import shutil, sys; shutil.copyfileobj(open(sys.argv[1], 'rb'), sys.stdout.buffer)"
    if "sqlite3" not in path.name:
        return path.read_bytes()
    return subprocess.run([sys.executable, "-S", "-c", code, path], capture_output=True, check=True).stdout


def ask_database(home, query):
    with closing(sqlite3.connect(home / "library.sqlite3")) as db, db:
        return db.execute(query).fetchall()


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
