"""Checks that each sample document yields the phrases that it should, and none that it should not.

    python benchmarks/formats.py FOLDER [FILE ...]

FOLDER holds the files and an `index.tsv` with the column `file`, and either `phrase` and `notable` (which may say
"password: ..."), or `must` and `must_not` (where " && " joins several phrases, and "\\n" is a line break). Both sides
are compared with each run of whitespace as one space, and a `phrase` in NFKC. Exits with 1 if any file is misread.
One set is from the sample folders of py-pdf, MarkItDown, Docling, Unstructured, Mammoth, charset-normalizer,
Pandoc and CPython, and neither is part of the project.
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


def holds(text: str, phrase: str) -> bool:
    """Not in NFKC, which would take 10⁵ for 105."""
    if "\\n" in phrase:
        return phrase.replace("\\n", "\n") in text
    return " ".join(phrase.split()) in " ".join(text.split())


def phrases(sample: dict[str, str], column: str) -> list[str]:
    return [phrase for phrase in sample.get(column, "").split(" && ") if phrase]


def check(folder: Path, sample: dict[str, str]) -> str:
    password = re.search(r"password: (\S+)", sample.get("notable", ""))
    try:
        reading = read_document(folder / sample["file"], password=password[1] if password else None)
    except DocumentError as error:
        return f"FAILED: {error}"
    text = "\n\n".join(block.text for block in reading.blocks)
    faults = [f"MISSING {phrase!r}" for phrase in phrases(sample, "phrase") if folded(phrase) not in folded(text)]
    faults += [f"MISSING {phrase!r}" for phrase in phrases(sample, "must") if not holds(text, phrase)]
    faults += [f"WRONG {phrase!r}" for phrase in phrases(sample, "must_not") if holds(text, phrase)]
    return ", ".join(faults) or "found"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", nargs="*", help="check only these")
    arguments = parser.parse_args()
    folder = arguments.folder
    with (folder / "index.tsv").open(encoding="utf-8", newline="") as index:
        samples = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    if unknown := set(arguments.files) - {sample["file"] for sample in samples}:
        parser.error(f"not in the index: {', '.join(sorted(unknown))}")
    samples = [sample for sample in samples if not arguments.files or sample["file"] in arguments.files]
    found = 0
    for sample in samples:
        start = time.perf_counter()
        outcome = check(folder, sample)
        found += outcome == "found"
        print(f"{sample['file']:32} {time.perf_counter() - start:6.2f} s  {outcome}", flush=True)
    print(f"{found} of {len(samples)} files yield their phrases")
    return 0 if samples and found == len(samples) else 1


if __name__ == "__main__":
    sys.exit(main())
