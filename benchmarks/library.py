"""Measures the library with the real embedder: python benchmarks/library.py [rate] [keyword] [scale]

rate     import speed on text, as a share of the embedder's own speed on the same passages
keyword  seconds from starting `add` in a new process until a word on the last of 300 PDF pages is found
scale    import time, search time and memory as a collection grows tenfold

All text is generated from a seed: the embedder's own words, with Zipf's frequencies. `scale` uses short passages, a
heading and six words, so that embedding 100,000 takes minutes; `--words` lengthens them. Each part runs in a process of
its own.
"""

import argparse
import contextlib
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import psutil

from h2o_pipeline import hub
from h2o_pipeline.library import Library
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from h2o_pipeline.settings import LibrarySettings


class Writer:
    def __init__(self):
        vocabulary = (hub.fetch(DEFAULT_EMBEDDER) / "vocab.txt").read_text(encoding="utf-8").split()
        self.words = [word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 1]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.random = random.Random(0)

    def sentence(self, words):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=words)).capitalize() + "."

    def paragraph(self):
        return " ".join(self.sentence(self.random.randint(8, 24)) for _ in range(self.random.randint(2, 8)))


def open_library(folder):
    return Library(LibrarySettings(home=folder / "home", embedder=DEFAULT_EMBEDDER))


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def show(figure, target, met):
    print(f"{figure:<92} target {target}: {'met' if met else 'MISSED'}", flush=True)


def add(collection, path):
    outcome = collection.add(path)
    if outcome.status != "added":
        raise SystemExit(f"{path.name}: {outcome.status} {outcome.error}")


def rate(folder, options):
    """The two take turns, file by file, so that a busy moment costs both alike."""
    writer = Writer()
    with open_library(folder) as library:
        collection = library.collection()
        collection.add_text("\n\n".join(writer.paragraph() for _ in range(40)), "warm-up.txt")
        importing = embedding = passages = 0
        for number in range(options.files):
            path = folder / f"text-{number}.txt"
            path.write_text("\n\n".join(writer.paragraph() for _ in range(options.paragraphs)), encoding="utf-8")
            importing += timed(add, collection, path)
            texts = [passage.searchable_text for passage in collection.passages(path.name)]
            embedding += timed(collection.embedder.passage_vectors, texts)
            passages += len(texts)
    print(f"{options.files} text files, {passages:,} passages; embedder alone {passages / embedding:.1f} passages/s")
    show(
        f"import {passages / importing:.1f} passages/s, {embedding / importing:.1%}",
        "90%",
        embedding >= 0.9 * importing,
    )


def keyword(folder, options):
    from reportlab.pdfgen.canvas import Canvas

    writer, path = Writer(), folder / "long.pdf"
    canvas = Canvas(str(path))
    for page in range(1, options.pages + 1):
        text = canvas.beginText(60, 790)
        text.setFont("Helvetica", 10)
        text.textLines([writer.sentence(12) for _ in range(45)] + ["The zyxwombat ends it."] * (page == options.pages))
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    with open_library(folder) as library:
        collection, start = library.collection(), time.perf_counter()
        command = ["-m", "h2o_pipeline", "add", path, "--home", library.home, "--embedder", DEFAULT_EMBEDDER]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as adding:
            while not (found := collection.search("zyxwombat", keywords_only=True)):
                if adding.poll() is not None:
                    raise SystemExit("add ended before the word was found")
                time.sleep(0.05)
            seconds = time.perf_counter() - start
            adding.kill()
    show(f"page {found[0].page} found by keyword {seconds:.2f} s after starting `add`", "5 s", seconds <= 5)


def scale(folder, options):
    writer, memory = Writer(), PeakMemory()
    a_file, spent, alone, costs = options.passages // 100, 0.0, 0.0, []
    with open_library(folder) as library:
        collection = library.collection()
        library.collection("warm-up", create=True).add_text(writer.paragraph())
        for number in range(1, 101):
            path = folder / f"{number}.md"
            sections = (f"# {writer.sentence(1)[:-1]} {n}\n\n{writer.sentence(options.words)}" for n in range(a_file))
            path.write_text("\n\n".join(sections), encoding="utf-8")
            spent += timed(add, collection, path)
            # The machine's speed drifts over these minutes, so the embedder alone is timed after each file as a gauge.
            sample = [passage.searchable_text for passage in collection.passages(path.name)[:128]]
            alone += timed(collection.embedder.passage_vectors, sample) * a_file / len(sample)
            if number in (10, 30, 100):
                passages = sum(document.passages for document in collection.documents())
                costs.append(spent / alone)
                print(
                    f"{passages:,} passages of {options.words} words: {spent:.1f} s, the embedder alone {alone:.1f} s"
                )
                time_searches("through Chroma", collection, writer)
        with open_library(folder) as second:  # stands for a process that does not own Chroma
            time_searches("over SQLite's vectors", second.collection(), writer)
        print(f"removing one document took {timed(collection.remove, '50.md'):.1f} s")
    growth = costs[-1] / costs[0]
    show(f"import time over the embedder's, at full size over a tenth: {growth:.2f}", "linear (1.2)", growth <= 1.2)
    show(f"peak memory, with the reader's process: {memory.peak / 1e9:.2f} GB", "2 GB", memory.peak < 2e9)


def time_searches(how, collection, writer):
    search = partial(collection.search, rerank=False)  # reranking costs the same at any size
    first = timed(search, writer.sentence(8), 10)
    times = [timed(search, writer.sentence(writer.random.randint(2, 14)), 10) * 1000 for _ in range(200)]
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    show(f"  search {how}: first {first:.2f} s, median {median:.0f} ms, p95 {p95:.0f} ms", "100 ms", p95 < 100)


class PeakMemory:
    def __init__(self):
        self.peak = 0
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        me = psutil.Process()
        while True:
            with contextlib.suppress(psutil.Error):
                self.peak = max(self.peak, sum(process.memory_info().rss for process in (me, *me.children())))
            time.sleep(0.2)


PARTS = {"rate": rate, "keyword": keyword, "scale": scale}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    sizes = {"files": 5, "paragraphs": 300, "pages": 300, "passages": 100_000, "words": 6}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    if len(options.parts) == 1:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[options.parts[0]](Path(folder), options)
        return
    flags = [f"--{name}={getattr(options, name)}" for name in sizes]
    for part in options.parts or PARTS:
        subprocess.run([sys.executable, __file__, part, *flags], check=True)


if __name__ == "__main__":
    main()
