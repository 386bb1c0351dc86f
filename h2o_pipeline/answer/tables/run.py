"""Runs a query, and fetches what its answer needs beside the result: ties, what was ranked by, and the rows to cite."""

from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.rewriting import field_of, table_of
from h2o_pipeline.answer.tables.schema import ROW, Table

MOST_ROWS = 1000
Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Result:
    query: exp.Select
    table: Table | None  # None unless it is straight from one table
    outputs: list[exp.Expr]  # those that were asked for, and then those that tell more
    asked: int
    rows: Rows
    ranking: Rows  # the rows before any LIMIT
    count: int  # of `rows`, had none been cut
    matched: int = 0  # of the table's rows
    evidence: tuple[int, ...] = ()  # the numbers of the rows behind it
    parts: tuple["Result", ...] = ()  # the queries that it combines
    is_tied: bool = False
    empty: tuple[tuple[str, int], ...] = ()  # columns that were computed with, and how many of those rows lack them

    @property
    def values(self) -> list[tuple[Any, ...]]:
        """What another query must give, to have given the same."""
        return sorted(
            {
                tuple(round(each, 6) if isinstance(each, float) else each for each in row[: self.asked])
                for row in self.rows
            },
            key=str,
        )

    @property
    def is_empty(self) -> bool:
        return all(each is None for row in self.values for each in row)


def run(query: exp.Select, scope: Scope) -> Result:
    table, outputs = table_of(query, scope), [each.unalias() for each in query.selects]
    if not table or query.args.get("joins") or query.args.get("with_") or query.find(exp.Window):
        rows = scope.select(query.sql("sqlite"), MOST_ROWS)
        inner = [
            each for each in query.find_all(exp.Select) if each.parent_select is query and not query.args.get("from_")
        ]
        parts = tuple(run(each.copy(), scope) for each in inner if not query.args.get("with_"))
        return Result(query, None, outputs, len(outputs), rows, rows, len(rows), parts=parts)
    if query.is_star:
        outputs = [exp.column(field.name) for field in table.fields]
    whole = _unaliased(query).select(*outputs, append=False)
    if len(outputs) == 1 and isinstance(extreme := outputs[0], exp.Min | exp.Max) and not query.args.get("group"):
        key = extreme.this  # asked for as a ranking, it also tells whose it is
        shown = key.expressions[0] if isinstance(key, exp.Anonymous) and key.name == "number" else key
        whole = (
            whole.select(shown, append=False)
            .order_by(exp.Ordered(this=key.copy(), desc=isinstance(extreme, exp.Max)), append=False)
            .limit(1)
        )
    return replace(_from_table(whole, table, scope), query=_unaliased(query))


def _from_table(query: exp.Select, table: Table, scope: Scope) -> Result:
    def fetch(select: exp.Select, most: int = MOST_ROWS) -> Rows:
        return scope.select(select.sql("sqlite"), most)

    asked, order = list(query.selects), [each.this for each in _clause(query, "order")]
    limit, offset = (
        int(each.expression.name) if (each := query.args.get(name)) and each.expression.is_int else None
        for name in ("limit", "offset")
    )
    totals = [each for each in query.find_all(exp.AggFunc) if each.parent_select is query]
    is_total = bool(totals) and not _clause(query, "group")
    keys = _clause(query, "group") or (asked if query.args.get("distinct") and not order and not is_total else [])
    base = (
        exp.select().from_(table.name).where(query.args["where"].this.copy())
        if query.args.get("where")
        else exp.select().from_(table.name)
    )
    used = [each for node in (*totals, *keys) if not isinstance(node, exp.Count) for each in node.find_all(exp.Column)]
    fields = list(dict.fromkeys(filter(None, (table.field(each.name) for each in used))))
    ((matched, *filled),) = fetch(base.select("COUNT(*)", *(f"COUNT({field.name})" for field in fields)))
    empty = tuple((field.column.name, matched - count) for field, count in zip(fields, filled, strict=True))
    for each in [*keys, *(order[:1] if limit and not keys and not is_total else ())]:
        base = base.where(exp.paren(each).is_(exp.null()).not_())
    more = [*keys, *(each for each in order[:1] if each.name != ROW or not isinstance(each, exp.Column))]
    if not keys and not is_total and (label := _label(table)) and not any(_names_a_row(each, scope) for each in asked):
        more.insert(0, label)
    shown = {each.sql() for each in asked} | {f"NUMBER({each.sql()})" for each in asked}
    outputs = [*asked, *{each.sql(): each for each in more if each.sql() not in shown}.values()]
    full = base.select(*outputs, *order, ROW).group_by(*keys)
    for name in ("having", "order"):
        full.set(name, query.args[name].copy() if query.args.get(name) else None)
    ranking = fetch(full, MOST_ROWS + (offset or 0))
    rows = cut = ranking[offset or 0 :][:limit]
    if limit and order and cut:
        rank = slice(len(outputs), -1)
        rows = [row for row in ranking if row in cut or row[rank] == cut[-1][rank]]
    count = len(rows) if len(rows) < MOST_ROWS else fetch(exp.select("COUNT(*)").from_(full.subquery()))[0][0]
    evidence = [row[-1] for row in rows]
    if is_total or keys:
        at = [each.sql() for each in outputs].index(keys[0].sql()) if keys else 0
        chosen = base.where(exp.paren(keys[0]).isin(*(row[at] for row in rows[:50]))) if keys else base
        evidence = [row for (row,) in fetch(chosen.select(ROW))]
    width = len(outputs)
    return Result(
        query,
        table,
        outputs,
        len(asked),
        [row[:width] for row in rows],
        [row[:width] for row in ranking],
        count,
        matched,
        tuple(evidence),
        is_tied=len(rows) > len(cut),
        empty=empty,
    )


def _clause(query: exp.Select, name: str) -> list[exp.Expr]:
    return list(clause.expressions) if (clause := query.args.get(name)) else []


def _unaliased(query: exp.Select) -> exp.Select:
    """A large model names its outputs, and then groups and orders by those names, or by their places."""
    query, outputs = query.copy(), [each.unalias() for each in query.selects]
    named = {each.alias.lower(): each.this for each in query.selects if each.alias}
    for clause in filter(None, map(query.args.get, ("group", "having", "order"))):
        for each in list(clause.find_all(exp.Column, exp.Literal)):
            if each.is_int and isinstance(each.parent, exp.Group | exp.Ordered) and 0 < int(each.name) <= len(outputs):
                each.replace(outputs[int(each.name) - 1].copy())
            elif isinstance(each, exp.Column) and each.name.lower() in named and not each.find_ancestor(exp.AggFunc):
                each.replace(named[each.name.lower()].copy())
    return query


def _label(table: Table) -> exp.Column | None:
    """The column that tells a reader which row it is."""
    own = [field for field in table.fields if not field.is_joined and field.column.kind != "number"]
    short = [field for field in own if all(len(str(each)) < 60 for each in list(field.column.written)[:20])]
    short.sort(key=lambda each: (not each.column.is_key, str(next(iter(each.column.written), 0))[0].isdigit()))
    return exp.column(short[0].name) if short else None


def _names_a_row(output: exp.Expr, scope: Scope) -> bool:
    column = field.column if (field := field_of(output, scope)) else None
    return bool(column and column.kind == "text" and (column.is_key or not column.holds_numbers))
