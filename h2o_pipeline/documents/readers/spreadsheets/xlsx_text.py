"""The styles and the strings of an XLSX file, with the runs that are raised, lowered or struck out."""

import re
from collections.abc import Iterator

from h2o_pipeline.documents.readers.number_formats import built_in
from h2o_pipeline.documents.readers.package import Element, attribute, number
from h2o_pipeline.documents.readers.spreadsheets.types import Runs, Style
from h2o_pipeline.documents.readers.spreadsheets.values import look_of
from h2o_pipeline.documents.typography import Look

Text = str | Runs

TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def styles_of(root: Element) -> Iterator[Style]:
    codes = {number(each, "numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    fonts = dict(enumerate((_look(font), _is_on(font, "b")) for font in root.iterfind("{*}fonts//{*}font")))
    for style in root.iterfind("{*}cellXfs/{*}xf"):
        code = number(style, "numFmtId", 0)
        yield Style(codes.get(code) or built_in(code), *fonts.get(number(style, "fontId", 0), ()))


def text_of(element: Element) -> Text:
    """Without the readings of Japanese words, which stand beside the runs."""
    if len(element) == 1 and element[0].tag[-1] == "t":
        return unescaped(element[0].text or "")
    return [
        (unescaped(run.findtext("{*}t", "")), None if (font := run.find("{*}rPr")) is None else _look(font))
        for run in (element, *element.iterfind("{*}r"))
    ]


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


def _look(font: Element) -> Look:
    return look_of(_is_on(font, "strike"), attribute(font.find("{*}vertAlign"), "val"))


def _is_on(font: Element, name: str) -> bool:
    return any(each.get("val", "1") in TRUE for each in font.iterfind("{*}" + name))
