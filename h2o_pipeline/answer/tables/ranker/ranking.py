"""Scores every plan (a shape and its columns) with every filter (up to three conditions), by a log-linear model.

A query scores the weights of its parts' features, and loses by the words that none of them accounts for.
`benchmarks/fit_ranker.py` fits the weights.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import combinations, islice, product
from typing import TYPE_CHECKING

import numpy as np

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.ranker.parts import Features, Part, columns, conditions, left_over, shape
from h2o_pipeline.answer.tables.ranker.words import Words
from h2o_pipeline.resources import ASSETS

if TYPE_CHECKING:
    from h2o_pipeline.library.encoders.embedder import Embedder

WEIGHTS = ASSETS / "ranker.json"
_TELLING = -2.5  # the score that a word left over must lose, to be named; less for a name, or in a look-up
_MOST_FILTERS, _MOST_TESTS = 4000, 150
_BY_TOTAL = {"figure": "SELECT # {rows}", "each": "SELECT {group}, # {rows} GROUP BY 1 ORDER BY 2 DESC"}
_BY_TOTAL |= {
    f"group {way}": f"SELECT {{group}} {{rows}} GROUP BY 1 ORDER BY # {order} LIMIT {{most}}"
    for way, order in (("high", "DESC"), ("low", "ASC"))
}
_TOTALS = {"count": "COUNT(*)", "sum": "SUM({measure})", "average": "AVG({measure})"}
_SHAPES = {
    "cell": "SELECT {shown} {rows}",
    "kinds": "SELECT COUNT(DISTINCT {counted}) {rows}",
    "share": "SELECT 100 * (SELECT COUNT(*) {rows}) / (SELECT COUNT(*) FROM {table})",
    "extreme high": "SELECT MAX({rank}) {rows}",
    "extreme low": "SELECT MIN({rank}) {rows}",
    "row high": "SELECT {winner} {rows} ORDER BY {rank} DESC LIMIT {most}",
    "row low": "SELECT {winner} {rows} ORDER BY {rank} ASC LIMIT {most}",
    **{f"{kind} {name}": sql.replace("#", total) for kind, sql in _BY_TOTAL.items() for name, total in _TOTALS.items()},
}


@dataclass(frozen=True)
class Sketch:
    sql: str
    chance: float
    refusal: float  # the chance that no simple query answers
    unplaced: tuple[str, ...]  # words of the question that count against it


@dataclass(frozen=True)
class Candidates:
    table: str
    words: list[str]
    parts: list[Part]  # the first is the refusal
    filters: np.ndarray  # a row each, with a 1 for each of its parts
    plans: np.ndarray
    left: tuple[np.ndarray, np.ndarray]  # what each filter, and each plan, leaves of each word
    costs: list[Features]  # of leaving a word over

    def chances(self, parts: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float]:
        """Of each filter with each plan, and of the refusal, given the scores of the parts and of the words."""
        scores = (self.filters @ parts)[:, None] + self.plans @ parts + (self.left[0] * costs) @ self.left[1].T
        most = max(scores.max(), parts[0])
        odds, refusal = np.exp(scores - most), np.exp(parts[0] - most)
        return odds / (total := odds.sum() + refusal), float(refusal / total)

    def chosen(self, row: np.ndarray) -> list[Part]:
        return [self.parts[at] for at in np.flatnonzero(row)]

    def sql(self, parts: Sequence[Part]) -> str:
        roles = {"most": "1", "table": self.table} | {each.role: each.sql for each in parts}
        tests = " AND ".join(each.sql for each in parts if each.role == "test")
        return _SHAPES[roles["shape"]].format(rows=f"FROM {self.table}" + f" WHERE {tests}" * bool(tests), **roles)


def sketches(scope: Scope, embedder: "Embedder", today: date, most: int = 4) -> list[Sketch]:
    """The likeliest first."""
    found, sketched = candidates(scope, embedder, today), []
    costs = _scores(found.costs)
    chances, refusal = found.chances(_scores(each.features for each in found.parts), costs)
    for filter, plan in zip(*np.unravel_index(np.argsort(-chances, axis=None)[:most], chances.shape), strict=True):
        parts = found.chosen(found.filters[filter] + found.plans[plan])
        is_look_up = any(
            each.field and each.field.column.is_key and each.field.column.kind == "text"
            for each in parts
            if each.role == "test"
        )
        words = enumerate(zip(found.words, found.left[0][filter] * found.left[1][plan], costs, strict=False))
        unplaced = tuple(
            word
            for at, (word, left, cost) in words
            if left * cost < (_TELLING if (word.islower() or not at) and not is_look_up else -0.5)
        )
        sketched.append(Sketch(found.sql(parts), float(chances[filter, plan]), refusal, unplaced))
    return sketched


def candidates(scope: Scope, embedder: "Embedder", today: date) -> Candidates:
    words = Words(scope, embedder)
    parts = [*(shape(name, words) for name in ("none", *_SHAPES)), *columns(words)]
    tests = range(len(parts), len(parts := parts + conditions(words, today)[:_MOST_TESTS]))
    plans = [
        (at, *chosen)
        for at, sql in enumerate(_SHAPES.values(), 1)
        for roles in [re.findall(r"{(?!rows|most|table)(\w+)}", sql)]
        for chosen in product(*([each for each, part in enumerate(parts) if part.role == role] for role in roles))
        if len({parts[each].field for each in chosen}) == len(chosen)
    ]
    filters = (
        chosen
        for size in range(4)
        for chosen in combinations(tests[: 60 if size == 3 else None], size)
        if len({parts[each].field for each in chosen}) == len({parts[each].at for each in chosen}) == size
    )
    by_filter, by_plan = (_marked(each, len(parts)) for each in (islice(filters, _MOST_FILTERS), plans))
    # Columns count as words, so that one that both the filter and the plan use can cost. The last is having no filter.
    covers = [
        [
            *part.covers,
            *(part.field is each for each in words.fields),
            part.role == "test" or (part.role == "shape" and " " in part.sql) or part.sql == "kinds",
        ]
        for part in parts
    ]
    left = np.log(1.000001 - np.array(covers, float))
    costs = [left_over(at, words) for at in range(len(words.written))]
    costs += [*({f"unused {each.column.kind}": 1.0} for each in words.fields), {"unfiltered": 1.0}]
    both = np.exp(by_filter @ left), np.exp(by_plan @ left)
    return Candidates(words.table.name, words.written, parts, by_filter, by_plan, both, costs)


def _marked(sets: Iterable[Sequence[int]], size: int) -> np.ndarray:
    return np.array([np.bincount(np.array(each, int), minlength=size) for each in sets], float)


def _scores(features: Iterable[Features]) -> np.ndarray:
    weights = _weights()
    return np.array([sum(value * weights.get(name, 0) for name, value in each.items()) for each in features])


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_bytes()))
