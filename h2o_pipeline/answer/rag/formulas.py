"""Evaluates a formula of numbers and dates from its syntax tree, and writes it out for a reader."""

import ast
import operator
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta

from h2o_pipeline.answer.figures import figure

_SIGNS: dict[type, tuple[str, int, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", 1, operator.add),
    ast.Sub: ("−", 1, operator.sub),
    ast.Mult: ("×", 2, operator.mul),
    ast.Div: ("÷", 2, operator.truediv),
}
_FUNCTIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "min": ("the lesser of {} and {}", min),
    "max": ("the greater of {} and {}", max),
    "later": ("the later of {} and {}", max),
    "abs": ("|{}|", abs),
}
_SPANS = ("business_days", "days", "weeks", "months", "years")


def evaluated(node: ast.expr, values: Mapping[str, Decimal | date]) -> Any:
    match node:
        case ast.Name(name):
            return values[name]
        case ast.Constant(int() | float() as number):
            return Decimal(str(number))
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, ast.Call(ast.Name(span), [count])) if span in _SPANS:
            return _later(evaluated(left, values), evaluated(count, values) * (-1) ** isinstance(sign, ast.Sub), span)
        case ast.BinOp(left, sign, right):
            result = _SIGNS[type(sign)][2](evaluated(left, values), evaluated(right, values))
            return result if isinstance(result, Decimal) else Decimal(result.days)
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name][1](*(evaluated(each, values) for each in arguments))
    raise ValueError("It is no formula.")


def in_words(node: ast.expr, values: Mapping[str, Decimal | date], binding: int = 0) -> str:
    match node:
        case ast.BinOp(left, sign, right):
            mark, strength, _ = _SIGNS[type(sign)]
            text = f"{in_words(left, values, strength)} {mark} {in_words(right, values, strength + 1)}"
            return f"({text})" if strength < binding else text
        case ast.Call(ast.Name(name), arguments):
            form = f"{{}} {name.replace('_', ' ')}" if name in _SPANS else _FUNCTIONS[name][0]
            return form.format(*(in_words(each, values, 3 * (name in _SPANS)) for each in arguments))
    value = evaluated(node, values)
    return f"({written(value)})" if binding and isinstance(value, Decimal) and value < 0 else written(value)


def side_by_side(formula: ast.expr) -> ast.expr:
    """Two deadlines of one kind usually run from the same day, but a model adds one to the other."""
    match formula:
        case ast.BinOp(
            ast.BinOp(day, ast.Add(), ast.Call(ast.Name(span))) as first, ast.Add(), ast.Call(ast.Name(other)) as second
        ) if span == other and span in _SPANS:
            return ast.Call(ast.Name("later"), [first, ast.BinOp(day, ast.Add(), second)], [])
    return formula


def written(value: Decimal | date) -> str:
    return f"{value.day} {value:%B %Y}" if isinstance(value, date) else figure(value, is_exact=True)


def day_of(text: str, today: date) -> date:
    """With no year, the next such day."""
    return date.fromisoformat(text if len(text) > 5 else f"{today.year + (text < f'{today:%m-%d}')}-{text}")


def _later(day: date, count: Decimal, span: str) -> date:
    if not isinstance(day, date) or count != int(count):
        raise ValueError("Only whole days, weeks, months or years can be added, and only to a date.")
    if span == "business_days":
        return date.fromisoformat(str(np.busday_offset(day, int(count), roll="backward" if count > 0 else "forward")))
    return day + relativedelta(**{span: int(count)})
