"""Word and PowerPoint 97-2003, from the document model of office-oxide. What that leaves out is warned of."""

import json
import re
from collections.abc import Iterator
from typing import Any

import olefile
from office_oxide import Document

from h2o_pipeline.documents.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.office.symbols import in_font, line
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading
from h2o_pipeline.documents.typography import Look, Run

Node = dict[str, Any]

_SHIFTS: dict[str | None, Look] = {"superscript": "raised", "subscript": "lowered"}
_MARGINS = [page + side for page in ("", "first_page_", "even_page_") for side in ("header", "footer")]


def _in_either_encoding(*words: str) -> bytes:
    return b"|".join(re.escape(word.encode(encoding)) for word in words for encoding in ("ascii", "utf-16-le"))


# By the file's main stream: the bytes that give away what the library passes over in silence.
_TRACES = {
    "WordDocument": {
        "control": _in_either_encoding("FORMCHECKBOX", "FORMDROPDOWN", " CONTROL Forms."),
        "object": _in_either_encoding(" EMBED ", "\x13EMBED ", "\x13 EQ ", "\x13EQ "),
        "symbols": rb"\x09\x6a.\0.\xf0",  # sprmCSymbol
    },
    "PowerPoint Document": {"numbers": rb"\0\0\xac\x0f..\0\0(?:\0{12})*\0\0[\0\x80]\x03"},  # StyleTextProp9Atom
}


def read(source: Source) -> Reading:
    data, outline = source.read(), OfficeOutline(source)
    with source.open() as stream, olefile.OleFileIO(stream) as storage:
        main = next(name for name in _TRACES if storage.exists(name))
        content = storage.openstream(main).read()
    is_word = main == "WordDocument"
    model = json.loads(Document.from_bytes(data, "doc" if is_word else "ppt").to_ir_json())
    sections = model["sections"]
    for kind, trace in _TRACES[main].items():
        if re.search(trace, content, re.DOTALL):
            outline.leave_unread(kind)
    if not is_word:
        source.check_pages(len(sections), "slides")
    for index, section in enumerate(sections, 1):
        if not is_word:
            outline.turn_to(slide=index)
        _add(outline, section.get("elements") or [])
        if notes := _flat(outline, section.get("speaker_notes") or []):
            outline.paragraph(f"Notes: {notes}")
    margins = (section[name]["content"] for section in sections for name in _MARGINS if section.get(name))
    for text in dict.fromkeys(_flat(outline, margin) for margin in margins):
        outline.paragraph("" if text.isdecimal() else text)
    return outline.reading(None if is_word else len(sections))


def _add(outline: OfficeOutline, nodes: list[Node]) -> None:
    for node, marker in _blocks(outline, nodes):
        match node["type"]:
            case "heading":
                outline.heading(_text(outline, node), node["level"])
            case "paragraph":
                outline.paragraph((text := _text(outline, node)) and marker + text)
            case "table":
                outline.merged_table(_spans(outline, node))
            case "footnote" | "endnote" if text := _flat(outline, node["content"]):
                kind, author = node.get("marker") or node["type"], node.get("author")
                outline.paragraph(f"{kind.capitalize()}{f' by {author}' if author else ''}: {text}")
            case "image" if node.get("data"):
                outline.picture(bytes(node["data"]))
            case "image" if (node.get("alt_text") or "").startswith("Embedded"):
                outline.leave_unread("object")


def _blocks(outline: OfficeOutline, nodes: list[Node], marker: str = "") -> Iterator[tuple[Node, str]]:
    for node in nodes:
        if "items" in node:
            if node["ordered"]:  # counting them from 1 would give numbers that the file may not show
                outline.leave_unread("numbers")
            for item in node["items"]:
                yield from _blocks(outline, [*item["content"], *filter(None, [item.get("nested")])], "- ")
        elif node["type"] == "text_box":
            yield from _blocks(outline, node["content"])
        else:
            yield node, marker


def _text(outline: OfficeOutline, paragraph: Node) -> str:
    def run(span: Node) -> Run:
        look = "struck" if span.get("strikethrough") else _SHIFTS.get(span.get("vertical_align"), "plain")
        return Run(in_font(span.get("text", "\n"), span.get("font_name") or ""), look)

    return line(map(run, paragraph["content"]), outline.struck)


def _flat(outline: OfficeOutline, nodes: list[Node]) -> str:
    texts = []
    for node, marker in _blocks(outline, nodes):
        if node["type"] == "table":
            texts += [span.text for row in _spans(outline, node) for span in row]
        elif node["type"] in ("heading", "paragraph"):
            texts.append(marker + _text(outline, node))
    return " ".join(" ".join(texts).split())


def _spans(outline: OfficeOutline, table: Node) -> list[list[Span]]:
    """The model has no cell where one reaches down from above."""
    rows: list[list[Span]] = []
    reaching: dict[tuple[int, int], int] = {}  # how many columns wide, by row and column
    for at, row in enumerate(table["rows"]):
        rows.append([])
        column, cells = 0, iter(row["cells"])
        while (columns := reaching.get((at, column))) or (cell := next(cells, None)):
            if columns:
                rows[-1].append(Span("", columns, is_continued=True))
            elif cell:
                rows[-1].append(Span(_flat(outline, cell["content"]), columns := max(cell["col_span"], 1)))
                reaching |= {(at + below, column): columns for below in range(1, cell["row_span"])}
            column += columns or 1
    return rows
