"""Works a figure or a date out of the evidence. The model names the operands and writes a formula, and code sums.

A grammar holds the model to the tables' cells, to numbers of the text or the question, and to a few constants. What it
writes looks like Python, which models know best, but it is only parsed, and never run.
"""

import ast
import calendar
import json
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta

from h2o_pipeline.answer.decisions import chance_of, either, replied
from h2o_pipeline.answer.rag.cells import Cell, cells_in
from h2o_pipeline.answer.rag.citations import Quote, Quotes, quotes_in
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.terms import keys_of, terms_of
from h2o_pipeline.answer.types import Sentence
from h2o_pipeline.documents.language import is_english
from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.text_model import Message, Script
from h2o_pipeline.phrases import figure, one_line
from h2o_pipeline.resources import read_prompts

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
_TASK = read_prompts("tables.toml")["formula"]
_TOKENS, _UNSURE = 200, 0.3
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_GRAMMAR = r"""
start: "# No" | (NAME " = " operand "\n"){1,6} "answer = " sum ("  # " UNIT)? "\n"
sum: factor ((" + " | " - " | " * " | " / ") factor){0,7}
factor: NAME | CONSTANT | ("(" | "abs(" | SPAN) sum ")" | ("min(" | "max(") sum ", " sum ")" | "today"
NAME: /[a-f]/
SPAN: /(business_days|days|weeks|months|years)\(/
LABEL: /"[^\n"]{1,50}", /
UNIT: /[^\n0-9()]{1,22}/
DAY: /-[0-3][0-9]"\)/
"""
_CONSTANTS = {*range(8), 12, 24, 52, 60, 100, 365, 1000, 1024}  # for counting, percentages, and units of time and bytes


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


@dataclass(frozen=True)
class Calculation:
    sentences: tuple[Sentence, ...]  # the result, the formula, and then each operand
    notes: tuple[str, ...] = ()
    is_named: bool = False  # whether the question names the row of each cell in it, and it has nothing else


@dataclass(frozen=True)
class Operand:
    value: Decimal | date
    sentence: Sentence
    cell: Cell | None = None


def calculate(brief: Brief, request: Request) -> Calculation | None:
    """None if the model finds nothing to work out, or no way to."""
    cells, model, doubts = cells_in(brief.passages, request.collection), request.model, []
    examples = "\n".join([_TASK["tables"], _TASK["prose"]][:: -1 if cells else 1])
    texts = (each.text.replace('"""', '"') for each in sorted(brief.passages, key=lambda each: bool(each.place.rows)))
    opening, _, rest = _TASK["script"].partition("{excerpts}")
    asked = "\n\n".join(texts) + rest.format(question=one_line(brief.question))
    script = Script.of(opening.format(examples=examples), asked)
    if model.count_tokens(script) + _TOKENS > model.context_length:
        return None
    try:
        options = {"max_new_tokens": _TOKENS, "raw": True, "logprobs": 4}
        text, reply = replied(script, model, grammar=_grammar(brief, cells), **options)
        last_line = dropwhile(lambda each: each.token != b"answer", reply.logprobs)
        formula = takewhile(lambda each: each.token.strip() not in (b"", b"#"), last_line)
        doubts += [_TASK["unsure"]] * (chance_of(list(formula)) < _UNSURE)
    except OptionError:  # a remote engine takes no grammar
        messages: list[Message] = [{"role": "system", "content": _TASK["system"]}, {"role": "user", "content": script}]
        text, _ = replied(messages, model, max_new_tokens=_TOKENS)
    if not (found := checked(text, brief, cells, date.today())):
        return None
    first, *others = found.sentences
    if not first.citations:  # such as a size in bytes, by a rule that the documents state
        rule = Quotes(brief.passages, request.collection).behind(brief.question)[:1]
        first, doubts = replace(first, citations=tuple(each.citation for each in rule)), [_TASK["own_numbers"]]
    return replace(found, sentences=(first, *others), notes=(*found.notes, *doubts))


def checked(text: str, brief: Brief, cells: Sequence[Cell], today: date) -> Calculation | None:
    if not (last := re.search(r"^answer = ([^#\n]+)(?:# (.+))?", text, re.MULTILINE)):
        return None
    try:
        formula = ast.parse(last[1].strip(), mode="eval").body
        names = {node.id for node in ast.walk(formula) if isinstance(node, ast.Name)}
        given = [each for each in re.findall(r"^(\w+) = (.+)", text[: last.start()], re.MULTILINE) if each[0] in names]
        nodes = [(name, ast.parse(source, mode="eval").body) for name, source in given]
        labels = [ast.literal_eval(node.args[0]) for _, node in nodes if isinstance(node, ast.Call)]
        subject = ". ".join([*labels, brief.question])
        quotes = [each for each in quotes_in(brief.passages) if _bears_on(each, subject)]
        operands = {name: _operand(node, brief, cells, quotes, today) for name, node in nodes}
        _forward_in_time(formula, {name: each.cell for name, each in operands.items() if each.cell})
        values = {"today": today} | {name: each.value for name, each in operands.items()}
        in_turn, formula = evaluated(formula, values), side_by_side(formula)
        result, shown = evaluated(formula, values), in_words(formula, values)
    except (ArithmeticError, SyntaxError, ValueError, TypeError, LookupError, RecursionError):
        return None
    told, source = [each.sentence for each in operands.values()], f"{brief.evidence} {brief.question}"
    if isinstance(formula, ast.Name) or not any(each.supported for each in told) or len(set(told)) < len(told):
        return None
    constants = {node.value for node in ast.walk(formula) if isinstance(node, ast.Constant)}
    is_backed = all(each.supported for each in told) and constants <= _CONSTANTS | _numbers(source)
    citations = tuple(dict.fromkeys(each for sentence in told for each in sentence.citations))
    cited = {each.document for each in citations}
    around = " ".join(each.searchable_text for each in brief.passages if each.document in cited or not cited)
    unit = (last[2] or "").strip()
    unit *= all(each.casefold() in f"{around} {brief.question} % days".casefold() for each in unit.split())
    if isinstance(formula, ast.BinOp) and isinstance(evaluated(formula.left, values), date):
        unit = "days"  # between two dates, whatever the model calls them
    said = written(result) if isinstance(result, date) else figure(result, unit, is_exact="÷" not in shown)
    used = [each.cell for each in operands.values() if each.cell]
    notes = {
        "business_days": "business_days" in names,
        "no_year": re.search(r'"\d\d-\d\d"', text),
        "unsure": 1 < len(used) == len({each.row for each in used}) == len({each.column for each in used}),
    }
    sentences = (Sentence(f"{said}.", is_backed, citations), Sentence(f"Computed as {shown}.", is_backed), *told)
    is_named = len(used) == len(told) and all(keys_of(each.row) & keys_of(brief.question) for each in used)
    other = [_TASK["in_turn"].format(written(in_turn))] if in_turn != result else []
    return Calculation(sentences, (*other, *(_TASK[name] for name, applies in notes.items() if applies)), is_named)


def _forward_in_time(formula: ast.expr, cells: Mapping[str, Cell]) -> None:
    """A row's change is its later figure less its earlier one. A model often turns that round, and so the sign."""
    for node in ast.walk(formula):
        match node:
            case ast.BinOp(ast.Name(left), ast.Sub(), ast.Name(right)) if {left, right} <= cells.keys():
                first, second = (_YEAR.findall(cells[each].column) for each in (left, right))
                if cells[left].row == cells[right].row and first and first < second:
                    node.left, node.right = node.right, node.left


def _operand(node: ast.expr, brief: Brief, cells: Sequence[Cell], quotes: Sequence[Quote], today: date) -> Operand:
    """With the row or sentence that holds it and fits its label best."""
    match node:
        case ast.Subscript(ast.Subscript(_, ast.Constant(row)), ast.Constant(column)):
            fitting = [each for each in cells if each.row.startswith(str(row)) and str(column) in each.column]
            return _of_cell(min(fitting, key=lambda each: len(each.row + each.column)))
        case ast.Call(ast.Name(kind), [ast.Constant(str(label)), given]):
            given_as = str(ast.literal_eval(given))
            if same := [each for each in cells if kind != "date" and each.value == Decimal(given_as)]:
                cell = max(same, key=lambda each: len(keys_of(label) & keys_of(f"{each.row} {each.column}")))
                if keys_of(label) & keys_of(cell.row) or abs(cell.value) not in _numbers(_prose(brief, cells)):
                    return _of_cell(cell)
            value = day_of(given_as, today) if kind == "date" else Decimal(given_as)
            parts = list(map(Decimal, given_as.lstrip("-").split("-")))
            wanted = {parts[-1], *parts[:-2]}  # a month may be written as a word
            label = label if keys_of(label) & keys_of(f"{brief.evidence} {brief.question}") else "given"
            said = f"{label[:1].upper()}{label[1:]}: {written(value)}"
            if wanted <= _numbers(brief.question):
                return Operand(value, Sentence(f"{said}, from the question.", True))
            holding = [each for each in quotes if wanted <= _numbers(each.text)]
            holding.sort(key=lambda each: " | " in each.text)
            best = max(holding, key=lambda each: len(keys_of(label) & keys_of(each.readable)), default=None)
            return Operand(value, Sentence(f"{said}.", bool(best), (best.citation,) if best else ()))
    raise ValueError("It is no operand.")


def _bears_on(quote: Quote, subject: str) -> bool:
    """Some sentence has any small number by chance. Across languages, words cannot tell."""
    shared = keys_of(subject) & keys_of(f"{quote.passage.context} {quote.readable}")
    return bool(shared) or not is_english(subject, quote.passage.text)


def _of_cell(cell: Cell) -> Operand:
    return Operand(cell.value, cell.sentence, cell)


def _grammar(brief: Brief, cells: Sequence[Cell]) -> str:
    said = _prose(brief, cells)
    # Beside a table, a year names a column.
    held = _numbers(_YEAR.sub("", said) if cells else said) | {each.value for each in cells}
    numbers = either(sorted(f"{each:f})" for each in held))
    names = either(
        [
            f"table[{json.dumps(each.row, ensure_ascii=False)}][{json.dumps(each.column, ensure_ascii=False)}]"
            for each in cells
        ]
    )
    # A model drops a year that is given, and makes one up where none is.
    years = either([f'"{each}-' for each in _YEAR.findall(said)] + ['"'] * (not _YEAR.search(brief.question)))
    kinds = [
        f'"date(" LABEL ({years}) ({either(_months(said))}) DAY',
        f'"number(" LABEL ({numbers})' * bool(numbers),
        "CELL" * bool(names),
    ]
    rules = [f"CONSTANT: {either(map(str, sorted(_CONSTANTS)))}", f"operand: {' | '.join(filter(None, kinds))}"]
    return _GRAMMAR + "\n".join([*rules, *[f"CELL: {names}"] * bool(names)])


def _prose(brief: Brief, cells: Sequence[Cell]) -> str:
    rows = {each.quote.text for each in cells}
    prose = [each.text for each in quotes_in(brief.passages) if each.text not in rows and " | " not in each.text]
    return "\n".join([*prose, brief.question])


def _months(text: str) -> list[str]:
    """Those that it has, so that the model cannot count on by itself. All, if they may be named in another language."""
    named = {at for at in range(1, 13) if re.search(rf"\b{calendar.month_abbr[at]}", text, re.IGNORECASE)}
    named |= set(map(int, re.findall(r"(?<=\d[-./])\d\d?\b|\b\d\d?(?=[-./]\d)", text)))
    is_known = bool(named) and is_english(text)
    return [f"{at:02}" for at in range(1, 13) if at in named or not is_known]


def _numbers(text: str) -> set[Decimal]:
    return {Decimal(f"0{term.exact}") for term in terms_of(text) if re.fullmatch(r"[0-9]*\.?[0-9]+", term.exact)}
