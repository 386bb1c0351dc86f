"""OpenDocument's styles, and the numbers that they give to lists and headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from h2o_pipeline.documents.readers.office.numerals import numeral
from h2o_pipeline.documents.readers.office.symbols import bullet
from h2o_pipeline.documents.readers.package import Element, attribute, find, name_of, number
from h2o_pipeline.documents.typography import Look

_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}
_FORMATS |= {"01": "decimalZero", "001": "001", "а": "russianLower", "А": "russianUpper", "一": "chineseCounting"}
_FORMATS |= {"①": "decimalEnclosedCircle", "1st": "ordinal", "One": "cardinalText", "First": "ordinalText"}
_LEAST_SHIFT = 15  # percent of the font's height


@dataclass(frozen=True)
class Looks:
    is_struck: bool = False
    is_hidden: bool = False
    shift: Look = "plain"
    font: str = ""


class Styles:
    def __init__(self, roots: Sequence[Element]) -> None:
        """Of two with one name, that of the later root counts."""
        self._named = {
            (attribute(each, "family") or name_of(each), attribute(each, "name")): each
            for root in roots
            for group in root.iterchildren("{*}styles", "{*}automatic-styles", "{*}font-face-decls")
            for each in group
        }
        self.outline = next((each for (kind, _), each in self._named.items() if kind == "outline-style"), None)

    def named(self, kind: str, name: str) -> Element | None:
        return self._named.get((kind, name))

    def chain(self, family: str, name: str) -> Iterator[Element]:
        """A style, and those that it inherits from."""
        seen = set()
        while name not in seen and (style := self.named(family, name)) is not None:
            seen.add(name)
            yield style
            name = attribute(style, "parent-style-name")

    def looks(self, element: Element, looks: Looks) -> Looks:
        """Those of a paragraph or a span, which stands in text with `looks`."""
        family = "text" if name_of(element) in ("span", "a") else "paragraph"
        for style in reversed(list(self.chain(family, attribute(element, "style-name")))):
            properties = find(style, "text-properties")
            if struck := attribute(properties, "text-line-through-style"):
                looks = replace(looks, is_struck=struck != "none")
            if display := attribute(properties, "display"):
                looks = replace(looks, is_hidden=display == "none")
            if position := attribute(properties, "text-position"):
                looks = replace(looks, shift=_shift(position.split()[0]))
            if font := self._font(properties):
                looks = replace(looks, font=font)
        return looks

    def marker(self, style: Element | None, counts: list[int], depth: int, start: int | None = None) -> str:
        """Counts an item in `counts`, which has the last number of each level. The outermost has `depth` 1."""
        levels = {number(level, "level"): level for level in (() if style is None else style)}
        del counts[depth:]
        if len(counts) == depth:
            counts[-1] += 1
        counts += [number(levels.get(at), "start-value") for at in range(len(counts) + 1, depth + 1)]
        counts[-1] = counts[-1] if start is None else start
        level = levels.get(depth)
        if level is None or name_of(level).endswith(("bullet", "image")):
            return bullet(attribute(level, "bullet-char"), self._font(find(level, "text-properties")))

        def written(at: int) -> str:
            style = _FORMATS.get(attribute(levels.get(at), "num-format").partition(",")[0], "decimal")
            is_legal = attribute(level, "is-legal") == "true" and style != "decimalZero"
            return numeral(counts[at - 1], "decimal" if is_legal else style) if 0 < at <= depth else ""

        if form := attribute(level, "num-list-format"):
            text = re.sub(r"%(\d+)%", lambda found: written(int(found[1])), form)
        else:
            shown = range(max(depth - number(level, "display-levels"), 0) + 1, depth + 1)
            text = ".".join(filter(None, map(written, shown))) if attribute(level, "num-format") else ""
            text = attribute(level, "num-prefix") + text + attribute(level, "num-suffix")
        return (text.strip() + " ").lstrip()

    def _font(self, properties: Element | None) -> str:
        face = self.named("font-face", name := attribute(properties, "font-name"))
        return (attribute(face, "font-family") or attribute(properties, "font-family") or name).strip("'\"")


@dataclass
class Numbering:
    """Where a list stands."""

    style: Element | None = None
    counts: list[int] = field(default_factory=list)
    depth: int = 0


def _shift(position: str) -> Look:
    percent = {"super": 100.0, "sub": -100.0}.get(position) or float(position.removesuffix("%"))
    return "plain" if abs(percent) < _LEAST_SHIFT else "raised" if percent > 0 else "lowered"
