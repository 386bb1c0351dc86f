"""How right and how well cited answers are, beside the plain recipe on the same model.

    python benchmarks/answers.py xquad.en.json [--questions 100] [--failures FILE]

The set is in SQuAD's layout. All of its articles go into one collection. The plain recipe is 512-character chunks, the
same embedder, the top 3 and one prompt. "Right" means at most 60 words that contain a reference answer, after SQuAD's
normalisation. Intervals are Wilson's, at 95%.
"""

import argparse
import json
import math
import random
import re
import string
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter

from h2o_pipeline import H2OTextGenerationPipeline, Library, ask
from h2o_pipeline.answer import Question
from h2o_pipeline.library import Collection
from h2o_pipeline.progress import counted, show_progress
from h2o_pipeline.settings import LibrarySettings, ModelSettings

PLAIN_PROMPT = (
    "Answer the question from this context. If it is not there, say that you don't know.\n\n{}\n\nQuestion: {}"
)


@dataclass(frozen=True)
class Case:
    question: str
    references: list[str]
    paragraph: str
    document: str


class PlainRecipe:
    def __init__(self, articles: dict[str, str], collection: Collection, model: H2OTextGenerationPipeline) -> None:
        splitter = RecursiveCharacterTextSplitter(chunk_size=512, chunk_overlap=0)
        chunks = [chunk for text in articles.values() for chunk in splitter.split_text(text)]
        self._store, self._model = InMemoryVectorStore.from_texts(chunks, collection.embedder), model

    def search(self, question: str) -> list[str]:
        return [hit.page_content for hit in self._store.similarity_search(question, k=3)]

    def answer(self, question: str) -> str:
        return "".join(self._model.stream(PLAIN_PROMPT.format("\n\n".join(self.search(question)), question)))


def read_set(path: Path) -> tuple[dict[str, str], list[Case]]:
    articles, cases = {}, []
    for article in json.loads(path.read_bytes())["data"]:
        name = f"{article['title']}.txt"
        articles[name] = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        for paragraph in article["paragraphs"]:
            cases += [
                Case(asked["question"], [answer["text"] for answer in asked["answers"]], paragraph["context"], name)
                for asked in paragraph["qas"]
                if asked["answers"]
            ]
    return articles, cases


def normalised(text: str) -> str:
    letters = text.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", letters).split())


def holds_reference(text: str, case: Case) -> bool:
    return any(normalised(reference) in normalised(text) for reference in case.references)


def is_right(answer: str, case: Case) -> bool:
    return len(answer.split()) <= 60 and holds_reference(answer, case)


def share(outcomes: list[bool]) -> str:
    if not outcomes:
        return ""
    count, z = len(outcomes), 1.96
    rate, scale = sum(outcomes) / count, 1 + z * z / count
    centre = (rate + z * z / (2 * count)) / scale
    margin = z * math.sqrt(rate * (1 - rate) / count + z * z / (4 * count * count)) / scale
    return f"{rate:.0%} ({centre - margin:.0%} to {centre + margin:.0%}, n={count})"


def measure(
    articles: dict[str, str],
    cases: list[Case],
    asked: list[Case],
    collection: Collection,
    model: H2OTextGenerationPipeline,
) -> list[dict]:
    """Prints the table, and returns the answers that were wrong or badly cited."""
    plain = PlainRecipe(articles, collection, model)
    ours: dict[str, list[bool]] = defaultdict(list)
    theirs: dict[str, list[bool]] = defaultdict(list)
    seconds, failures = [], []
    for case in counted(cases, "Searching"):
        top = [passage.text for passage in collection.search(case.question, 3)]
        for figures, texts in ((ours, top), (theirs, plain.search(case.question))):
            figures["answer in the top 3 passages"].append(any(holds_reference(text, case) for text in texts))

    for number, case in enumerate(counted(asked, "Asking")):
        answer, start = ask(case.question, collection, model), time.perf_counter()
        theirs["right"].append(is_right(plain.answer(case.question), case))
        seconds.append((answer.timings.total, time.perf_counter() - start))
        ours["right"].append(right := is_right(answer.answer, case))
        quotes = [citation.quote for sentence in answer.sentences for citation in sentence.citations]
        cited = any(part in case.paragraph for quote in quotes for part in quote.split("\n\n"))
        if right:
            ours["right answers that cite the reference paragraph"].append(cited)
        if not (right and cited):
            failures.append({"references": case.references, "right": right, **answer.to_json()})
        if number % 3 == 0:
            others = [name for name in articles if name != case.document]
            blind = ask(Question(case.question, documents=others), collection, model)
            ours["not `found` when its article is left out"].append(not blind.found)
            if blind.found:
                failures.append({"left_out": True, **blind.to_json()})

    print("| | ours | plain recipe |\n| --- | --- | --- |")
    for figure in ours:
        print(f"| {figure} | {share(ours[figure])} | {share(theirs[figure])} |")
    if seconds:
        print("| median seconds | {:.1f} | {:.1f} |".format(*map(median, zip(*seconds, strict=True))))
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--model", default=ModelSettings.model)
    parser.add_argument("--questions", type=int, default=100, help="a seeded sample to answer; search takes them all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--failures", type=Path, help="write them here, as JSON Lines")
    arguments = parser.parse_args()
    show_progress()

    articles, cases = read_set(arguments.set)
    model = H2OTextGenerationPipeline.from_pretrained(arguments.model)
    with tempfile.TemporaryDirectory() as home, Library(LibrarySettings(home=Path(home))) as library:
        collection = library.collection()
        for name, text in articles.items():
            collection.add_text(text, name)
        asked = random.Random(arguments.seed).sample(cases, min(arguments.questions, len(cases)))
        failures = measure(articles, cases, asked, collection, model)
    if arguments.failures:
        arguments.failures.write_text("".join(json.dumps(failure) + "\n" for failure in failures), encoding="utf-8")


if __name__ == "__main__":
    main()
