"""Made `format_1.zip`: a home and a backup as the last release of format 1 wrote them, and what it read back.

git worktree add ../old cba756e && PYTHONPATH=../old python tests/released/write_format_1.py
"""

import json
import shutil
import tempfile
from pathlib import Path

from reportlab.pdfgen.canvas import Canvas

from h2o_pipeline.library import Library
from h2o_pipeline.settings import LibrarySettings

QUERIES = {"UserData": "How do I remove limescale?", "MyData": "Which animal did I see?", "Taxes": "INV-2031"}


def contents(library):
    """All that a user could get out of it."""
    read = {}
    for name, query in QUERIES.items():
        collection = library.collection(name)
        best = collection.search(query, 1)[0]
        read[name] = {"best": [best.document, best.page, best.text]}
        for one in collection.documents():
            text = [[block.text, block.place.page] for block in collection.blocks(one.name)]
            original = collection.original(one.name).read_bytes().hex()
            read[name][one.name] = [one.pages, one.passages, one.added.isoformat(), text, original]
    return read


def write_pdf(path, pages, password=None):
    canvas = Canvas(str(path), encrypt=password)
    for text in pages:
        canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    return path


def write(files, out):
    guide = write_pdf(files / "guide.pdf", ["Welcome to this short guide.", "Descale the kettle with vinegar."])
    locked = write_pdf(files / "locked.pdf", ["The spare key is under the blue pot."], "sesame")
    (files / "bills.csv").write_text("invoice,total\nINV-2030,12.50\nINV-2031,99\n")
    with Library(LibrarySettings(home=out / "home")) as library:
        library.collection().add(guide)
        library.collection().add_text("# Café\n\nThe café opens at nine.", "café.md")
        library.collection("MyData", create=True).add_text("On Monday I saw an okapi.", "diary.txt")
        library.collection("Taxes", create=True).add(files / "bills.csv")
        assert library.imports.wait(library.imports.submit(library.collection(), locked)).state == "locked"
        library.backup(out / "backup.zip")
        (out / "contents.json").write_text(json.dumps(contents(library)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as files, tempfile.TemporaryDirectory() as out:
        write(Path(files), Path(out))
        shutil.make_archive(str(Path(__file__).with_name("format_1")), "zip", out)
