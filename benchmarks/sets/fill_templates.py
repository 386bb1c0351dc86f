"""Fills the forms of `table_templates.txt` in with the development tables' columns and cells."""

import random
import re
import sqlite3
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from make_development_tables import TABLES

_MONEY = re.compile("total|amount|fee|price|salary|rent$|gift .g|net|cost$|fare|charge|paid_|spend|valuation", re.I)
_PERSON = re.compile(
    "rep|full_name|assigned|vet$|operator|tutor|barista|owner|mech|adjuster|drvr|dentist|host|approver|inspector|guest"
    "|author|donor$|candidate|tenant|speaker|holder|patient|applicant|volunteer",
    re.I,
)


def filled(database: sqlite3.Connection, count: int) -> Iterator[tuple[list[str], str, list[str]]]:
    """As `read_questions` gives them."""
    text = Path(__file__).with_name("table_templates.txt").read_text(encoding="utf-8")
    questions, conditions = (re.findall(r"(.+) =>(.*)", part) for part in text.split("[conditions]"))
    pick = random.Random(1)
    while count:
        name, (wording, query) = pick.choice(list(TABLES)), pick.choice(questions + questions[:1] * 9)
        tests = pick.sample(conditions + conditions[:3] * 3, pick.choice([0, 1, 1, 1, 2]) * ("{where}" in wording))
        words = [_names(database, name, pick) for _ in range(3)]
        try:
            where = "".join(f" {said.format(**each)}" for (said, _), each in zip(tests, words[1:], strict=False))
            sql = "".join(f" and {test.format(**each)}" for (_, test), each in zip(tests, words[1:], strict=False))
            question = wording.format(where=where, **words[0])
            query = query.strip().format(rows=f"from {name[:3]} where 1{sql}", **words[0])
        except KeyError:  # the table has no such column
            continue
        while (shorter := re.sub(r"\(([^()]*)\)", lambda each: pick.choice(each[1].split("/")), question)) != question:
            question = shorter
        count -= 1
        yield (
            [" ".join(question.split()) + pick.choice(["?", "?", ""])],
            query.replace(" where 1", " where", 1)
            .replace("where and", "where")
            .replace("where group", "group")
            .replace("where order", "order")
            .removesuffix(" where"),
            [name],
        )


def _names(database: sqlite3.Connection, name: str, pick: random.Random) -> dict[str, object]:
    things = (
        re.split(r"[_.]", name)[-2].removesuffix("s")
        if re.search(r"s\.", name) and pick.random() < 0.8
        else pick.choice(["record", "row", "item", "job"])
    )
    found, columns = {"thing": things, "things": f"{things}s"}, list(zip("abcdefghijkl", TABLES[name], strict=False))
    for letter, header in pick.sample(columns, len(columns)):
        cells = [cell for (cell,) in database.execute(f"select {letter} from {name[:3]}")]
        values, kinds = sorted(set(cells) - {None}), "e" * (None in cells) + "z" * (0 in cells)
        if not isinstance(values[0], str):
            kinds += "n" + "m" * bool(_MONEY.search(header))
            found |= dict(zip("xy", sorted(map(round, pick.sample(values, 2))), strict=True))
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", values[0]):
            kinds, day = kinds + "d", date.fromisoformat(pick.choice(values))
            written = pick.choice([f"{day.day} {day:%B %Y}", f"{day:%B} {day.day}, {day.year}", day])
            found |= {"year": day.year, "month": f"{day:%B}", "mm": f"{day:%m}", "iso": day, "day": written}
        elif values[-1].lower() in ("y", "yes", "true"):
            kinds += "b"
        elif len(values) < len(cells) - cells.count(None):
            kinds += "g" + "p" * bool(_PERSON.search(header))
            found |= dict(zip("vw", (each.replace("'", "") for each in pick.sample(values, 2)), strict=True))
        elif letter == "a" or _PERSON.search(header):
            kinds += "k" + "p" * bool(_PERSON.search(header))
            found["u"] = pick.choice(values)
        found |= {key: value for kind in kinds for key, value in ((kind, _said(header, pick)), (kind.upper(), letter))}
    other = pick.choice([header for columns in TABLES.values() for header in columns if not _MONEY.search(header)])
    return found | ({} if other[:4].lower() in str(list(TABLES[name])).lower() else {"o": _said(other, pick)})


def _said(header: str, pick: random.Random) -> str:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+\d?", re.sub(r"[(\[].*", "", header))
    return " ".join(words if pick.random() < 0.7 else [max(words, key=len)]).lower()
