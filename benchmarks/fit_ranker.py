"""Fits the weights of `answer/tables/ranker/` to the development questions, and writes them to `assets/ranker.json`.

    python benchmarks/fit_ranker.py [--libraries DIR] [--folds N]

A candidate is right if its filter keeps the rows that the reference's does, and its result is the reference's. Where
none is, refusing is right. With `--folds`, nothing is written: each table's questions are scored by weights that were
fitted without them.
"""

import argparse
import json
import random
import re
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import question_sets as sets

from h2o_pipeline.answer import Question
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.scoring import Share
from h2o_pipeline.answer.tables import tables_in_play
from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.ranker.parts import Features
from h2o_pipeline.answer.tables.ranker.ranking import WEIGHTS, Candidates, candidates
from h2o_pipeline.progress import counted, show_progress

sys.path.insert(0, str(Path(__file__).with_name("sets")))
import make_development_tables as development
from fill_templates import filled

FILLED = 2000
ROUNDS, RATE, DECAY, LEAST = 4, 0.2, 1e-3, 0.08


@dataclass(frozen=True)
class Example:
    question: str
    table: str
    found: Candidates
    right: np.ndarray  # for each filter and plan
    is_answerable: bool
    is_written: bool  # and not filled in


def examples(folder: Path, libraries: Path) -> Iterator[Example]:
    truth, files = development.write_tables(folder), {name[:3]: name for name in development.TABLES}
    documents = {name: folder / name for name in development.TABLES}
    with sets.collection_of(sets.QuestionSet("everyday", documents, []), libraries) as collection:
        written = development.read_questions()
        for at, (turns, query, section) in enumerate(counted([*written, *filled(truth, FILLED)], "Listing queries")):
            question, chosen = " ".join(turns), [files[re.search(r"from (\w+)", query)[1]]] if query else section
            scope = tables_in_play(question, [], Request(Question(question, documents=chosen), collection, None), True)
            found = candidates(scope, collection.embedder, date.today())
            right = np.zeros((len(found.filters), len(found.plans)), bool)
            for filter, plan in _right(found, scope, truth, query) if query else ():
                right[filter, plan] = True
            if right.any() or not query or at < len(written):  # a form may be filled with what no row has
                yield Example(question, scope.tables[0].name, found, right, bool(query), at < len(written))


def _right(found: Candidates, scope: Scope, truth: sqlite3.Connection, query: str) -> Iterator[tuple[int, int]]:
    rows = re.search(r"from .*?(?= group by| order by| (where|and) \w=\(select m|$)", query)[0]
    if share := re.fullmatch(r"100.0\*sum\((.*?)\)/count\(\*\) from \w+", query):
        rows += f" where {share[1]}"
    wanted, expected = {row for (row,) in truth.execute(f"select rowid {rows}")}, development.expected(truth, query)
    size = len(re.findall(" where | and ", rows)) - rows.count(" between ")
    most, plans = re.match(r"(?:top(\d*))?", query)[1] or "", None
    tests = {each.sql for each in found.parts if each.role == "test"}
    kept = {test: {row for (row,) in scope.select(f"SELECT row FROM {found.table} WHERE {test}", 99)} for test in tests}
    for filter, conditions in enumerate(map(found.chosen, found.filters) if wanted else ()):
        tests = [kept[each.sql] for each in conditions if each.role == "test"]
        is_alike = (len(tests), "".join(each.sql for each in conditions if each.role == "most")) == (size, most)
        if is_alike and (not tests or set.intersection(*tests) == wanted):
            queries = (found.sql([*conditions, *found.chosen(plan)]) for plan in found.plans)
            plans = plans or [at for at, sql in enumerate(queries) if _gives(sql, scope, query, _plain(expected))]
            yield from ((filter, plan) for plan in plans)


def _gives(sql: str, scope: Scope, reference: str, expected: list) -> bool:
    """By the same kind of computation, and not by chance. Of a tie, it gives one."""
    is_ranked, is_share = bool(re.search(r"^top|order by|=\(select m|group by", reference)), "100" in reference[:3]
    if (key := scope.tables[0].field(sql.split()[1].strip(","))) and key.column.is_key and is_ranked:
        reference = reference.replace("sum(", "(")  # a group of one row has no total
    functions = rf"(count|sum|avg{'' if is_ranked else '|max|min'})\("
    ours, theirs = (set(re.findall(functions, each.lower())) for each in (sql, reference))
    if ("ORDER BY" in sql, "100 *" in sql) != (is_ranked, is_share) or (ours != theirs and not is_share):
        return False
    rows = scope.select(sql.replace("100 *", "100.0 *").replace(" ASC", " NULLS LAST"), 99)
    results = [_plain(column) for column in zip(*rows, strict=True)]
    return any(each == expected or ("=(select m" in reference and each[0] in expected) for each in results)


def _plain(values: list) -> list:
    return sorted(each if isinstance(each, str) else f"{each or 0:.3f}" for each in values)


class Fit:
    """Raises the chance of the right candidates, by AdaGrad. Features of one question only are left out."""

    def __init__(self, seen: list[Example]) -> None:
        counts = Counter(name for each in seen for name in {name for row in _features(each) for name in row})
        self.names = {name: at for at, name in enumerate(name for name, count in counts.items() if count > 1)}
        self.weights, squares = np.zeros(len(self.names)), np.full(len(self.names), 0.1)
        indexed, order = [(each, self._indexed(each)) for each in seen], random.Random(1)
        for _ in range(ROUNDS):
            for example, index in order.sample(indexed, len(indexed)):
                (rows, names, values), found = index, example.found
                chances, refusal = self.chances(example, index)
                wanted = (chances + 1e-30) * example.right
                gap = wanted / (wanted.sum() or 1) - chances
                parts = gap.sum(1) @ found.filters + gap.sum(0) @ found.plans
                parts[0] = (not example.right.any()) - refusal
                slopes = np.concatenate([parts, ((gap @ found.left[1]) * found.left[0]).sum(0)])
                used, places = np.unique(names, return_inverse=True)
                slope = np.bincount(places, slopes[rows] * values) - DECAY * self.weights[used]
                squares[used] += slope**2
                self.weights[used] += RATE * slope / np.sqrt(squares[used])
        self.weights[abs(self.weights) < LEAST] = 0

    def chances(self, example: Example, index: tuple | None = None) -> tuple[np.ndarray, float]:
        rows, names, values = index or self._indexed(example)
        scores = np.bincount(rows, self.weights[names] * values, len(_features(example)))
        return example.found.chances(*np.split(scores, [len(example.found.parts)]))

    def _indexed(self, example: Example) -> tuple:
        rows = enumerate(_features(example))
        entries = [(at, self.names[name], row[name]) for at, row in rows for name in row if name in self.names]
        return tuple(map(np.array, zip(*entries, strict=True)))


def _features(example: Example) -> list[Features]:
    return [*(each.features for each in example.found.parts), *example.found.costs]


def crossed(given: list[Example], folds: int) -> Iterator[tuple[Example, np.ndarray, float]]:
    tables = sorted({each.table for each in given})
    for kept in (tables[fold::folds] for fold in range(folds)):
        fit = Fit([each for each in given if each.table not in kept])
        yield from ((each, *fit.chances(each)) for each in given if each.table in kept and each.is_written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--libraries", type=Path)
    parser.add_argument("--folds", type=int)
    run = parser.parse_args()
    show_progress()
    with tempfile.TemporaryDirectory() as scratch:
        given = list(examples(Path(scratch), run.libraries or Path(scratch, "libraries")))
    if run.folds:
        outcomes = (
            not each.is_answerable if refusal > chances.max() else bool(each.right.flat[chances.argmax()])
            for each, chances, refusal in crossed(given, run.folds)
        )
        print(f"right on tables that were left out: {Share.of(outcomes)}")
    else:
        fit = Fit(given)
        weights = {name: round(fit.weights[at], 2) for name, at in sorted(fit.names.items()) if fit.weights[at]}
        WEIGHTS.write_text(json.dumps(weights, separators=(",", ":")), encoding="utf-8")


if __name__ == "__main__":
    main()
