"""A question's words, and how well each matches a table's title, columns and cells, by spelling or by meaning."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
from dateutil.parser import parse

from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.rewriting import period
from h2o_pipeline.answer.tables.schema import Field
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.resources import read_prompts

if TYPE_CHECKING:
    from h2o_pipeline.library.encoders.embedder import Embedder

# What a column may be more or less like.
KINDS = ("money", "name", "Ann Reid, Tom", "duration", "quantity", "place", "category")
MOST_CELLS = 24
_MOST_WORDS, _MOST_FIELDS = 48, 16
_CUES = {name: re.compile(words, re.IGNORECASE) for name, words in read_prompts("tables.toml")["cues"].items()}
_MONTH = "|".join(f"{each[:3]}(?:{each[3:]})?" for each in calendar.month_name[1:])
_WORD = re.compile(
    rf"(?P<day>\d{{4}}-\d\d-\d\d|\b(?:\d\d?\w* (?:of )?(?:{_MONTH})|(?:{_MONTH}) \d\d?\w*),? \d{{4}})"
    rf"|\b(?:(?P<month>{_MONTH})|q(?P<quarter>[1-4]))\b(?: (?:of )?(?P<year>[12]\d{{3}}))?"
    r"|(?P<near>\b(?:this|last|next) (?:\d{1,3} )?(?:day|week|month|quarter|year)s?\b|\btoday|\byesterday)"
    r"|(?P<number>\d+(?:,\d{3})*(?:\.\d+)?)(?P<thousands>k\b)?"
    r"|n['’]t\b|[^\W\d_]+?(?=n['’]t\b)|[^\W\d_]+(?:\d+)?|[<>=%?+]",
    re.IGNORECASE,
)


def cue_of(word: str) -> str:
    """Such as @low for "cheapest". Any other word is itself."""
    return next((f"@{name}" for name, cue in _CUES.items() if cue.fullmatch(word)), word.lower())


def cues_in(question: str) -> set[str]:
    return {cue[1:] for each in _WORD.finditer(question) if (cue := cue_of(each[0]))[0] == "@"}


def name_of(field: Field) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", field.column.name)


def card_of(field: Field) -> str:
    return f"{name_of(field)}: {', '.join(field.examples[:3])}{field.column.unit}"


class Words:
    def __init__(self, scope: Scope, embedder: "Embedder") -> None:
        self.table, self._asked = scope.tables[0], keys_of(scope.question)
        self._matches = list(_WORD.finditer(re.sub(r"['’]s\b", "", scope.question) + " ?"))[:_MOST_WORDS]
        self.written, self.cues = [each[0] for each in self._matches], [cue_of(each[0]) for each in self._matches]
        likeliest = sorted(self.table.fields, key=lambda each: -self.share(name_of(each)))[:_MOST_FIELDS]
        self.fields = [each for each in self.table.fields if each in likeliest and each.column.kind]
        few = (each for each in self.fields if each.column.kind == "text" and len(each.column.written) <= MOST_CELLS)
        cells = [(each, str(cell)) for each in few for cell in each.column.written]
        self.cells = list(dict.fromkeys([*((each.field, each.value) for each in scope.named(self.table)), *cells]))
        self.title = re.sub(r"\.\w+", "", self.table.title)
        kinds = {cell: "cell" for _, cell in self.cells} | {name_of(each): each.column.kind for each in self.fields}
        kinds[self.title] = "table"
        # The table's subject is like many of its columns, so it says nothing of which is meant.
        rest = " ".join(each for each in self.written if not keys_of(each) & keys_of(self.title))
        names = [*kinds, *map(card_of, self.fields)]
        alike = embedder.passage_vectors(names) @ embedder.passage_vectors([*self.written, *KINDS, rest]).T
        usual = np.median(alike)  # embedders differ in how near they put unrelated words
        self.alike = dict(zip(names, ((alike - usual) / (1.001 - usual)).clip(0, 1), strict=True))
        """Of a name, to each word, then to each of the KINDS, and last to the whole question."""
        self.covers = {name: self._cover(name) for name in kinds}
        """How well a name accounts for each word, from 0 to 1."""
        is_spelt = np.max(list(self.covers.values()), axis=0) == 1  # then it is not also a hint at something else
        for name, covers in self.covers.items():
            covers[is_spelt & (covers < 0.7)] = 0
            self.alike[name][: len(covers)][is_spelt & (covers == 0)] = 0
        self.tags = [
            next((f"<{kinds[name]}>" for name in reversed(kinds) if self.covers[name][at] == 1), None)
            or next((f"#{each}" for each in ("day", "month", "quarter", "near", "number") if found[each]), cue)
            for at, (found, cue) in enumerate(zip(self._matches, self.cues, strict=True))
        ]
        """What each word is to the table, so that what was learnt on one table holds for another."""

    def share(self, name: str) -> float:
        return len(keys_of(name) & self._asked) / max(1, len(keys_of(name)))

    def points(self, at: int, today: date) -> Iterator[tuple[str, str, Any, Any]]:
        """What a word could be a value of: the kind of column, the part of it, and the least and greatest value."""
        found = self._matches[at]
        year = next((each["year"] for each in self._matches[at : at + 3] if each["year"]), None)
        month, times = found["month"] and parse(f"{found['month'][:3]} 1").month, (found["near"] or "").lower()
        if (part := month or int(found["quarter"] or 0)) and not year:
            yield "date", "month({})" if month else "quarter({})", part, part
        elif part:
            times = f"{year}-{part:02}" if month else f"{year}-Q{part}"
        elif found["day"]:
            with suppress(ValueError, OverflowError):
                yield "date", "{}", (day := f"{parse(found[0]):%Y-%m-%d}"), day
        elif written := found["number"] or "".join(filter(str.isdecimal, keys_of(found[0]))) * found[0].isalpha():
            number = float(written[:18].replace(",", "")) * 1000 ** bool(found["thousands"])
            yield "number", "{}", (number := int(number) if number.is_integer() else number), number
            times = found[0] if re.fullmatch(r"(19|20)[0-9][0-9]", found[0]) else ""
        if times:
            yield "date", "{}", *(each.isoformat() for each in period(times, today))  # type: ignore[misc]

    def _cover(self, name: str) -> np.ndarray:
        """A header may cut a word short, as in "diam", or drop its letters, as in "amt"."""
        parts = re.findall(r"[^\W\d_]{3,}", name.lower())
        short = "|".join(("" if re.search("[aeiou].?$", each) else ".*").join(each) for each in parts if not each[8:])
        covers = np.zeros(len(self.written))
        for at, word in enumerate(map(str.lower, self.written)):
            keys = keys_of(self.written[at]) if word[2:] or self.share(name) == 1 or word.isdigit() else frozenset()
            if keys and (keys <= keys_of(name) if self._matches[at]["near"] else keys & keys_of(name)):
                covers[at] = 1
            elif word.startswith(("un", "in")) and keys_of(word[2:]) & keys_of(name):
                covers[at] = 0.9
            elif keys and (self.cues[at] == word or word.endswith("est")):
                covers[at] = max(
                    0.7 * bool(short and re.match(short, word)), min(0.9, 1.4 * self.alike[name][at] - 0.1)
                )
        return covers
