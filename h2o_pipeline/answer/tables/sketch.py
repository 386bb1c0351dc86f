"""Puts a simple query together from the names in the question and a few cues, for a model too small to write one."""

import calendar
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.schema import Field, Table, quoted
from h2o_pipeline.answer.terms import keys_of, terms_of
from h2o_pipeline.resources import read_prompts

if TYPE_CHECKING:
    from h2o_pipeline.library.embedder import Embedder

_CUES = {
    name: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for name, words in read_prompts("tables.toml")["cues"].items()
}
_SIGNS = (">=", "<=", ">", "<")
_MONTH = re.compile(rf"\b({'|'.join(calendar.month_name[1:])})\b", re.IGNORECASE)
_YES, _LACK = re.compile("yes|y|true", re.IGNORECASE), re.compile(r"\bno (\w+)", re.IGNORECASE)
_ALIKE = 0.25  # cosine


def sketch(scope: Scope, embedder: "Embedder") -> tuple[str | None, list[str]]:
    """The query, if there is one to make, and the question's words that were guessed at or had no part in it."""
    table, text, tests = scope.tables[0], scope.question, list[str]()
    for test, words in _tests(scope, table):
        text, tests = text.replace(words, " "), [*tests, test]
    cues = {name: found for name, cue in _CUES.items() if (found := cue.search(text))}
    rest, where = (
        re.sub("|".join(cue.pattern for cue in _CUES.values()), " ", text, flags=re.IGNORECASE),
        " AND ".join(tests),
    )
    cells = keys_of(" ".join(each.value for each in scope.named(table) if quoted(each.value) in where))
    known = cells | keys_of(" ".join([table.title, *(each.name for each in table.fields)]))
    left = [each.written for each in terms_of(rest) if each.key not in known]
    left += [cues[each][0] for each in ("unread", *_SIGNS) if each in cues]
    if "not" in cues and len(tests) != 1:
        return None, left
    free = [each for each in table.fields if not re.search(rf"\b{each.name}\b", where)]
    named = [*_named(free, keys_of(rest) - cells), *_named(free, keys_of(text) - cells)]
    numbers = [each for each in free if each.column.kind == "number" and not _is_serial(each)]
    others = [each for each in dict.fromkeys(named) if each not in numbers]
    extreme = next((each for each in ("MIN", "MAX") if each in cues), None)
    by_kind = bool(others) and not others[0].column.is_key
    function = "AVG" if "AVG" in cues else "SUM"
    if is_count := "count" in cues and not extreme and "AVG" not in cues:  # "how many nights" may still be a sum
        named = _named(free, keys_of(" ".join(text[cues["count"].end() :].split()[:2])) - keys_of(table.title))
    measure = next((each.name for each in named if each in numbers), None)
    if not measure and not is_count and (cues.keys() & {"AVG", "SUM"} or (extreme and (left or not by_kind))):
        left += [cues[extreme][0]] if extreme and numbers[1:] else []
        measure = _nearest(numbers, " ".join(left), embedder)
        if not measure and not (by_kind and extreme):
            return None, left
    rows = f"FROM {table.name}" + f" WHERE {'NOT ' * ('not' in cues)}{where}" * bool(tests)
    total = f"{function}({measure})" if measure else "COUNT(*)"
    if extreme and (others or "which" in cues):
        key = next(iter([*others, *(each for each in free if each.column.kind == "text"), *table.fields]))
        rank = f"ORDER BY {measure}" if measure and key.column.is_key else f"GROUP BY {key.name} ORDER BY {total}"
        return f"SELECT {key.name} {rows} {rank} {'DESC' if extreme == 'MAX' else 'ASC'} LIMIT 1", left
    if others and "each" in cues:
        return f"SELECT {others[-1].name}, {total} {rows} GROUP BY 1 ORDER BY 2 DESC", left
    if is_count and not measure:
        kinds = others if "distinct" in cues else [each for each in named if not each.column.is_key]
        return f"SELECT COUNT({f'DISTINCT {kinds[0].name}' if kinds else '*'}) {rows}", left
    if measure and cues.keys() & {"AVG", "SUM", "MAX", "MIN", "count"}:
        return f"SELECT {f'{extreme}({measure})' if extreme else total} {rows}", left
    shown = list(dict.fromkeys(each.name for each in named or free[: "which" in cues]))
    return (f"SELECT {', '.join(shown[:2])} {rows}" if shown and tests else None), left


def _tests(scope: Scope, table: Table) -> Iterator[tuple[str, str]]:
    """Each condition, with the question's words for it where they are no cell's."""
    text, found = scope.question, scope.named(table)
    words = [keys_of(each.value) & keys_of(text) for each in found]  # a word stands for the first column that has it
    cells = [
        each
        for at, each in enumerate(found)
        if not any(words[at] <= words[before] and found[before].field is not each.field for before in range(at))
    ]
    for field in dict.fromkeys(each.field for each in cells):
        yield f"{field.name} IN ({', '.join(quoted(each.value) for each in cells if each.field is field)})", "\0"
    named = _named(table.fields, keys_of(text))
    for field in (each for each in named if keys_of(each.name) <= keys_of(_LACK.sub("", text))):
        if yes := [quoted(each) for each in field.examples if _YES.fullmatch(each)]:
            yield f"{field.name} IN ({', '.join(yes)})", "\0"
    if (lack := _LACK.search(text)) and (fields := _named(table.fields, keys_of(lack[1]))):
        yield f"({fields[0].name} IS NULL OR {fields[0].name} IN (0, 'no', 'n', 'false'))", lack[0]
    for sign in _SIGNS:
        if bound := re.search(rf"{_CUES[sign].pattern} \W?(\d[\d,]*(?:\.\d+)?)(k\b)?", text, re.IGNORECASE):
            after = _named(table.fields, keys_of(" ".join(text[bound.end() :].split()[:2])))
            if number := next((each for each in (*after, *named) if each.column.kind == "number"), None):
                text = text.replace(bound[0], " ")
                yield f"{number.name} {sign} {bound[1].replace(',', '')}{' * 1000' * bool(bound[2])}", bound[0]
    if dates := next((each for each in (*named, *table.fields) if each.column.kind == "date"), None):
        if year := re.search(r"(?<![\w-])(19|20)\d\d\b", text):
            yield f"during({dates.name}, '{year[0]}')", year[0]
        if month := _MONTH.search(text):
            yield f"month({dates.name}) = {list(calendar.month_name).index(month[0].capitalize())}", month[0]


def _is_serial(field: Field) -> bool:
    """Such as the numbers of tickets, which are not added up."""
    low, high = map(float, field.column.span)  # type: ignore[arg-type]
    return field.column.is_key and high - low + 1 == field.column.filled > 5


def _named(fields: Sequence[Field], asked: frozenset[str]) -> list[Field]:
    """Those whose names the question has most wholly come first."""
    shares = {each: len(keys & asked) / len(keys) for each in fields if (keys := keys_of(each.name)) & asked}
    return sorted(shares, key=lambda each: (-shares[each], -len(keys_of(each.name))))


def _nearest(numbers: Sequence[Field], words: str, embedder: "Embedder") -> str | None:
    if not numbers or not words:
        return numbers[0].name if len(numbers) == 1 else None
    alike = embedder.passage_vectors(
        [f"{each.column.name} {each.column.unit}" for each in numbers]
    ) @ embedder.query_vector(words)
    return numbers[int(alike.argmax())].name if alike.max() > _ALIKE else None
