"""JSON and JSON Lines. What does not parse is read as plain text, with a warning."""

import json
import re
from collections.abc import Iterator
from typing import Any

from h2o_pipeline.documents.encoding import decode, without_fence
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.records import add_data
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_LENIENCE = re.compile(r'("(?:[^"\\]|\\.)*+")|//.*|,(?=\s*[]}])')
_NOT_SPACE = re.compile(r"\S")


def read(source: Source) -> Reading:
    text, outline = decode(source.read()), Outline()
    try:
        values = _parse(without_fence(text))
    except json.JSONDecodeError as error:
        outline.paragraphs(text)
        return outline.reading(warnings=[f"{source.name} is not valid JSON at line {error.lineno}: read as text."])
    add_data(outline, values[0] if len(values) == 1 else values)
    return outline.reading()


def _parse(text: str) -> list[Any]:
    try:
        return list(_values(text))
    except json.JSONDecodeError:  # settings files have comments and trailing commas
        return list(_values(_LENIENCE.sub(lambda found: found[1] or "", text)))


def _values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    while found := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, found.start())
        yield value
