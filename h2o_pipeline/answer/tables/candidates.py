"""Runs each way of reading a question, mends what code can, and chooses one result.

It says so if that result has a fault, if the model was unsure of it, or if another that differs was nearly as likely.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from sqlglot import exp

from h2o_pipeline.answer.decisions import Strength, strength_of
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables.checking import faults, left_out, only_repeats, sureness_of_look_up
from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.database import QueryError
from h2o_pipeline.answer.tables.query import NONE, Attempt, attempts, script_for, unconstrained
from h2o_pipeline.answer.tables.ranker import cues_in, sketches
from h2o_pipeline.answer.tables.render import method, outcome
from h2o_pipeline.answer.tables.rewriting import as_meant, field_of
from h2o_pipeline.answer.tables.run import Result, run
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.errors import OptionError
from h2o_pipeline.phrases import listed

_WRITES_SQL = 1e9  # parameters
_FAULT = 0.1  # what a fault leaves of an attempt's chance
_MENDED = 0.5  # and what is given to the query that code made of it
_RIVAL, _UNSURE, _FORCED, _FAR_FETCHED = 0.3, 0.33, 0.25, 0.05
_SURE_SKETCH, _NO_SKETCH = 0.7, 0.8
_CHECK = "The model was unsure how to read the question. Check that the computation is the one you meant."


@dataclass(frozen=True)
class Reading:
    """One way to read the question. With no result, it is that the table cannot answer."""

    result: Result | None
    chance: float
    faults: tuple[str, ...] = ()
    is_forced: bool = False  # the model wanted a name that the table does not have

    @property
    def weight(self) -> float:
        return self.chance * _FAULT ** len(self.faults) * (_RIVAL if self.is_forced else 1)


def best_result(scope: Scope, request: Request) -> tuple[Result | None, list[str]]:
    """With its warnings."""
    today = date.today()
    if strength_of(request.model) is Strength.SMALL:
        result, notes = _sketched(scope, request, today)
        if (result and not notes) or (getattr(request.model, "parameters", 0) or 0) < _WRITES_SQL:
            return result, notes
    result, notes = _chosen(_written(scope, request, today), scope)
    if result and strength_of(request.model) is Strength.MEDIUM:
        sureness = sureness_of_look_up(result, scope, request)
        return (None, []) if sureness < _FAR_FETCHED else (result, notes or [_CHECK] * (sureness < _UNSURE))
    return result, notes


def _sketched(scope: Scope, request: Request, today: date) -> tuple[Result | None, list[str]]:
    found = sketches(scope, request.collection.embedder, today)
    if found[0].refusal > _NO_SKETCH:
        return None, []
    try:
        results = [run(as_meant(each.sql, scope, today), scope) for each in found]
    except QueryError:
        return None, []
    best, is_a_sheet = found[0], scope.tables[0].frames[0].is_a_sheet and scope.is_mentioned
    alike = (each.chance for each, result in zip(found, results, strict=True) if _agree(result, results[0]))
    is_sure = sum(alike) >= _SURE_SKETCH and not best.unplaced
    if not (is_sure or is_a_sheet):  # then the text may have the answer
        return None, []
    result = results[0]
    is_one_cell = result.matched == 1 and "total" not in scope.question.lower()  # a sum of one row is only a look-up
    if is_one_cell and isinstance(total := result.query.selects[0], exp.Sum):
        result = run(result.query.select(total.this.copy(), append=False), scope)
    if only_repeats(result.query):
        return None, []
    doubt = f"These words were guessed at or passed over: {listed(best.unplaced)}." if best.unplaced else _CHECK
    return result, list(dict.fromkeys([*faults(result, scope), *[doubt] * (not is_sure)]))


def _written(scope: Scope, request: Request, today: date) -> list[Reading]:
    found, failed = list[Reading](), None
    if not (script := script_for(scope, request.model, today)):
        return []
    try:
        for attempt in attempts(script, scope, request.model):
            with suppress(QueryError):
                for reading in _readings(attempt, scope, today):
                    found += _negated_both_ways(reading, scope)
    except OptionError:
        for _ in range(2):
            attempt = unconstrained(script, request.model, failed)
            try:
                return _negated_both_ways(next(_readings(attempt, scope, today)), scope)
            except QueryError as error:
                failed = attempt.sql, str(error)
    return found


def _chosen(found: Sequence[Reading], scope: Scope) -> tuple[Result | None, list[str]]:
    """The result that most of the weight is behind, and its warnings."""

    def support(reading: Reading) -> float:
        return sum(each.weight for each in found if _agree(each.result, reading.result))

    best = max(found, key=lambda each: (support(each), each.weight), default=None)
    if not best or not best.result or best.is_forced:
        return None, []
    rivals = [each for each in found if not _agree(each.result, best.result) and support(each) > _RIVAL * support(best)]
    notes, rival = list(best.faults), max(rivals, key=support, default=None)
    if rival and rival.result and not rival.is_forced:
        notes.append(f"Read another way, the answer is {outcome(rival.result, scope)}. {method(rival.result, scope)}")
    elif rival or sum(each.chance for each in found if _agree(each.result, best.result)) < _UNSURE:
        notes.append(_CHECK)
    return best.result, notes


def _readings(attempt: Attempt, scope: Scope, today: date) -> Iterator[Reading]:
    """The query as it was written, and with any cell that the question names and it left out."""
    if attempt.sql == NONE:
        yield Reading(None, attempt.chance)
        return
    result = _added_up(run(as_meant(attempt.sql, scope, today), scope), scope)
    reading = Reading(result, attempt.chance, tuple(dict.fromkeys(faults(result, scope))), attempt.freedom < _FORCED)
    yield reading
    if result.table and len(left := left_out(result, scope)) == 1:
        mended = run(result.query.where(exp.column(left[0].field.name).eq(left[0].value)), scope)
        yield replace(reading, result=mended, chance=_MENDED * attempt.chance, faults=tuple(faults(mended, scope)))


def _added_up(result: Result, scope: Scope) -> Result:
    """Asked how many hours, a model that expects one row only reads the column."""
    query, field, cues = result.query, field_of(result.outputs[0], scope), cues_in(scope.question)
    is_bare = result.asked == 1 and not any(map(query.args.get, ("group", "order", "limit", "distinct")))
    is_figures = field and field.column.kind == "number" and result.count > 1 and not query.find(exp.AggFunc)
    if is_bare and is_figures and {"count", "sum"} & cues and "each" not in cues:
        return run(query.select(exp.Sum(this=result.outputs[0].copy()), append=False), scope)
    return result


def _negated_both_ways(reading: Reading, scope: Scope) -> list[Reading]:
    """Those that have a row without a thing may not be those that have no row with it. A model writes both alike."""
    if not (result := reading.result) or not result.table:
        return [reading]
    where, key = result.query.args.get("where"), field_of(result.outputs[0], scope)
    if not where or not isinstance(where.this, exp.Not) or not key or where.this.find(exp.Select):
        return [reading]
    having = exp.select(key.name).from_(result.table.name).where(where.this.this.copy(), f"{key.name} IS NOT NULL")
    other = run(result.query.where(exp.column(key.name).isin(query=having).not_(), append=False), scope)
    if other.is_empty or _agree(other, result):
        return [reading]
    # "No Italian queens" names what is lacking, and "unpaid" does not. That is only a sign, so both readings are told.
    lacking = keys_of(" ".join(each.name for each in where.find_all(exp.Literal)))
    never = 1 - _RIVAL if lacking & keys_of(scope.question) else _RIVAL
    return [
        replace(reading, chance=reading.chance * (1 - never)),
        replace(reading, result=other, chance=reading.chance * never),
    ]


def _agree(one: Result | None, other: Result | None) -> bool:
    """A name and the same name with its figure are one result."""
    if not one or not other:
        return one is other
    return any([row[at] for row in one.values] == [row[at] for row in other.values] for at in (0, -1))
