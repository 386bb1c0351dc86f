"""Checks that each sample document yields its phrase.

    python benchmarks/formats.py FOLDER

FOLDER holds the files and an `index.tsv` with the columns `file`, `notable` (which may say "password: ...") and
`phrase`. Both sides are compared in NFKC, with each run of whitespace as one space. Exits with 1 if any is missing.
The sample set is from the sample folders of py-pdf, MarkItDown, Docling, Unstructured, Mammoth, charset-normalizer,
Pandoc and CPython, and is not part of the project.
"""

import argparse
import csv
import re
import sys
import time
import unicodedata
from pathlib import Path

from h2o_pipeline.documents import read_document
from h2o_pipeline.errors import DocumentError


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def check(folder: Path, sample: dict[str, str]) -> str:
    password = re.search(r"password: (\S+)", sample["notable"])
    try:
        reading = read_document(folder / sample["file"], password=password[1] if password else None)
    except DocumentError as error:
        return f"FAILED: {error}"
    text = " ".join(block.text for block in reading.blocks)
    return "found" if folded(sample["phrase"]) in folded(text) else "MISSING"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with (folder / "index.tsv").open(encoding="utf-8", newline="") as index:
        samples = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    found = 0
    for sample in samples:
        start = time.perf_counter()
        outcome = check(folder, sample)
        found += outcome == "found"
        print(f"{sample['file']:32} {time.perf_counter() - start:6.2f} s  {outcome}", flush=True)
    print(f"{found} of {len(samples)} files yield their phrase")
    return 0 if samples and found == len(samples) else 1


if __name__ == "__main__":
    sys.exit(main())
