"""The public sets, and our own, as documents and questions, and the options of the benchmarks that ask them.

The documents in `sets/everyday` are invented. They and their questions are model-written and model-labelled.
"""

import argparse
import csv
import json
import random
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from h2o_pipeline import H2OTextGenerationPipeline, Library
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.evaluation.measure import Case, read_cases
from h2o_pipeline.library import Collection
from h2o_pipeline.progress import counted, show_progress
from h2o_pipeline.settings import LibrarySettings, ModelSettings

EVERYDAY = Path(__file__).parent / "sets/everyday"
LANGUAGES = ("en", "de", "es", "zh")

Row = tuple[str, object, object]  # a figure's name, ours and the plain recipe's


@dataclass(frozen=True)
class QuestionSet:
    name: str
    documents: dict[str, str | Path]
    cases: list[Case]  # in a seeded order, so that the first N are a sample


def parser(about: str | None, names: tuple[str, ...]) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("data", type=Path, help="the folder that holds the public sets")
    options.add_argument("--sets", nargs="+", choices=names, default=names)
    options.add_argument("--questions", type=int, default=300, metavar="N", help="a seeded sample for each figure")
    options.add_argument("--libraries", type=Path, metavar="DIR", help="keep the collections here, for the next run")
    return options


def add_model_options(options: argparse.ArgumentParser) -> None:
    options.add_argument("--model", default=ModelSettings.model)
    options.add_argument("--answers", type=Path, metavar="FILE", help="keep the answers here, and ask only the others")
    options.add_argument("--at-once", type=int, default=1, metavar="N", help="the same answers sooner, but no timings")


def load_model(run: argparse.Namespace) -> H2OTextGenerationPipeline:
    return H2OTextGenerationPipeline.from_pretrained(run.model, contexts=ModelSettings.contexts + 2 * (run.at_once - 1))


def answered(cases: Sequence, key: Callable, answer: Callable, kept: Path | None, at_once: int) -> list[dict]:
    """Each case's answer, as JSON. Those that `kept` holds are not asked again, and new ones are added to it."""
    held = {each["key"]: each for each in json_lines(kept)} if kept and kept.exists() else {}
    writing = threading.Lock()

    def ask(case: object) -> None:
        held[key(case)] = record = {"key": key(case), **answer(case)}
        if kept:
            with writing, kept.open("a", encoding="utf-8") as file:
                print(json.dumps(record, ensure_ascii=False), file=file)

    with ThreadPoolExecutor(at_once) as threads:
        for asking in counted([threads.submit(ask, case) for case in cases if key(case) not in held], "Asking"):
            asking.result()
    return [held[key(case)] for case in cases]


@contextmanager
def command_line(options: argparse.ArgumentParser) -> Iterator[argparse.Namespace]:
    run = options.parse_args()
    show_progress()
    print("| | ours | plain recipe |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        run.libraries = run.libraries or Path(scratch)
        yield run


def print_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        print("| {} | {} | {} |".format(*row), flush=True)


@contextmanager
def collection_of(questions: QuestionSet, libraries: Path) -> Iterator[Collection]:
    """All of the set's documents in one collection. What an earlier run added is kept."""
    with Library(LibrarySettings(home=libraries / questions.name)) as library:
        collection = library.collection()
        held = {document.name for document in collection.documents() if document.complete}
        for name in counted([name for name in questions.documents if name not in held], f"Adding {questions.name}"):
            content = questions.documents[name]
            outcome = collection.add(content) if isinstance(content, Path) else collection.add_text(content, name)
            assert outcome.status != "failed", outcome.error
        yield collection


def xquad(data: Path, language: str) -> QuestionSet:
    return _squad_layout(f"xquad-{language}", data / f"xquad/xquad.{language}.json")


def left_out(case: Case, questions: QuestionSet) -> Case:
    others = [name for name in questions.documents if name != case.document]
    return Case(replace(case.question, documents=others))


def mtrag(data: Path) -> tuple[QuestionSet, dict[Case, dict]]:
    """With the task of each case. Its references are passages, and the documents are named by number."""
    tasks = json_lines(data / "mtrag/reference.jsonl") + json_lines(data / "mtrag/conversations.jsonl")
    names: dict[str, str] = {}
    documents: dict[str, str | Path] = {}
    by_case = {}
    for task in tasks:
        for passage in task["contexts"]:
            name = names.setdefault(passage["text"], f"p{len(names):05}.txt")
            documents[name] = passage["text"]
        *history, last = [
            {"role": "user" if turn["speaker"] == "user" else "assistant", "content": turn["text"]}
            for turn in task["input"]
        ]
        references = tuple(names[passage["text"]] for passage in task["contexts"])
        answers = () if task["answerability"] == ["UNANSWERABLE"] else (task["targets"][0]["text"],)
        by_case[Case(Question(last["content"], history), answers)] = task | {"references": references}
    return QuestionSet("mtrag", documents, _shuffled(list(by_case))), by_case


def scifact(data: Path, split: str = "test") -> tuple[QuestionSet, dict[str, set[str]]]:
    """With the relevant documents of each query."""
    abstracts = json_lines(data / "scifact/corpus.jsonl")
    queries = {query["_id"]: query["text"] for query in json_lines(data / "scifact/queries.jsonl")}
    relevant = defaultdict(set)
    with (data / f"scifact/qrels/{split}.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            relevant[row["query-id"]].add(f"{row['corpus-id']}.md")
    documents = {f"{each['_id']}.md": f"# {each['title']}\n\n{each['text']}" for each in abstracts}
    cases = [Case(Question(queries[query])) for query in relevant]
    return QuestionSet("scifact", documents, _shuffled(cases)), {queries[query]: relevant[query] for query in relevant}


def financebench(data: Path) -> tuple[QuestionSet, dict[str, set[tuple[str, int]]]]:
    """With the evidence pages of each question, counted from 1."""
    pages = {
        asked["question"]: {(f"{each['doc_name']}.pdf", each["evidence_page_num"] + 1) for each in asked["evidence"]}
        for asked in json_lines(data / "financebench/questions.jsonl")
    }
    documents = {path.name: path for path in sorted((data / "financebench/pdfs").glob("*.pdf"))}
    return QuestionSet("financebench", documents, [Case(Question(text)) for text in pages]), pages


def everyday() -> QuestionSet:
    documents = {path.name: path for path in sorted((EVERYDAY / "documents").iterdir())}
    return QuestionSet("everyday", documents, _shuffled(read_cases(EVERYDAY / "questions.jsonl")))


def _squad_layout(name: str, path: Path) -> QuestionSet:
    articles, cases = {}, []
    for article in json.loads(path.read_bytes())["data"]:
        document = f"{article['title']}.txt"
        articles[document] = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        cases += [
            Case(
                Question(asked["question"]), tuple(each["text"] for each in asked["answers"]), document, part["context"]
            )
            for part in article["paragraphs"]
            for asked in part["qas"]
        ]
    return QuestionSet(name, articles, _shuffled(cases))


def json_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _shuffled(cases: list[Case]) -> list[Case]:
    return random.Random(1).sample(cases, len(cases))
