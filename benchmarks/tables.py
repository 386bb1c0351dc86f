"""How often a question over tables or figures gets the exact answer, and how often a wrong one without a warning.

    python benchmarks/tables.py DATA [--sets everyday wikitables look-ups arithmetic] [--half held_out] [--questions N]
                                     [--model M] [--libraries DIR] [--answers FILE] [--at-once N]

DATA holds `wikitables` and `tatqa`, a third of whose documents are for development. `sets/make_tables.py` writes
`everyday`: table files, all in play at once, and a questions.jsonl of {"question": text, "answers": [text]}, where no
answers mean that the tables cannot say. The others' questions are asked of their own document.

A computed answer is exact if its first sentence has every reference, numbers to two places, and names no more items
than there are references. A look-up is right if it has every reference in at most 60 words. A warning is a note, or a
sentence marked as not found. Intervals are Wilson's, at 95%.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from statistics import median

import question_sets as sets

from h2o_pipeline.answer import Question, ask
from h2o_pipeline.answer.scoring import MOST_WORDS, Share, count_words, holds_reference
from h2o_pipeline.progress import show_progress

EXACT, SILENT, WARNED, DECLINED = "right", "wrong without a warning", "wrong with a warning", "declined"
_FIGURE = re.compile(r"(?<![\w.-])-?\d[\d,]*(?:\.\d+)?(?![\w-])")

Set = tuple[dict[str, str | Path], list[dict]]  # documents by name, and cases


def everyday(run: argparse.Namespace) -> Set:
    folder = run.everyday or run.data / "everyday"
    documents = {path.name: path for path in sorted(folder.iterdir()) if path.suffix != ".jsonl"}
    return documents, sets.json_lines(folder / "questions.jsonl")


def wikitables(run: argparse.Namespace) -> Set:
    cases = sets.json_lines(run.data / "wikitables/questions.jsonl")
    names = _half(list(dict.fromkeys(case["document"] for case in cases)), run)
    documents = {name: run.data / "wikitables/tables" / name for name in names}
    return documents, [case | {"documents": [case["document"]]} for case in cases if case["document"] in documents]


def tatqa(run: argparse.Namespace, kinds: tuple[str, ...]) -> Set:
    """Each item is one Markdown document: its paragraphs, and then its table."""
    documents, cases = {}, []
    for number, item in _half(list(enumerate(json.loads((run.data / "tatqa/dev.json").read_bytes()))), run):
        header, *rows = (f"| {' | '.join(cell.replace('|', '/') for cell in row)} |" for row in item["table"]["table"])
        table = "\n".join([header, "|" + "---|" * len(item["table"]["table"][0]), *rows])
        documents[name := f"report-{number}.md"] = "\n\n".join([*(each["text"] for each in item["paragraphs"]), table])
        for asked in (each for each in item["questions"] if each["answer_type"] in kinds):
            answers = asked["answer"] if isinstance(asked["answer"], list) else [str(asked["answer"])]
            is_read = asked["answer_type"] != "arithmetic"
            if not is_read or asked["answer_from"] != "text":
                cases.append({"question": asked["question"], "answers": answers, "documents": [name], "read": is_read})
    return documents, cases


def is_exact(answer: dict, case: dict) -> bool:
    is_read, references = case.get("read"), [each for each in case["answers"] if each]
    result = answer["sentences"][0]["text"] if answer["sentences"] and not is_read else answer["answer"]
    if is_read:
        return count_words(result) <= MOST_WORDS and all(holds_reference(result, [each]) for each in references)
    figures = [Decimal(each.replace(",", "")) for each in _FIGURE.findall(re.sub("[$€£¥₹]", "", result))]

    def holds(reference: str) -> bool:
        if not re.fullmatch(r"-?\d+(\.\d+)?", reference):
            return holds_reference(result, [reference])
        return any(abs(figure - Decimal(reference)) <= Decimal("0.0051") for figure in figures)

    return re.sub(r"\([^()]*\)", "", result).count(";") < len(references) and all(map(holds, references))


def judge(answer: dict, case: dict) -> str:
    if not answer["found"]:
        return DECLINED if case["answers"] else EXACT
    if case["answers"] and is_exact(answer, case):
        return EXACT
    return WARNED if _warns(answer) else SILENT


def figures(name: str, run: argparse.Namespace) -> Iterator[tuple[str, object]]:
    documents, cases = SETS[name](run)
    cases = random.Random(1).sample(cases, len(cases))[: run.questions]
    if all("documents" in case for case in cases):
        documents = {each: documents[each] for case in cases for each in case["documents"]}
    library = sets.QuestionSet("tatqa" if name in ("look-ups", "arithmetic") else name, documents, [])
    with sets.collection_of(library, run.libraries) as collection:

        def answer(case: dict) -> dict:
            question = Question(case["question"], case.get("history", ()), case.get("documents"))
            return ask(question, collection, run.pipeline).to_json() | {"table": None, "case": case}

        given = sets.answered(
            cases, lambda case: f"{case.get('documents')} {case['question']}", answer, run.answers, run.at_once
        )
    outcomes = [judge(*pair) for pair in zip(given, cases, strict=True)]
    for outcome in (EXACT, SILENT, WARNED, DECLINED):
        yield outcome, Share.of(each == outcome for each in outcomes)
    right = [each for each, outcome in zip(given, outcomes, strict=True) if outcome == EXACT and each["found"]]
    yield "right answers that carry a warning", Share.of(map(_warns, right))
    yield f"median seconds, {run.at_once} at once", round(median(each["timings"]["total"] for each in given), 1)


def _warns(answer: dict) -> bool:
    return bool(answer["notes"]) or not all(each["supported"] for each in answer["sentences"])


def _half(documents: list, run: argparse.Namespace) -> list:
    return documents[: len(documents) // 3] if run.half == "development" else documents[len(documents) // 3 :]


SETS = {
    "everyday": everyday,
    "wikitables": wikitables,
    "look-ups": lambda run: tatqa(run, ("span", "multi-span")),
    "arithmetic": lambda run: tatqa(run, ("arithmetic",)),
}


def main() -> None:
    parser = sets.parser(__doc__, tuple(SETS))
    parser.add_argument("--half", choices=("development", "held_out"), default="development")
    parser.add_argument("--everyday", type=Path, metavar="DIR", help="that set's folder, if it is not in DATA")
    sets.add_model_options(parser)
    run = parser.parse_args()
    show_progress()
    run.pipeline = sets.load_model(run)
    with tempfile.TemporaryDirectory() as scratch:
        run.libraries = run.libraries or Path(scratch)
        for name in run.sets:
            for figure, value in figures(name, run):
                print(f"| {name}: {figure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
