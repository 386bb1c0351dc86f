"""Counts Word's numbered paragraphs. Word stores no numbers, but people ask about "clause 4.2".

Lists that share a definition count on from each other, unless one overrides a start: [MS-DOC] 2.4.6.4.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from h2o_pipeline.documents.readers.office.numerals import numeral
from h2o_pipeline.documents.readers.office.symbols import bullet
from h2o_pipeline.documents.readers.package import Element, attribute, find, is_on, number, value


@dataclass(frozen=True)
class _List:
    definition: str
    levels: dict[int, Element]
    starts: dict[int, int]  # its own, which it goes back to when it first comes to that level


class Lists:
    def __init__(self, numbering: Sequence[Element], styles: Mapping[str, Element]) -> None:
        definitions = {
            attribute(each, "abstractNumId"): each for part in numbering for each in part.iterfind("{*}abstractNum")
        }
        entries = {attribute(each, "numId"): each for part in numbering for each in part.iterfind("{*}num")}
        self._lists: dict[str, _List] = {}
        for key, entry in entries.items():
            name = value(entry, "abstractNumId")
            if link := value(definitions.get(name), "numStyleLink"):
                name = value(entries.get(value(styles.get(link), "pPr/numPr/numId")), "abstractNumId")
            own = definitions[name].findall("{*}lvl") if name in definitions else []
            levels = {number(level, "ilvl", at): level for at, level in enumerate(own)}
            levels |= {number(level.getparent(), "ilvl", 0): level for level in entry.iterfind("*/{*}lvl")}
            overrides = entry.iterfind("*/{*}startOverride")
            starts = {number(start.getparent(), "ilvl", 0): number(start, "val", 0) for start in overrides}
            self._lists[key] = _List(name, levels, starts)
        self._counts: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, str, int]] = set()

    def marker(self, chain: Sequence[Element], story: str) -> str:
        """Counts a paragraph, given with its styles. The body, the text boxes and the notes count apart."""
        key = next(filter(None, (value(each, "pPr/numPr/numId") for each in chain)), "")
        if (found := self._lists.get(key)) is None:
            return ""
        depth = _depth(chain, found)
        if (level := found.levels.get(depth)) is None:
            return ""
        counts = self._counts[story, found.definition]
        if depth in found.starts and (story, key, depth) not in self._begun:
            self._begun.add((story, key, depth))
            counts.pop(depth, None)
        _advance(counts, found, depth)
        if _format(level) == "bullet":
            return bullet(value(level, "lvlText"), attribute(find(level, "rPr/rFonts"), "ascii"))

        def written(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            style = _format(found.levels.get(at))
            is_legal = is_on(find(level, "isLgl")) and style != "decimalZero"
            return numeral(counts[at], "decimal" if is_legal else style) if at <= depth else ""

        return (re.sub(r"%([1-9])", written, value(level, "lvlText")).strip() + " ").lstrip()


def _depth(chain: Sequence[Element], found: _List) -> int:
    """A level may name the style that stands for it."""
    linked = {value(level, "pStyle"): at for at, level in found.levels.items()}
    for holder in chain:
        if (style := attribute(holder, "styleId")) and style in linked:
            return linked[style]
        if (written := value(holder, "pPr/numPr/ilvl")).isdecimal():
            return int(written) if int(written) < 9 else 0
    return 0


def _advance(counts: dict[int, int], found: _List, depth: int) -> None:
    """A level that was skipped has thereby had its first number."""
    if depth in counts:
        counts[depth] += 1
    for at in range(depth + 1):
        counts.setdefault(at, found.starts.get(at, number(find(found.levels.get(at), "start"), "val", 0)))
    for at in list(counts):
        if depth < min(at, number(find(found.levels.get(at), "lvlRestart"), "val", at)):
            del counts[at]


def _format(level: Element | None) -> str:
    """A custom one is given by example: "001, 002, 003, ..."."""
    found = None if level is None else level.find(".//{*}numFmt")
    return attribute(found, "format").partition(",")[0] or attribute(found, "val")
