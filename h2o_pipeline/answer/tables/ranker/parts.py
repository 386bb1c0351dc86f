"""The parts that a simple query could have (its shape, its columns and its conditions), each with its features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise, product
from typing import Any

import numpy as np

from h2o_pipeline.answer.tables.ranker.words import KINDS, MOST_CELLS, Words, card_of, name_of
from h2o_pipeline.answer.tables.schema import Field, quoted
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.phrases import SIGNS

Features = dict[str, float]

_TESTS = {"in": "BETWEEN {0} AND {1}", "over": "> {1}", "from": ">= {0}", "under": "< {0}", "to": "<= {1}"}
# The cues that a piece of a shape's name, or a condition's way, accounts for beside the one of its own name.
_SIGNALS = {"count": "sum", "sum": "count", "kinds": "count", "high": "most late", "low": "least early"}
_SIGNALS |= {"not": "gap", "from": "least over", "to": "most under"} | dict.fromkeys(
    ("row", "cell", "group"), "which who"
)
_RARE = 0.35  # a word's own features count for less than a tag's, which more questions share


@dataclass(frozen=True)
class Part:
    role: str  # "shape", "test", "most", or what a shape does with a column
    sql: str
    features: Features
    covers: np.ndarray  # how well it accounts for each word, from 0 to 1
    field: Field | None = None
    at: int = 0  # the word that a condition rests on


def shape(name: str, words: Words) -> Part:
    pairs = {" ".join(pair): min(map(_worth, pair)) for pair in pairwise(["^", *words.tags])}
    cued = {each: _cued(each, words) for each in name.split()}
    features = _crossed(name.split(), {"": 1, **_said(words), **pairs}) | {
        f"{each} cued": cued[each].max() for each in cued
    }
    return Part("shape", name, features | {name: 1}, np.max(list(cued.values()), axis=0))


def left_over(at: int, words: Words) -> Features:
    """Of a word that no part accounts for."""
    word, tag = words.written[at], words.tags[at]
    if tag[0] == "@":
        return {"left cue": 1, f"left {tag}": 1}
    if tag == "<table>" or not keys_of(word):
        return {}
    signs = {"": 1, word.lower(): 0.7, f"tag {tag}": _worth(tag), "capital": at and word[0].isupper()}
    signs |= {
        "ed": word.endswith("ed"),
        "s": word.endswith("s"),
        "near": max(each[at] for each in words.covers.values()),
    }
    return _crossed(["left"], signs | _around(at, 1, words))


def columns(words: Words) -> Iterator[Part]:
    """A row that has both a code and a name is given by both."""
    keys = [
        each for each in words.fields if each.column.kind == "text" and each.column.is_key and each.column.filled > 9
    ]
    usual = np.mean([words.alike[card_of(each)] for each in words.fields] or [0], axis=0)
    for field in words.fields:
        column, covers, signs = field.column, words.covers[name_of(field)], _of_column(field, 2, words)
        is_text, is_figure = column.kind == "text", column.kind != "text" and not _is_serial(field)
        is_group = not column.is_key and (is_text or (column.kind == "number" and len(column.written) <= MOST_CELLS))
        roles = {"shown": True, "winner": True, "rank": is_figure, "measure": is_figure and column.kind == "number"}
        roles |= {"group": is_group, "counted": is_text and is_group}
        kinds = dict(zip(KINDS, 3 * (words.alike[card_of(field)] - usual)[-len(KINDS) - 1 :], strict=False))
        kinds |= {
            str(column.kind): 0.5,
            "key": 0.5 * (is_text and column.is_key),
            "sign": 0.5 * (column.unit in tuple(SIGNS)),
        }
        if column.kind == "date" or (
            column.kind == "number" and all(each in range(1800, 2100) for each in column.span)
        ):
            signs |= {f"date {each}": 1 for each in words.cues if each[0] == "@"}
        for role in filter(roles.__getitem__, roles):
            side = "number" if role in ("rank", "measure") else "name"
            features = _crossed(["column", side, role], signs) | {f"{role} {column.kind}": 1}
            for kind, share in kinds.items():
                features |= _crossed([f"{side} like {kind}"], _said(words), share)
            names = ", ".join(each.name for each in keys[:2]) if field in keys[:2] else field.name
            yield Part(role, names, features, covers, field)


def conditions(words: Words, today: date) -> list[Part]:
    """None is negated without a sign of that in the question."""
    found = [*_cells(words), *_states(words), *_bounds(words, today), *_limits(words)]
    return [
        each
        for each in found
        if each.features.keys() & {"way not|cued", "way not|un"} or "way not|" not in each.features
    ]


def _cells(words: Words) -> Iterator[Part]:
    """Being, or not being, a cell that the question may name."""
    found = [(field, cell) for field, cell in words.cells if words.covers[cell].max() > 0.4 and field in words.fields]
    found = sorted(found, key=lambda each: -words.covers[each[1]].sum())[:8]
    for field in dict.fromkeys(field for field, _ in found):
        cells, own = [cell for each, cell in found if each is field], words.covers[name_of(field)]
        whole = [cell for cell in cells if words.covers[cell].max() == 1]
        for chosen in [*([cell] for cell in cells), *[whole] * (len(whole) > 1)]:
            covers = np.max([words.covers[cell] for cell in chosen], axis=0)
            at, share = int(covers.argmax()), min(map(words.share, chosen))
            signs = {"": 1, "cover": covers[at], "exact": covers[at] == 1, "share": share, "several": len(chosen) - 1}
            signs |= {"column": own.max(), "beside": own[max(0, at - 2) : at + 3].max(), "key": field.column.is_key}
            signs |= {"title": words.covers[words.title][at], "spelt": words.written[at].lower() in chosen[0].lower()}
            signs["header"] = max(words.covers[name_of(each)][at] for each in words.fields)
            for way, form in zip(
                ("is", "not"), ("IN ({})", "NOT IN ({})") if chosen[1:] else ("= {}", "!= {}"), strict=True
            ):
                test = f"{field.name} {form.format(', '.join(map(quoted, chosen)))}"
                yield _test(
                    test, way, _crossed(["cell"], signs), np.maximum(covers, own * (own > 0.5)), field, at, words
                )


def _states(words: Words) -> Iterator[Part]:
    """A column that the question may name is ticked, or has nothing."""
    for field in words.fields:
        column, covers, name = field.column, words.covers[name_of(field)], field.name
        yes = next((quoted(each) for each in field.examples if each.lower() in ("yes", "y", "true")), None)
        tests = {
            "ticked": yes and (f"= {yes}", f"!= {yes}"),
            "filled": column.filled < words.table.rows and ("IS NOT NULL", "IS NULL"),
            "some": 0 in column.span[:1] and ("> 0", "= 0"),
        }
        for kind, ways in tests.items() if covers.max() > 0.2 else ():
            for way, test in zip(("is", "not"), ways or (), strict=False):
                features = _crossed(["state", kind], _of_column(field, 0, words)) | {f"{kind} {way}": 1}
                yield _test(f"{name} {test}", way, features, covers, field, int(covers.argmax()), words)


def _bounds(words: Words, today: date) -> Iterator[Part]:
    """A column against a number or a time, or between two."""
    points = {at: each for at in range(len(words.written)) if (each := list(words.points(at, today)))}
    spans = [(at, at) for at in points] + [pair for pair in pairwise(points) if pair[1] - pair[0] <= 3]
    for (first, last), field in product(spans, words.fields):
        covers, span = words.covers[name_of(field)].copy(), list[Any](field.column.span)
        signs = _of_column(field, 0, words) | {"beside": covers[max(0, first - 4) : last + 3].max()}
        signs["next"] = covers[last + 1 : last + 3].max(initial=0)
        covers[[first, last]] = 1
        for (kind, form, low, _), (*same, _, high) in product(points[first], points[last]):
            if [kind, form] != same or kind != field.column.kind:
                continue
            signs["inside"] = kind == "number" and span[0] <= low <= span[1]
            if kind == "date" or signs["inside"] or signs["share"] or span[0] / 2 <= low <= 2 * span[1]:
                for way, test in _TESTS.items() if first == last else [("between", _TESTS["in"])]:
                    test = ("= {0}" if way == "in" and low == high else test).format(quoted(low), quoted(high))
                    features = _crossed(["bound", f"bound {kind}"], signs) | {f"{way} {kind} {words.tags[first]}": 1}
                    yield _test(f"{form.format(field.name)} {test}", way, features, covers, field, first, words)


def _limits(words: Words) -> Iterator[Part]:
    for at, word in enumerate(words.written):
        if (most := "".join(keys_of(word))).isdecimal() and 1 < float(most) <= 20:
            features = _crossed(["most"], _around(at, 2, words) | {"": 1})
            yield Part("most", str(int(most)), features, np.eye(len(words.written))[at], None, at)


def _test(sql: str, way: str, features: Features, covers: np.ndarray, field: Field, at: int, words: Words) -> Part:
    steps = np.arange(len(covers)) - at
    cued = _cued(way, words) * (steps >= -6) * (steps <= 3)
    signs = {
        "": 1,
        "cued": cued.max(),
        "un": covers[at] < 1 and words.written[at].lower().startswith(("un", "in")),
    } | _around(at, 3, words)
    return Part("test", sql, features | _crossed([f"way {way}"], signs), np.maximum(covers, cued), field, at)


def _of_column(field: Field, reach: int, words: Words) -> Features:
    name, column = name_of(field), field.column
    covers, alike = words.covers[name], words.alike[name]
    peers = [words.alike[name_of(each)][-1] for each in words.fields if each.column.kind == column.kind]
    signs = {"": 1, str(column.kind): 1, "share": words.share(name), "cover": covers.max(), "alike": alike[-1]}
    signs |= {"nearest": alike[-1] == max(peers), "word": alike[: len(covers)].max(), "alone": 1 / len(peers)}
    signs |= {"card": words.alike[card_of(field)][-1], "title": bool(keys_of(name) & keys_of(words.title))}
    signs |= {
        "key": column.is_key and column.kind == "text",
        "serial": _is_serial(field),
        "few": 1 / len(column.written),
    }
    signs |= {"first": field is words.fields[0], "coded": any(map(str.isdigit, "".join(field.examples[:1])))}
    return signs | {sign: worth * covers.max() for sign, worth in _around(int(covers.argmax()), reach, words).items()}


def _is_serial(field: Field) -> bool:
    """Such as the numbers of tickets, which are not added up."""
    column, span = field.column, list[Any](field.column.span)
    return column.kind == "number" and column.is_key and span[1] - span[0] + 1 == column.filled > 5


def _cued(name: str, words: Words) -> np.ndarray:
    signals = [f"@{each}" for each in (name, *_SIGNALS.get(name, "").split())]
    return np.isin(words.cues, signals).astype(float)


def _around(at: int, reach: int, words: Words) -> Features:
    tags = {
        step: words.tags[at + step] for step in range(-reach, reach + 1) if step and 0 <= at + step < len(words.tags)
    }
    sides = {f"{'<>'[step > 0]} {tag}": _worth(tag) for step, tag in tags.items() if reach > 1}
    return sides | {f"{step:+} {tag}": max(0.6, _worth(tag)) for step, tag in tags.items()}


def _said(words: Words) -> Features:
    return {each: _worth(each) for each in (*words.tags, *words.cues, *map(str.lower, words.written))}


def _worth(tag: str) -> float:
    return _RARE if tag[0].isalpha() else 1


def _crossed(kinds: Sequence[str], signs: Mapping[str, Any], scale: float = 1) -> Features:
    return {f"{kind}|{sign}": scale * float(value) for kind in kinds for sign, value in signs.items() if value}
