"""`eval`: how well the present settings answer questions about the user's own documents."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from h2o_pipeline.cli.arguments import Command, add_collection_option, open_library, report
from h2o_pipeline.cli.models import load_pipeline
from h2o_pipeline.errors import SettingError
from h2o_pipeline.progress import counted, step
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.answer.evaluation.measure import Case, Result


def _arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="JSON Lines or CSV; else the model asks")
    parser.add_argument("--questions", type=int, default=20, metavar="N", help="how many the model writes (20)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="picks the sentences that it asks about")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the questions in this new file")
    add_collection_option(parser)


def _eval(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.answer import ask, warm_up
    from h2o_pipeline.answer.evaluation.measure import Result, read_cases
    from h2o_pipeline.answer.evaluation.questions import generated_cases

    if arguments.questions < 1:
        raise SettingError(f"--questions is {arguments.questions}. Ask for 1 or more.")
    if arguments.save and arguments.save.expanduser().exists():
        raise SettingError(f"{arguments.save} exists already. Name a new file with --save.")
    cases = read_cases(arguments.file.expanduser()) if arguments.file else []
    with open_library(settings) as library:
        collection = library.collection(arguments.collection)
        if not collection.documents():
            raise SettingError(f"{collection.name} has no documents to ask about. Add some first.")
        for name in {name for case in cases for name in (case.document, *(case.question.documents or ())) if name}:
            collection.document(name)  # a misspelt name is an error, not a failed question
        model = load_pipeline(settings)
        if not cases:
            with step("Writing questions"):
                cases = list(generated_cases(collection, model, arguments.questions, arguments.seed))
        if not cases:
            raise SettingError("The model wrote no fair question about these documents. Give a file of your own.")
        if arguments.save:
            _save(cases, arguments.save.expanduser())
        warm_up(collection, settings.answer)
        results = [
            Result(case, ask(case.question, collection, model, settings.answer)) for case in counted(cases, "Asking")
        ]
    record = _record(results, settings)
    report(arguments, record, _plain(record, results))
    return 0


def _save(cases: Sequence["Case"], path: Path) -> None:
    path.write_text("".join(json.dumps(case.to_json(), ensure_ascii=False) + "\n" for case in cases), encoding="utf-8")


def _record(results: Sequence["Result"], settings: Settings) -> dict[str, Any]:
    from h2o_pipeline.answer.evaluation.measure import figures, median_seconds

    return {
        "model": settings.model.model,
        "passages": settings.answer.passages,
        "questions": len(results),
        "model_labelled": any(result.case.model_labelled for result in results),
        "figures": {
            name: {"hits": share.hits, "count": share.count, "interval": [round(end, 3) for end in share.interval]}
            for name, share in figures(results).items()
        },
        "median_seconds": median_seconds(results),
        "failures": [
            result.case.to_json() | {"fault": result.fault, "given": result.answer.answer}
            for result in results
            if result.fault
        ],
    }


def _plain(record: dict[str, Any], results: Sequence["Result"]) -> str:
    from h2o_pipeline.answer.evaluation.measure import figures

    lines = [f"{record['questions']} questions, {record['model']}, {record['passages']} passages"]
    if record["model_labelled"]:
        lines.append("Model-labelled: a model wrote questions and answers. Some may be wrong, and most are easy.")
    lines += ["", *(f"{name:<40}{share}" for name, share in figures(results).items())]
    lines.append(f"{'median seconds':<40}{record['median_seconds']}")
    for failure in record["failures"]:
        expected = " or ".join(failure["answers"]) or "a refusal"
        lines += ["", f"{failure['fault'].capitalize()}: {failure['question']}", f"  expected: {expected}"]
        lines.append(f"  given:    {' '.join(failure['given'].split())}")
    return "\n".join(lines)


_GROUPS = ("model", "library", "answer")
_RECORD = "{model, passages, questions, model_labelled, figures, median_seconds, failures}"
COMMANDS = (Command("eval", "measure the answers on your own documents", _eval, _arguments, _GROUPS, _RECORD),)
