"""The text of PowerPoint 97-2003 as DrawingML. Names and numbers are those of [MS-PPT]."""

import io
from collections.abc import Sequence

from lxml.etree import Element as NewElement
from lxml.etree import SubElement

from h2o_pipeline.documents.readers.office.office_art import Record
from h2o_pipeline.documents.readers.package import Element, writable

TEXT_HEADER, NUMBERING = 3999, 4012
_WIDE_TEXT, _NARROW_TEXT, _STYLES = 4000, 4008, 4001
# A mask tells which fields follow it. These are their bits and sizes, in the order of the fields.
_BULLET_FLAGS, _TABS = 0xF, 0x100000
_PARAGRAPH = {_BULLET_FLAGS: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2}
_PARAGRAPH |= {0x100: 2, 0x400: 2, 0x8000: 2, _TABS: 2, 0x10000: 2, 0xE0000: 2, 0x200000: 2}
_FLAGS, _FONT, _SYMBOL_FONT, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x80000
_CHARACTER = {_FLAGS: 2, _FONT: 2, 0x200000: 2, 0x400000: 2, _SYMBOL_FONT: 2, 0x20000: 2, 0x40000: 4, _POSITION: 2}
_IS_NUMBERED, _SCHEME = 0x2000000, 0x1000000
_NUMBERING = ({0x800000: 2, _IS_NUMBERED: 2, _SCHEME: 4}, {0x100000: 4}, {1: 2, 2: 2, 4: 2, 0x40: 2, 0x20: 4})
_SCHEMES = (
    "alphaLcPeriod alphaUcPeriod arabicParenR arabicPeriod romanLcParenBoth romanLcParenR romanLcPeriod romanUcPeriod "
    "alphaLcParenBoth alphaLcParenR alphaUcParenBoth alphaUcParenR arabicParenBoth arabicPlain romanUcParenBoth "
    "romanUcParenR"
)
_USUAL_SCHEME = 1 << 16 | 3  # from 1, as "1."

Fields = dict[int, int]


def text_body(atoms: Sequence[Record], fonts: dict[int, str]) -> Element:
    """`atoms` are a text's header, characters, styles and numbering."""
    found = {atom.kind: bytes(atom.data) for atom in atoms}
    units = found.get(_WIDE_TEXT) or found.get(_NARROW_TEXT, b"").decode("latin-1").encode("utf-16-le")
    count, styles = len(units) // 2 + 1, io.BytesIO(found.get(_STYLES, b""))
    paragraphs, characters = _stretches(styles, count, _PARAGRAPH), _stretches(styles, count, _CHARACTER)
    numbering, stream = [], io.BytesIO(found.get(NUMBERING, b""))
    while stream.tell() < len(stream.getvalue()):
        of_paragraph, *_ = (_fields(stream, layout) for layout in _NUMBERING)
        numbering.append(of_paragraph)
    body, paragraph, at = NewElement("txBody"), None, 0
    for letter in units.decode("utf-16-le", "replace"):
        looks = characters[at]
        if paragraph is None:
            paragraph, last = SubElement(body, "p"), None
            _add_properties(paragraph, paragraphs[at], dict(enumerate(numbering)).get(looks.get(_FLAGS, 0) >> 10 & 0xF))
        if looks is not last:
            text, last = _add_run(paragraph, looks, fonts), looks
        text.text += writable(letter.replace("\v", "\n").replace("\r", ""))
        paragraph = None if letter == "\r" else paragraph
        at += len(letter.encode("utf-16-le")) // 2
    return body


def _fields(stream: io.BytesIO, layout: dict[int, int]) -> Fields:
    """By their bits. The mask itself is under 0."""
    fields = {0: int.from_bytes(stream.read(4), "little")}
    for bits, size in layout.items():
        if fields[0] & bits:
            fields[bits] = int.from_bytes(stream.read(size), "little", signed=True)
            if layout is _PARAGRAPH and bits == _TABS:
                stream.read(4 * fields[bits])
    return fields


def _stretches(stream: io.BytesIO, count: int, layout: dict[int, int]) -> list[Fields]:
    """The fields of each character. A paragraph's level is under -1."""
    each: list[Fields] = []
    while len(each) < count and (length := stream.read(4)):
        level = int.from_bytes(stream.read(2 * (layout is _PARAGRAPH)), "little")
        each += [_fields(stream, layout) | {-1: level}] * min(int.from_bytes(length, "little"), count)
    return each + [{}] * count


def _add_properties(paragraph: Element, fields: Fields, numbering: Fields | None) -> None:
    properties = SubElement(paragraph, "pPr", lvl=str(fields.get(-1, 0)))
    is_off = fields.get(0, 0) & 1 and not fields[_BULLET_FLAGS] & 1
    if numbering and numbering.get(_IS_NUMBERED) and not is_off:
        start, scheme = divmod(numbering.get(_SCHEME, _USUAL_SCHEME), 1 << 16)
        name = dict(enumerate(_SCHEMES.split())).get(scheme, "arabicPeriod")
        SubElement(properties, "buAutoNum", type=name, startAt=str(start))


def _add_run(paragraph: Element, looks: Fields, fonts: dict[int, str]) -> Element:
    run = SubElement(paragraph, "r")
    properties = SubElement(run, "rPr", baseline=str(looks.get(_POSITION, 0)))
    for name, bits in (("latin", _FONT), ("sym", _SYMBOL_FONT)):
        SubElement(properties, name, typeface=writable(fonts.get(looks.get(bits, -1), "")))
    text = SubElement(run, "t")
    text.text = ""
    return text
