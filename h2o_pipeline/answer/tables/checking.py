"""Looks for the faults that small models make in a query."""

from collections.abc import Iterator

from sqlglot import exp

from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables.choosing import Named, Scope
from h2o_pipeline.answer.tables.ranker import cues_in
from h2o_pipeline.answer.tables.render import words
from h2o_pipeline.answer.tables.rewriting import ARITHMETIC, field_of
from h2o_pipeline.answer.tables.run import Result
from h2o_pipeline.answer.tables.schema import ROW
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.library import Passage

_OPERATIONS = "total number count amount average rank"  # as often what to do as a column's name
_FEW_ROWS = 3


def faults(result: Result, scope: Scope) -> Iterator[str]:
    query, asked, cues = result.query, keys_of(scope.question), cues_in(scope.question)
    if result.is_empty or (result.table and not result.matched):
        yield "No row meets the conditions. Check that they were read as you meant them."
    if any(len(part.values) > 1 for part in result.parts):
        yield "Several rows fit a part of this, and only the first was used."
    order = query.find(exp.Ordered)  # a plain column may be a rank, where the lowest has the highest number
    is_highest_first = order and order.args.get("desc") and order.find(exp.Div, exp.Sum, exp.Count)
    if (
        is_highest_first
        and {"low", "least"} & cues
        and not {"high", "most"} & cues
        and "at least" not in scope.question
    ):
        yield "The question may ask for the lowest, and the computation puts the highest first."
    if (
        "who" in cues
        and not {"count", "sum", "average"} & cues
        and isinstance(query.selects[0], (*ARITHMETIC, exp.Count))
    ):
        yield "The question may ask for a name, and the computation gives a figure."
    for test in query.find_all(exp.Predicate):
        given = [each for each in test.iter_expressions() if isinstance(each, exp.Literal)]
        if not given or not (field := field_of(test.this, scope)) or field.column.kind == "date":
            continue
        said = keys_of(" ".join([field.column.name, field.name, *(each.name for each in given)]))
        if not any(_akin(ours, theirs) for ours in asked for theirs in said):
            whole = test.parent if isinstance(test.parent, exp.Not) else test
            yield f"The question may not have asked for this condition: {words(whole, scope)}."
        if (
            isinstance(test, exp.EQ)
            and given[0].is_string
            and isinstance(test.parent, exp.And)
            and test.parent_select is query
        ):
            asked -= keys_of(given[0].name)  # a name stands for one condition
    if only_repeats(query):
        yield "This only repeats what the question says."
    for name in (*(each.value for each in left_out(result, scope)), *_unused(result, scope)):
        yield f"The question names {name}, and the computation does not use it."


def only_repeats(query: exp.Select) -> bool:
    """Whether it gives nothing but a column that it has set to a value."""
    tests = (each for each in query.find_all(exp.EQ) if each.parent_select is query and each.expression.is_string)
    return any(query.selects == [each.this] and not each.find_ancestor(exp.Or) for each in tests)


def sureness_of_look_up(result: Result, scope: Scope, request: Request) -> float:
    """Asked for a phone number that a row lacks, a model takes its e-mail address. So it is asked about the row."""
    table, asked = result.table, keys_of(scope.question)
    is_plain = len(list(result.query.find_all(exp.Select, exp.AggFunc, exp.Order, exp.Group))) == 1
    fields = [field_of(each, scope) for each in result.outputs[: result.asked]]
    is_named = any(not field or keys_of(field.name) & asked for field in fields)
    if not table or not is_plain or is_named or not 0 < result.matched <= _FEW_ROWS:
        return 1.0
    names, numbers = ", ".join(each.name for each in table.fields), ", ".join(map(str, result.evidence))
    rows = scope.select(f"SELECT {names} FROM {table.name} WHERE {ROW} IN ({numbers})", _FEW_ROWS)
    lines = (
        "; ".join(f"{each.column.name}: {cell}" for each, cell in zip(table.fields, row, strict=True)) for row in rows
    )
    passage = Passage(table.source, "\n".join(lines), 1.0, table.frames[0].places[0])
    return Brief(scope.question, (passage,)).sureness(request)


def _unused(result: Result, scope: Scope) -> list[str]:
    """The columns of numbers that the question names in words of their own."""
    table = result.table or scope.tables[0]
    used = [each.name for each in result.query.find_all(exp.Column, exp.Literal)]
    spare = keys_of(scope.question) - keys_of(" ".join([*used, table.title, _OPERATIONS]))
    numbers = (each.column.name for each in table.fields if each.column.kind == "number" and each.name not in used)
    return [each for each in numbers if keys_of(each) and keys_of(each) <= spare]


def left_out(result: Result, scope: Scope) -> list[Named]:
    table = result.table or scope.tables[0]
    names = [table.title, *(field.column.name for each in scope.tables for field in each.fields)]
    used = keys_of(" ".join([*names, *(each.name for each in result.query.find_all(exp.Literal))]))
    named = (each for each in scope.named(table) if each.is_whole and len(each.field.column.written) > 1)
    return [each for each in named if not keys_of(each.value) & used]


def _akin(one: str, other: str) -> bool:
    """As "sunny" is to the cell "Sun", and "female" to "F"."""
    return one == other or (one[0].isalpha() and one.startswith(other))
