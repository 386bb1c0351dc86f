"""Word 97-2003, from the document model of office-oxide. What that leaves out is warned of."""

import json
import re
import struct
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from office_oxide import Document

from h2o_pipeline.documents.readers.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.readers.office.symbols import line
from h2o_pipeline.documents.typography import Look, Run

Node = dict[str, Any]

_SHIFTS: dict[str | None, Look] = {"superscript": "raised", "subscript": "lowered"}
_MARGINS = [page + side for page in ("", "first_page_", "even_page_") for side in ("header", "footer")]


def _in_either_encoding(*words: str) -> bytes:
    return b"|".join(re.escape(word.encode(encoding)) for word in words for encoding in ("ascii", "utf-16-le"))


# The bytes that give away what the library passes over in silence.
_TRACES = {
    "control": _in_either_encoding("FORMCHECKBOX", "FORMDROPDOWN", " CONTROL Forms."),
    "object": _in_either_encoding("\x13 EMBED ", "\x13EMBED ", "\x13 EQ ", "\x13EQ "),
    "symbols": rb"\x09\x6a.\0.\xf0",  # sprmCSymbol
}
_IN_A_LIST = rb"\x0a\x26[\0-\x08]\x0b\x46[^\0]\0"  # sprmPIlvl and sprmPIlfo


def add_document(outline: OfficeOutline, data: bytes, main_stream: bytes, table_stream: bytes) -> None:
    model = Document.from_bytes(data, "doc").to_ir_json()
    sections = json.loads(model)["sections"]
    # A heading or a cell that is in a list comes as if it were in none.
    if _numbers_its_headings(main_stream, table_stream) or (
        re.search(_IN_A_LIST, main_stream) and '"type":"list"' not in model
    ):
        outline.leave_unread("numbers")
    for kind, trace in _TRACES.items():
        if re.search(trace, main_stream, re.DOTALL):
            outline.leave_unread(kind)
    for section in sections:
        _add(outline, section.get("elements") or [])
    margins = (section[name]["content"] for section in sections for name in _MARGINS if section.get(name))
    for text in dict.fromkeys(_flat(outline, margin) for margin in margins):
        outline.paragraph("" if text.isdecimal() else text)
    if any(re.search("[\uf020-\uf0ff]", block.text) for block in outline.blocks):  # of a font that is not named
        outline.leave_unread("symbols")


def _numbers_its_headings(main_stream: bytes, table_stream: bytes) -> bool:
    """Whether a list's first level stands for Heading 1, in [MS-DOC]'s PlfLst."""
    start, size = struct.unpack_from("<II", main_stream.ljust(0x2EA, b"\0"), 0x2E2)
    count = int.from_bytes(table_stream[start : start + 2], "little") if size else 0
    return any(table_stream[at + 8 : at + 10] == b"\1\0" for at in range(start + 2, start + 2 + 28 * count, 28))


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
                outline.picture(b64decode(node["data"]))


def _blocks(outline: OfficeOutline, nodes: list[Node], marker: str = "") -> Iterator[tuple[Node, str]]:
    for node in nodes:
        if "items" in node:
            if node.get("ordered"):  # counting them from 1 would give numbers that the file may not show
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
        return Run(span.get("text", "\n"), look)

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
