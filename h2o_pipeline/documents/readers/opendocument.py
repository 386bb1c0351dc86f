"""OpenDocument text and presentations. Notes, comments and frames follow the paragraph that holds them."""

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, attribute, name_of, number, open_package
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, office_password

_LEFT_OUT = {
    "tracked-changes",
    "note-citation",
    "creator",
    "date",
    "ruby-text",
    "binary-data",
    "forms",
    "title",
    "desc",
}
_ASIDES = {"note": "Footnote: ", "annotation": "Comment: ", "frame": "", "custom-shape": ""}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_MOST_REPEATS = 1000
_MANIFEST = "META-INF/manifest.xml"


def read(source: Source) -> Reading:
    with open_package(source) as package:
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise office_password(source.name)
        content = package.xml("content.xml")
    outline = Outline()
    slides = content.findall("{*}body/{*}presentation/{*}page")
    source.check_pages(len(slides), "slides")
    for index, slide in enumerate(slides, 1):
        outline.turn_to(slide=index)
        _add_blocks(outline, slide)
    for text in content.iterfind("{*}body/{*}text"):
        _add_blocks(outline, text)
    return outline.reading(len(slides) or None)


def _add_blocks(outline: Outline, container: Element, marker: str = "") -> None:
    for element in container:
        name = name_of(element)
        if name in ("p", "h"):
            _add_paragraph(outline, element, marker)
            marker = ""
        elif name == "table":
            outline.grid([_cells(row) for row in _rows(element)])
        elif name not in _LEFT_OUT:
            _add_blocks(outline, element, "- " if name == "list-item" else marker)


def _add_paragraph(outline: Outline, paragraph: Element, marker: str) -> None:
    asides: list[Element] = []
    text = _text(paragraph, asides).strip()
    if name_of(paragraph) == "h":
        outline.heading(text, number(paragraph, "outline-level"))
    elif attribute(paragraph, "style-name") == "Title":
        outline.heading(text, 0)
    elif text:
        outline.paragraph(marker + text)
    for aside in asides:
        _add_blocks(outline, aside, _ASIDES[name_of(aside)])


def _text(element: Element, asides: list[Element]) -> str:
    pieces = [element.text or ""]
    for child in element:
        name = name_of(child)
        if name in _ASIDES:
            asides.append(child)
        elif name in _CHARACTERS:
            pieces.append(_CHARACTERS[name] * min(number(child, "c"), _MOST_REPEATS))
        elif name not in _LEFT_OUT:
            pieces.append(_text(child, asides))
        pieces.append(child.tail or "")
    return "".join(pieces)


def _rows(table: Element) -> list[Element]:
    return [row for row in table.iter("{*}table-row") if next(row.iterancestors("{*}table")) is table]


def _cells(row: Element) -> list[str]:
    cells = []
    for cell in row:
        inner = Outline()
        _add_blocks(inner, cell)
        repeats = min(number(cell, "number-columns-repeated"), _MOST_REPEATS)
        cells += [" ".join(block.text for block in inner.blocks)] * repeats
    return cells
