"""Runs the model's attempts, looks for the faults that small models make, and chooses one result.

It says so if that result has a fault, if the model was unsure of it, or if another that differs was nearly as likely.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from sqlglot import exp

from h2o_pipeline.answer.deciding import Strength, strength_of
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables.choosing import Named, Scope
from h2o_pipeline.answer.tables.database import QueryError
from h2o_pipeline.answer.tables.grammar import NONE
from h2o_pipeline.answer.tables.meaning import as_meant, field_of
from h2o_pipeline.answer.tables.query import Attempt, attempts, script_for, unconstrained
from h2o_pipeline.answer.tables.render import method, outcome, words
from h2o_pipeline.answer.tables.run import Result, run
from h2o_pipeline.answer.tables.sketch import asks_for_one_figure, asks_for_the_least, sketch
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.errors import OptionError
from h2o_pipeline.phrases import listed

_WRITES_SQL = 1e9  # parameters
_FAULT = 0.1  # what a fault leaves of an attempt's chance
_MENDED = 0.5  # and what is given to the query that code made of it
_OPERATIONS = "total number count amount average rank"  # as often what to do as a column's name
_RIVAL, _UNSURE, _FORCED = 0.3, 0.33, 0.15


@dataclass(frozen=True)
class Reading:
    """One way to read the question. With no result, it is that the table cannot answer."""

    result: Result | None
    chance: float
    faults: tuple[str, ...] = ()
    freedom: float = 1.0

    @property
    def weight(self) -> float:
        return self.chance * _FAULT ** len(self.faults)


def readings(scope: Scope, request: Request) -> list[Reading]:
    today, found, failed = date.today(), list[Reading](), None
    if strength_of(request.model) is Strength.SMALL:
        sql, left = sketch(scope, request.collection.embedder)
        if (sql and not left) or (getattr(request.model, "parameters", 0) or 0) < _WRITES_SQL:
            reading = Reading(None, 1.0)
            with suppress(QueryError):
                reading = next(_readings(Attempt(sql or NONE), scope, today))
            passed_over = [f"These words were guessed at or passed over: {listed(left)}."] if left else []
            return [replace(reading, faults=(*reading.faults, *passed_over))]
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


def chosen(found: Sequence[Reading], scope: Scope) -> tuple[Result | None, list[str]]:
    """The result that most of the weight is behind, and its warnings."""

    def support(reading: Reading) -> float:
        return sum(each.weight for each in found if _agree(each.result, reading.result))

    best = max(found, key=lambda each: (support(each), each.weight), default=None)
    if not best or not best.result or best.freedom < _FORCED:  # it wanted a column that is not there
        return None, []
    rivals = [each for each in found if not _agree(each.result, best.result) and support(each) > _RIVAL * support(best)]
    notes, rival = list(best.faults), max(rivals, key=support, default=None)
    if rival and rival.result:
        notes.append(f"Read another way, the answer is {outcome(rival.result, scope)}. {method(rival.result, scope)}")
    elif rival or sum(each.chance for each in found if _agree(each.result, best.result)) < _UNSURE:
        notes.append("The model was unsure how to read the question. Check that the computation is the one you meant.")
    return best.result, notes


def _readings(attempt: Attempt, scope: Scope, today: date) -> Iterator[Reading]:
    """The query as it was written, and with any cell that the question names and it left out."""
    if attempt.sql == NONE:
        yield Reading(None, attempt.chance)
        return
    result = _added_up(run(as_meant(attempt.sql, scope, today), scope), scope)
    yield (reading := Reading(result, attempt.chance, tuple(dict.fromkeys(_faults(result, scope))), attempt.freedom))
    if result.table and len(left := _left_out(result, scope)) == 1:
        mended = run(result.query.where(exp.column(left[0].field.name).eq(left[0].value)), scope)
        yield replace(reading, result=mended, chance=_MENDED * attempt.chance, faults=tuple(_faults(mended, scope)))


def _added_up(result: Result, scope: Scope) -> Result:
    """Asked how many hours, a model that expects one row only reads the column."""
    query, field = result.query, field_of(result.outputs[0], scope)
    is_bare = result.asked == 1 and not any(map(query.args.get, ("group", "order", "limit", "distinct")))
    is_figures = field and field.column.kind == "number" and result.count > 1 and not query.find(exp.AggFunc)
    if is_bare and is_figures and asks_for_one_figure(scope.question):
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


def _faults(result: Result, scope: Scope) -> Iterator[str]:
    query, asked = result.query, keys_of(scope.question)
    if result.is_empty or (result.table and not result.matched):
        yield "No row meets the conditions. Check that they were read as you meant them."
    if any(len(part.values) > 1 for part in result.parts):
        yield "Several rows fit a part of this, and only the first was used."
    order = query.find(exp.Ordered)  # a plain column may be a rank, where the lowest has the highest number
    if (
        order
        and order.args.get("desc")
        and order.find(exp.Div, exp.Sum, exp.Count)
        and asks_for_the_least(scope.question)
    ):
        yield "The question may ask for the lowest, and the computation puts the highest first."
    for test in query.find_all(exp.Predicate):
        given = [each for each in test.iter_expressions() if isinstance(each, exp.Literal)]
        if not given or not (field := field_of(test.this, scope)) or field.column.kind == "date":
            continue
        said = keys_of(" ".join([field.column.name, field.name, *(each.name for each in given)]))
        if not any(_akin(ours, theirs) for ours in asked for theirs in said):
            yield f"The question may not have asked for this condition: {words(test, scope)}."
        if (
            isinstance(test, exp.EQ)
            and given[0].is_string
            and isinstance(test.parent, exp.And)
            and test.parent_select is query
        ):
            asked -= keys_of(given[0].name)  # a name stands for one condition
        if isinstance(test, exp.EQ) and test.parent_select is query and query.selects == [test.this]:
            yield from [] if test.find_ancestor(exp.Or) else [f"This only repeats the question's {field.column.name}."]
    for name in (*(each.value for each in _left_out(result, scope)), *_unused(result, scope)):
        yield f"The question names {name}, and the computation does not use it."


def _unused(result: Result, scope: Scope) -> list[str]:
    """The columns of numbers that the question names in words of their own."""
    table = result.table or scope.tables[0]
    used = [each.name for each in result.query.find_all(exp.Column, exp.Literal)]
    spare = keys_of(scope.question) - keys_of(" ".join([*used, table.title, _OPERATIONS]))
    numbers = (each.column.name for each in table.fields if each.column.kind == "number" and each.name not in used)
    return [each for each in numbers if keys_of(each) and keys_of(each) <= spare]


def _left_out(result: Result, scope: Scope) -> list[Named]:
    table = result.table or scope.tables[0]
    names = [table.title, *(field.column.name for each in scope.tables for field in each.fields)]
    used = keys_of(" ".join([*names, *(each.name for each in result.query.find_all(exp.Literal))]))
    named = (each for each in scope.named(table) if each.is_whole and len(each.field.column.written) > 1)
    return [each for each in named if not keys_of(each.value) & used]


def _akin(one: str, other: str) -> bool:
    """As "sunny" is to the cell "Sun", and "female" to "F"."""
    return one == other or (one[0].isalpha() and one.startswith(other))
