"""Rewrites a model's SELECT to do what it was meant to, where SQL's own rules would surprise whoever asked."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

import sqlglot
from dateutil.relativedelta import relativedelta
from sqlglot import exp

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.database import QueryError
from h2o_pipeline.answer.tables.schema import Field, Table

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPUTING = (exp.Sum, exp.Avg, exp.Median, exp.Stddev, exp.Min, exp.Max, exp.Ordered, exp.Abs)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
_LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(days=7),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}


def table_of(node: exp.Expr, scope: Scope) -> Table | None:
    """The one that the node's SELECT is from."""
    select = node if isinstance(node, exp.Select) else node.find_ancestor(exp.Select)
    source = select.args.get("from_") if select else None
    return next((each for each in scope.tables if source and each.name == source.this.name.lower()), None)


def field_of(node: exp.Expr | None, scope: Scope) -> Field | None:
    if not isinstance(node, exp.Column):
        return None
    return next(filter(None, (each.field(node.name) for each in (table_of(node, scope), *scope.tables) if each)), None)


def as_meant(sql: str, scope: Scope, today: date) -> exp.Select:
    try:
        query, *others = filter(None, sqlglot.parse(sql, read="sqlite") or [None])
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError) as error:
        raise QueryError("it is not valid SQL") from error
    if others or not isinstance(query, exp.Select):
        raise QueryError("it must be one SELECT")
    for like in list(query.find_all(exp.Like)):
        field, found = field_of(like.this, scope), re.fullmatch(r"(\d{4}(?:-\d\d)?)%|%-(\d\d)-%", like.expression.name)
        if field and field.column.kind == "date" and found and not like.args.get("negate"):
            during = exp.Anonymous(this="during", expressions=[like.this.copy(), exp.convert(found[1])])
            like.replace(during if found[1] else exp.Month(this=like.this.copy()).eq(int(found[2])))
    for call in reversed(list(query.find_all(exp.Anonymous))):
        if call.name.lower() == "today":
            call.replace(exp.convert(today.isoformat()))
        elif call.name.lower() == "during" and len(call.expressions) == 2:
            call.replace(call.expressions[0].between(*map(str, period(call.expressions[1].name, today))))
    for part in list(query.find_all(exp.Month, exp.Quarter)):
        if not isinstance(part.parent, exp.Predicate):  # March of one year is not March of the next
            part.replace(exp.Anonymous(this=f"year_{part.key}", expressions=[part.this]))
    for ordered in list(query.find_all(exp.Ordered)):
        _for_whole_groups(ordered)
    for column in list(query.find_all(exp.Column)):
        if field := field_of(column, scope):
            _suit(column, field)
    for node in list(query.find_all(exp.Div, exp.Ordered, exp.In)):
        if isinstance(node, exp.Div):
            node.set("typed", False)  # so 1 / 2 is a half
        elif isinstance(node, exp.Ordered):
            node.set("nulls_first", False)
        elif (
            isinstance(node.parent, exp.Not)
            and (inner := node.find(exp.Select))
            and not inner.selects[0].find(exp.AggFunc)
        ):
            inner.where(
                inner.selects[0].unalias().is_(exp.null()).not_(), copy=False
            )  # one empty cell would exclude all
    return query


def period(words: str, today: date) -> tuple[date, date]:
    """Its first and last day."""
    day = timedelta(days=1)
    if found := re.fullmatch(r"([1-9]\d{3})(?:-(0[1-9]|1[0-2])|-Q([1-4]))?", words):
        first = date(int(found[1]), int(found[2] or 3 * int(found[3] or 1) - 2), 1)
        return first, first + _LENGTHS["month" if found[2] else "quarter" if found[3] else "year"] - day
    words = {"today": "this day", "yesterday": "last day", "tomorrow": "next day"}.get(words, words)
    if not (found := re.fullmatch(r"(last|this|next) (?:(\d{1,3}) )?(day|week|month|quarter|year)s?", words)):
        raise QueryError(f"during() does not know the period '{words}'")
    step, length = ("last", "this", "next").index(found[1]) - 1, _LENGTHS[found[3]]
    if found[2]:
        other = today + length * (step * int(found[2]))
        return (other + day, today) if step < 0 else (today, other)
    month = {"month": today.month, "quarter": today.month - (today.month - 1) % 3, "year": 1}.get(found[3])
    first = (
        date(today.year, month, 1) if month else today - day * today.weekday() * (found[3] == "week")
    ) + length * step
    return first, first + length - day


def _for_whole_groups(ordered: exp.Ordered) -> None:
    """SQLite would rank a group by any one of its rows. A ratio is one of totals, and a column counts at its best."""
    select = ordered.parent_select
    if not select or not (group := select.args.get("group")) or ordered.find(exp.AggFunc):
        return
    known = {each.name for each in group.find_all(exp.Column)} | {each.alias for each in select.selects}
    function = exp.Sum if ordered.find(*ARITHMETIC) else exp.Max if ordered.args.get("desc") else exp.Min
    for column in [each for each in ordered.find_all(exp.Column) if each.name not in known]:
        column.replace(function(this=column.copy()))


def _suit(node: exp.Column, field: Field) -> None:
    column, parent = field.column, node.parent
    if not parent:
        return
    literals = (
        [each for each in parent.iter_expressions() if isinstance(each, exp.Literal)]
        if isinstance(parent, exp.Predicate)
        else []
    )
    if column.kind == "date" and literals and any(len(str(each)) > 10 for each in list(column.written)[:50]):
        if not isinstance(parent, exp.Like):
            node.replace(exp.func("date", node.copy(), dialect="sqlite"))  # a day has all its hours
    elif column.kind == "text" and column.holds_numbers and _is_numeric(node, literals):
        node.replace(exp.Anonymous(this="number", expressions=[node.copy()]))
        for each in (each for each in literals if each.is_string):
            each.replace(exp.Anonymous(this="number", expressions=[each.copy()]))
    elif column.kind == "text" and isinstance(parent, exp.EQ | exp.NEQ | exp.In) and literals:
        cells = {str(each).casefold(): str(each) for each in column.written}
        for each in literals:
            each.replace(exp.convert(cells.get(each.name.casefold(), each.name)))
        wanted = literals[0].name.casefold()
        if not wanted:
            parent.replace(node.is_(exp.null()) if isinstance(parent, exp.EQ) else node.is_(exp.null()).not_())
        elif (
            not isinstance(parent, exp.In)
            and wanted not in cells
            and any(re.search(rf"\b{re.escape(wanted)}", each) for each in cells)
        ):
            like = node.like(f"%{literals[0].name}%")
            parent.replace(like if isinstance(parent, exp.EQ) else like.not_())
        elif isinstance(parent, exp.NEQ):  # an empty cell is not that value either
            parent.replace(exp.Is(this=parent.this, expression=parent.expression).not_())


def _is_numeric(node: exp.Column, literals: Sequence[exp.Literal]) -> bool:
    """Whether the text is used for the number in it."""
    user = node.parent
    if isinstance(user, exp.Select) and isinstance(user.parent, exp.Subquery):
        user = user.parent.parent
    return isinstance(user, (*_COMPUTING, *ARITHMETIC, *_ORDERINGS)) or any(each.is_number for each in literals)
