"""Puts a simple query together from the names in the question and a few cues, for a model too small to write one."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dateutil.parser import parse

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.schema import Field, Table, quoted
from h2o_pipeline.answer.terms import keys_of, terms_of
from h2o_pipeline.resources import read_prompts

if TYPE_CHECKING:
    from h2o_pipeline.library.embedder import Embedder

_CUES = {
    name: re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)
    for name, words in read_prompts("tables.toml")["cues"].items()
}
_SIGNS = (">=", "<=", ">", "<")
_MONTH = "|".join(f"{each[:3]}(?:{each[3:]})?" for each in calendar.month_name[1:])
_DAY = re.compile(rf"\d{{4}}-\d\d-\d\d|\b(?:\d\d?\w* (?:{_MONTH})|(?:{_MONTH}) \d\d?\w*),? \d{{4}}", re.IGNORECASE)
_NUMBER = r"[$€£]?(\d[\d,]*(?:\.\d+)?)(k\b)?"
_YES, _LACK = re.compile("yes|y|true", re.IGNORECASE), re.compile(r"\bno (\w+)", re.IGNORECASE)
_ALIKE = 0.2  # cosine


def sketch(scope: Scope, embedder: "Embedder") -> tuple[str | None, list[str]]:
    """The query, if there is one to make, and the question's words that were guessed at or had no part in it."""
    table, tests = scope.tables[0], list[str]()
    values = " ".join(each.value for each in scope.named(table))
    text = re.sub(r"[^\W\d_]{3,}", lambda word: _as_in_the_table(word[0], table, values), scope.question)
    for test, words in _tests(text, scope, embedder):
        text, tests = text.replace(words, " "), [*tests, test]
    where, most = " AND ".join(tests), re.search(r"(?<=top )\d+", text, re.IGNORECASE)
    cues = {name: found for name, cue in _CUES.items() if (found := cue.search(text))}
    rest = re.sub("|".join([r"top \d+", *(cue.pattern for cue in _CUES.values())]), " ", text, flags=re.IGNORECASE)
    cells = keys_of(" ".join(each.value for each in scope.named(table) if quoted(each.value) in where))
    known = cells | keys_of(" ".join([table.title, *(each.name for each in table.fields)]))
    left = [each.written for each in terms_of(rest) if each.key not in known]
    left += [cues[each][0] for each in ("unread", "gap", *_SIGNS) if each in cues]
    is_beside_it = left and not (table.frames[0].is_a_sheet and scope.is_mentioned)
    if is_beside_it or ("not" in cues and len(tests) != 1) or any(each[0].isdigit() for each in left):
        return None, left
    free = [each for each in table.fields if not re.search(rf"\b{each.name}\b", where)]
    named = [*_named(free, keys_of(rest) - cells), *_named(free, keys_of(text) - cells)]
    numbers = [each for each in free if _is_measure(each)]
    others = [each for each in dict.fromkeys(named) if each not in numbers]
    extreme = next((each for each in ("MIN", "MAX") if each in cues), None)
    by_kind = bool(others) and not others[0].column.is_key
    function = "AVG" if "AVG" in cues else "SUM"
    if is_count := "count" in cues and not extreme and "AVG" not in cues:  # "how many nights" may still be a sum
        named = _named(free, keys_of(" ".join(text[cues["count"].end() :].split()[:2])) - keys_of(table.title))
    measure = next((each for each in named if each in numbers), None)
    is_of_rows = extreme and by_kind and keys_of(text[cues[extreme].end() :]) <= keys_of(table.title)
    if not measure and not is_count and (cues.keys() & {"AVG", "SUM"} or (extreme and not is_of_rows)):
        left += [cues[extreme][0]] if extreme and numbers[1:] else []
        measure = _nearest(numbers, " ".join(left) or text, embedder, 0 if "AVG" in cues or not extreme else _ALIKE)
        if not measure and not (by_kind and extreme):
            return None, left
    rows = f"FROM {table.name}" + f" WHERE {'NOT ' * ('not' in cues)}{where}" * bool(tests)
    total = f"{function}({measure.name})" if measure else "COUNT(*)"
    if extreme and (others or "which" in cues):
        texts = [each for each in free if each.column.kind == "text"]
        key = next(iter(others), None) or _nearest(texts, " ".join(left[:1]), embedder) or [*texts, *table.fields][0]
        rank = f"ORDER BY {measure.name}" if measure and key.column.is_key else f"GROUP BY {key.name} ORDER BY {total}"
        way = "DESC" if extreme == "MAX" else "ASC"
        return f"SELECT {key.name} {rows} {rank} {way} LIMIT {most[0] if most else 1}", left
    if others and "each" in cues and others[-1].column.kind == "text" and not others[-1].column.is_key:
        return f"SELECT {others[-1].name}, {total} {rows} GROUP BY 1 ORDER BY 2 DESC", left
    if is_count and not measure:
        kinds = others if "distinct" in cues else [each for each in named if not each.column.is_key]
        return f"SELECT COUNT({f'DISTINCT {kinds[0].name}' if kinds else '*'}) {rows}", left
    if measure and cues.keys() & {"AVG", "SUM", "MAX", "MIN", "count"}:
        return f"SELECT {f'{extreme}({measure.name})' if extreme else total} {rows}", left
    shown = list(dict.fromkeys(each.name for each in named or free[: "which" in cues]))
    return (f"SELECT {', '.join(shown[:2])} {rows}" if shown and tests else None), left


def asks_for_one_figure(question: str) -> bool:
    return any(_CUES[each].search(question) for each in ("count", "SUM")) and not _CUES["each"].search(question)


def asks_for_the_least(question: str) -> bool:
    words = _CUES[">="].sub(" ", question)
    return bool(_CUES["MIN"].search(words)) and not _CUES["MAX"].search(words)


def _tests(text: str, scope: Scope, embedder: "Embedder") -> Iterator[tuple[str, str]]:
    """Each condition, with the question's words for it where they are no cell's."""
    table = scope.tables[0]
    found, named = scope.named(table), _named(table.fields, keys_of(text))
    words = [keys_of(each.value) & keys_of(text) for each in found]  # a word stands for the first column that has it
    cells = [
        each
        for at, each in enumerate(found)
        if not any(words[at] <= words[before] and found[before].field is not each.field for before in range(at))
    ]
    for field in dict.fromkeys(each.field for each in cells):
        yield f"{field.name} IN ({', '.join(quoted(each.value) for each in cells if each.field is field)})", "\0"
    for field in (each for each in named if keys_of(each.name) <= keys_of(_LACK.sub("", text))):
        if yes := [quoted(each) for each in field.examples if _YES.fullmatch(each)]:
            yield f"{field.name} IN ({', '.join(yes)})", "\0"
    if (gap := _CUES["gap"].search(text)) and (gappy := [each for each in named if each.column.filled < table.rows]):
        yield f"{gappy[0].name} IS NULL", gap[0]
    elif (lack := _LACK.search(text)) and (fields := _named(table.fields, keys_of(lack[1]))):
        yield f"({fields[0].name} IS NULL OR {fields[0].name} IN (0, 'no', 'n', 'false'))", lack[0]
    if dates := next((each for each in (*named, *table.fields) if each.column.kind == "date"), None):
        for test, said in _of_dates(text, dates.name):
            text = text.replace(said, " ")
            yield test, said
    bounds = [(sign, rf"{_CUES[sign].pattern} {_NUMBER}") for sign in _SIGNS]
    for sign, pattern in [*bounds, ("BETWEEN", rf"between {_NUMBER} and {_NUMBER}")]:
        if bound := re.search(pattern, text, re.IGNORECASE):
            ends = [float(end.replace(",", "")) * 1000 ** bool(k) for end, k in re.findall(_NUMBER, bound[0])]
            after = _named(table.fields, keys_of(" ".join(text[bound.end() :].split()[:2])))
            number = next(filter(_is_measure, (*after, *named)), None)
            around = [each for each in filter(_is_measure, table.fields) if _reaches(each, ends[0])]
            if guess := number or _nearest(around, text, embedder, 0):
                text = text.replace(bound[0], " ")
                said = bound[0] if number else bound[0][re.search(_NUMBER, bound[0]).start() :]  # type: ignore[union-attr]
                yield f"{guess.name} {sign} {' AND '.join(f'{end:.15g}' for end in ends)}", said


def _of_dates(text: str, column: str) -> Iterator[tuple[str, str]]:
    day, year = _DAY.search(text), re.search(r"(?<![\w-])(19|20)\d\d\b", text)
    month = re.search(rf"\b(?:{_MONTH})\b", text, re.IGNORECASE)
    if said := day or year:
        before = (re.search(rf"{_CUES[sign].pattern} $", text[: said.start()], re.IGNORECASE) for sign in _SIGNS)
        sign, cue = next(((sign, cue[0]) for sign, cue in zip(_SIGNS, before, strict=True) if cue), ("=", ""))
        with suppress(ValueError):
            test = f"{column} {sign} '{parse(day[0]):%Y-%m-%d}'" if day else f"year({column}) {sign} {said[0]}"
            yield (test if day or cue else f"during({column}, '{said[0]}')"), cue + said[0]
    if month and not day:
        yield f"month({column}) = {parse(month[0][:3] + ' 1').month}", month[0]


def _as_in_the_table(word: str, table: Table, cells: str) -> str:
    """It has digits for "two", and a header cuts words short, as in "diam", or drops letters, as in "amt"."""
    parts = [part for each in table.fields for part in each.name.split("_") if len(part) > 2 and part.isalpha()]
    if keys_of(word) <= keys_of(" ".join([table.title, cells, *parts])) or any(
        cue.match(word) for cue in _CUES.values()
    ):
        return word
    if (term := terms_of(word)[0]).kind == "number" and term.key != "1":
        return term.key
    fits = (
        part for part in parts if re.match(("" if re.search("[aeiou].?$", part) else ".*").join(part), word.lower())
    )
    return next(fits, word)


def _is_measure(field: Field) -> bool:
    return field.column.kind == "number" and not _is_serial(field)


def _reaches(field: Field, number: float) -> bool:
    low, high = map(float, field.column.span)  # type: ignore[arg-type]
    return low <= number <= high


def _is_serial(field: Field) -> bool:
    """Such as the numbers of tickets, which are not added up."""
    low, high = map(float, field.column.span)  # type: ignore[arg-type]
    return field.column.is_key and high - low + 1 == field.column.filled > 5


def _named(fields: Sequence[Field], asked: frozenset[str]) -> list[Field]:
    """Those whose names the question has most wholly come first."""
    shares = {each: len(keys & asked) / len(keys) for each in fields if (keys := keys_of(each.name)) & asked}
    return sorted(shares, key=lambda each: (-shares[each], -len(keys_of(each.name))))


def _nearest(fields: Sequence[Field], words: str, embedder: "Embedder", least: float = _ALIKE) -> Field | None:
    if not fields or not words:
        return fields[0] if len(fields) == 1 else None
    names = [f"{each.column.name} {each.column.unit}".replace("_", " ") for each in fields]
    alike = embedder.passage_vectors(names) @ embedder.query_vector(words)
    return fields[int(alike.argmax())] if alike.max() > least else None
