"""How right answers are to questions in people's own words, and how far their mark of support can be trusted.

    python benchmarks/own_words.py DOCUMENTS [--half held_out] [--sets answers evidence claims summaries]
                                   [--questions N] [--model M] [--libraries DIR] [--answers FILE] [--at-once N]

DOCUMENTS has a folder for each collection. `sets/own_words/*.sources.json` says where each file comes from. The
questions and claims were written by a model that saw no answer, and are model-labelled. Develop on the development
half, and keep the other for the final figure. An answer is right if it matches all of its question's `must` patterns.
A follow-up is asked straight after the question before it.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import question_sets as sets

from h2o_pipeline import ask
from h2o_pipeline.answer import Question, warm_up
from h2o_pipeline.answer.rag import evidence
from h2o_pipeline.answer.rag.checking import check
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.scoring import Share
from h2o_pipeline.answer.summaries import summarize
from h2o_pipeline.library import Passage
from h2o_pipeline.phrases import one_line
from h2o_pipeline.progress import counted, show_progress

SETS = Path(__file__).parent / "sets/own_words"

Row = tuple[str, object]


def answers(run: argparse.Namespace) -> Iterator[Row]:
    def answer(case: dict) -> dict:
        collection, history = run.collections[case["collection"]], case["history"]
        before = ask(Question(history[-2]["content"], history[:-2]), collection, run.pipeline) if history else None
        given = ask(Question(case["question"], history), collection, run.pipeline).to_json()
        return given | {"first_token_before": before and before.timings.first_token}

    given = sets.answered(run.cases, lambda case: case["id"], answer, run.answers, run.at_once)
    pairs = list(zip(run.cases, given, strict=True))
    answerable = [(case, answer) for case, answer in pairs if case["answerable"]]
    yield "answerable: right", Share.of(_is_right(*pair) for pair in answerable)
    yield "answerable: refused", Share.of(not answer["found"] for _, answer in answerable)
    unwarned = (not _is_right(case, answer) and _looks_checked(answer) for case, answer in answerable)
    yield "answerable: wrong or partial, with no warning", Share.of(unwarned)
    read = ([each["text"] for each in answer["passages"]] for _, answer in answerable)
    held = (_holds(case, texts) for (case, _), texts in zip(answerable, read, strict=True) if case.get("evidence"))
    yield "answerable: its passage was read", Share.of(held)
    yield "unanswerable: declined", Share.of(not answer["found"] for case, answer in pairs if not case["answerable"])
    yield f"median seconds, {run.at_once} at once", round(median(answer["timings"]["total"] for answer in given), 1)
    waits = [(each["timings"]["first_token"], each.get("first_token_before")) for each in given]
    firsts = [wait for wait, before in waits if wait and not before]
    shares = [wait / before for wait, before in waits if wait and before]
    for name, values in (("seconds to the first token", firsts), ("a follow-up's, over its first question's", shares)):
        if values:
            yield f"median {name}", f"{median(values):.2f} (n={len(values)})"
    yield "median seconds to the evidence", round(median(answer["timings"]["search"] for answer in given), 1)


def first_look(run: argparse.Namespace) -> Iterator[Row]:
    """The model writes nothing here, so a follow-up is searched together with the question before it."""
    found, tokens = [], []
    for case in counted([case for case in run.cases if case.get("evidence")], "Searching"):
        query = " ".join([*(turn["content"] for turn in case["history"] if turn["role"] == "user"), case["question"]])
        request = Request(Question(query), run.collections[case["collection"]], run.pipeline)
        chosen = evidence.first_look(
            request.collection.respelt(query), evidence.search(query, request), "look_up", request
        )
        texts = [passage.text for passage in chosen]
        found.append(_holds(case, texts))
        tokens.append(len(run.pipeline.encode(one_line(" ".join(texts)), raw=True)))
    yield "the answer's passage is in the first look", Share.of(found)
    yield "its median tokens", median(tokens)


def claims(run: argparse.Namespace) -> Iterator[Row]:
    """Each claim is checked against the passage that decides it."""
    flagged: dict[str, list[bool]] = {}
    for case in counted(run.claims, "Checking"):
        collection = run.collections[case["collection"]]
        chunk = next(
            each
            for each in collection.passages(case["document"])
            if _holds({"evidence": [case["evidence"]]}, [each.text])
        )
        passage = Passage(case["document"], chunk.text, 0.0, chunk.place, chunk.context)
        request = Request(Question(case["question"]), collection, run.pipeline)
        checked = check(case["claim"], Brief(case["question"], (passage,)), request)
        flagged.setdefault(case["kind"], []).append(any(each.verdict != "supported" for each in checked))
    yield "check: true sentences flagged", Share.of(flagged.pop("true"))
    yield "check: false sentences flagged", Share.of(each for kind in flagged.values() for each in kind)
    yield from ((f"check: {kind}", Share.of(outcomes)) for kind, outcomes in flagged.items())


def summaries(run: argparse.Namespace) -> Iterator[Row]:
    """Of each collection's longest document. The points are printed, to be judged by reading."""
    for collection in run.collections.values():
        name = max(collection.documents(), key=lambda each: each.passages).name
        answer = summarize(Question("", documents=[name]), collection, run.pipeline)
        words = sum(len(each.text.split()) for each in collection.passages(name))
        print(answer.answer)
        yield f"seconds to summarise {name}, of {words:,} words", round(answer.timings.total)


def _is_right(case: dict, answer: dict) -> bool:
    return answer["found"] and all(re.search(each, answer["answer"], re.I | re.S) for each in case["must"])


def _looks_checked(answer: dict) -> bool:
    return answer["found"] and all(sentence["supported"] for sentence in answer["sentences"])


def _holds(case: dict, texts: list[str]) -> bool:
    return any(one_line(phrase).lower() in one_line(" ".join(texts)).lower() for phrase in case["evidence"])


def main() -> None:
    ways = {"answers": answers, "evidence": first_look, "claims": claims, "summaries": summaries}
    parser = sets.parser(__doc__, tuple(ways))
    parser.add_argument("--half", choices=("development", "held_out"), default="development")
    parser.add_argument("--file", type=Path, help="other questions in the same layout, in place of a half")
    sets.add_model_options(parser)
    run = parser.parse_args()
    show_progress()
    cases = sets.json_lines(run.file or SETS / f"{run.half}.jsonl")
    run.cases = random.Random(1).sample(cases, len(cases))[: run.questions]
    run.claims = [each for each in sets.json_lines(SETS / "claims.jsonl") if each["half"] == run.half]
    run.pipeline = sets.load_model(run)
    with ExitStack() as stack:
        libraries = run.libraries or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run.collections = {}
        for name in {each["collection"] for each in (*run.cases, *(run.claims if "claims" in run.sets else ()))}:
            documents = {path.name: path for path in sorted((run.data / name).iterdir())}
            held = sets.collection_of(sets.QuestionSet(f"own-words-{name}", documents, []), libraries)
            warm_up(run.collections.setdefault(name, stack.enter_context(held)))
        for name in run.sets:
            for figure, value in ways[name](run):
                print(f"| {figure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
