"""XML, as prose or as records. Entities are never resolved, and what does not parse is read as plain text."""

import re
from collections import defaultdict
from typing import Any

from lxml import etree

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, name_of, parse_xml
from h2o_pipeline.documents.readers.records import add_data
from h2o_pipeline.documents.readers.web.html import decode_markup
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_PROSE_TAGS = ("p", "para", "paragraph")


def read(source: Source) -> Reading:
    text, outline = decode_markup(source.read()).lstrip(), Outline()
    try:
        root = parse_xml(text.encode(), "utf-8")
    except etree.XMLSyntaxError as error:
        outline.paragraphs(text)
        return outline.reading(warnings=[f"{source.name} is not valid XML at line {error.lineno}: read as text."])
    if name_of(root) == "svg":  # a drawing's numbers say nothing
        outline.paragraph("\n".join(map(_flat_text, root.iter("{*}title", "{*}desc", "{*}text"))))
    else:
        _add_element(outline, root, "")
    return outline.reading()


def _add_element(outline: Outline, element: Element, path: str) -> None:
    """Prose keeps its order, which gathering children by name would lose."""
    if name_of(element) in _PROSE_TAGS:
        outline.paragraph(_flat_text(element))
    elif _is_text(element) or not any(name_of(inner) in _PROSE_TAGS for inner in element.iter()):
        add_data(outline, _as_data(element), path)
    else:
        add_data(outline, _attributes(element), path)
        for child in element:
            _add_element(outline, child, name_of(child))


def _flat_text(element: Element) -> str:
    return re.sub(r"\s+", " ", "".join(element.itertext())).strip()


def _is_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _attributes(element: Element) -> dict[str, Any]:
    return {key.rpartition("}")[2]: value for key, value in element.attrib.items() if "XMLSchema-instance" not in key}


def _as_data(element: Element) -> Any:
    fields = defaultdict(list, {key: [value] for key, value in _attributes(element).items()})
    if _is_text(element):
        fields[""].append(_flat_text(element))
    else:
        for child in element:
            fields[name_of(child)].append(_as_data(child))
    record = {key: values[0] if len(values) == 1 else values for key, values in fields.items()}
    return record.get("", "") if record.keys() <= {""} else record
