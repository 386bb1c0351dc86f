"""The styles and lists of a Word 97-2003 file, as WordprocessingML."""

from collections.abc import Iterator
from dataclasses import dataclass

from lxml.etree import Element as NewElement

from h2o_pipeline.documents.readers.office import doc_file as sprm
from h2o_pipeline.documents.readers.office.doc_file import Properties, WordFile, integer, properties_of, setting, string
from h2o_pipeline.documents.readers.office.rtf_story import add
from h2o_pipeline.documents.readers.package import Element, writable

_STYLES, _LISTS, _LIST_USES = 1, 73, 74
_OF_PARAGRAPHS, _OF_CHARACTERS = 1, 2  # kinds of style
_BUILT_IN = {level: f"heading {level}" for level in range(1, 10)} | {62: "title"}  # saved names are in any language
_SWITCHES = {sprm.STRIKE: "strike", sprm.DOUBLE_STRIKE: "dstrike", sprm.HIDDEN: "vanish", sprm.DELETED: "del"}
_SWITCHES |= {sprm.STYLE_SEPARATOR: "specVanish"}
_AS_STYLE, _UNLIKE_STYLE = b"\x80", b"\x81"  # as the value of a switch
_SHIFTS = {1: "superscript", 2: "subscript"}
_FORMATS = {1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 5: "ordinal", 6: "cardinalText"}
_FORMATS |= {7: "ordinalText", 11: "japaneseCounting", 18: "decimalEnclosedCircle", 20: "aiueoFullWidth"}
_FORMATS |= {22: "decimalZero", 23: "bullet", 24: "ganada", 28: "decimalEnclosedCircle", 30: "ideographTraditional"}
_FORMATS |= {35: "taiwaneseCountingThousand", 37: "chineseCounting", 39: "chineseCountingThousand", 46: "arabicAlpha"}
_FORMATS |= {47: "hebrew2", 48: "arabicAbjad", 58: "russianLower", 59: "russianUpper", 255: "none"}


@dataclass(frozen=True)
class _Style:
    name: str
    base: int
    kind: int
    paragraph: Properties
    character: Properties


class Styles:
    def __init__(self, file: WordFile) -> None:
        self._file, self._styles = file, dict(_read_styles(file.part(_STYLES)))

    def elements(self) -> dict[str, Element]:
        """Without their looks, which each run is given."""
        elements = {}
        for key, style in self._styles.items():
            elements[str(key)] = element = NewElement("style")
            add(element, "name", val=style.name)
            add(element, "basedOn", val=style.base)
            add_paragraph_properties(element, style.paragraph)
        return elements

    def looks(self, paragraph: Properties, own: Properties) -> dict[str, dict[str, object]]:
        """The children of a run's `rPr`, with their attributes."""
        found: Properties = {}
        styles = self._chain(setting(paragraph, sprm.STYLE), _OF_PARAGRAPHS)
        styles += self._chain(setting(own, sprm.CHARACTER_STYLE), _OF_CHARACTERS)
        for layer in (*(style.character for style in styles), own):
            for key, value in layer.items():
                if key in _SWITCHES and value in (_AS_STYLE, _UNLIKE_STYLE):
                    value = bytes([bool(setting(found, key)) != (value == _UNLIKE_STYLE)])
                found[key] = value
        looks: dict[str, dict[str, object]] = {name: {} for key, name in _SWITCHES.items() if setting(found, key)}
        if shift := _SHIFTS.get(setting(found, sprm.SHIFT)):
            looks["vertAlign"] = {"val": shift}
        if position := setting(found, sprm.POSITION):
            looks["position"] = {"val": position}
        if sprm.FONT in found:
            looks["rFonts"] = {"ascii": font_name(self._file, found[sprm.FONT])}
        return looks

    def _chain(self, key: int, kind: int) -> list[_Style]:
        """The style comes last, after those that it is based on. One of another kind does not count."""
        chain: dict[int, _Style] = {}
        while key in self._styles and key not in chain and self._styles[key].kind == kind:
            chain[key] = self._styles[key]
            key = chain[key].base
        return list(reversed(chain.values()))


def font_name(file: WordFile, index: bytes) -> str:
    return writable("".join(file.fonts[integer(index, size=2) :][:1]))


def add_paragraph_properties(holder: Element, properties: Properties) -> None:
    for key, path in ((sprm.LIST, "numPr/numId"), (sprm.LIST_LEVEL, "numPr/ilvl"), (sprm.OUTLINE_LEVEL, "outlineLvl")):
        if key in properties:
            add(holder, f"pPr/{path}", val=abs(setting(properties, key)))  # a list's sign only concerns indents


def _read_styles(data: bytes) -> Iterator[tuple[int, _Style]]:
    end = 2 + integer(data, 0, 2)
    for key in range(integer(data, 2, 2)):
        entry = data[end + 2 : (end := end + 2 + integer(data, end, 2))]
        at = string(entry, integer(data, 4, 2))[1] + 2
        first = entry[at + 2 : (at := at + 2 + integer(entry, at, 2))]
        second = entry[at + at % 2 + 2 :][: integer(entry, at + at % 2, 2)]
        base, kind = divmod(integer(entry, 2, 2), 16)
        name = _BUILT_IN.get(integer(entry, 0, 2) % 0x1000, "")
        if kind == _OF_PARAGRAPHS:
            yield key, _Style(name, base, kind, properties_of(first[2:]), properties_of(second))
        elif kind == _OF_CHARACTERS:
            yield key, _Style(name, base, kind, {}, properties_of(first))


def numbering(file: WordFile) -> Element:
    root, data = NewElement("numbering"), file.part(_LISTS, to_the_end=True)  # the levels are not in its size
    at = 2 + 28 * integer(data, 0, 2)
    for start in range(2, at, 28):
        definition = add(root, "abstractNum", abstractNumId=integer(data, start))
        for depth in range(1 if data[start + 26] & 1 else 9):
            at = _add_level(file, add(definition, "lvl", ilvl=depth), data, at)
    data = file.part(_LIST_USES)
    at = 4 + 16 * integer(data)
    for key, start in enumerate(range(4, at, 16), 1):
        add(use := add(root, "num", numId=key), "abstractNumId", val=integer(data, start))
        at += 4
        for _ in range(data[start + 12]):
            first, flags, at = integer(data, at), data[at + 4], at + 8
            override = add(use, "lvlOverride", ilvl=flags % 16)
            if flags & 0x20:
                first, at = integer(data, at), _add_level(file, add(override, "lvl"), data, at)
            if flags & 0x10:
                add(override, "startOverride", val=first)
    return root


def _add_level(file: WordFile, level: Element, data: bytes, at: int) -> int:
    """Returns where it ends."""
    head = data[at : at + 28]
    looks_at = at + 28 + head[25]
    text, end = string(data, looks_at + head[24])
    add(level, "start", val=integer(head))
    add(level, "numFmt", val=_FORMATS.get(head[4], "decimal"))
    add(level, "lvlText", val=writable(text.translate({depth: f"%{depth + 1}" for depth in range(9)})))
    add(level, "isLgl", val=head[5] & 4)
    if head[5] & 8:
        add(level, "lvlRestart", val=head[26])
    if font := properties_of(data[looks_at : looks_at + head[24]]).get(sprm.FONT):
        add(level, "rPr/rFonts", ascii=font_name(file, font))
    return end
