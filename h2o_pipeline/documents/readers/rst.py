"""reStructuredText: headings and tables are found, and the rest is kept as written. No directive is run."""

import re
from itertools import pairwise

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading
from h2o_pipeline.documents.typography import Look, Run, written

_MARK = r"[!-/:-@\[-`{-~]"
_OVERLINE = rf"(?:(?P<over>{_MARK})(?P=over){{2,}} *\n *)?"
_HEADING = re.compile(rf"{_OVERLINE}(?P<text>\S.*)\n(?P<under>{_MARK})(?P=under){{2,}} *$", re.M)
_GRID_RULE = re.compile(r"\+(?:[-=]+\+)+")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")
_LOOKS: dict[str, Look] = {"sup": "raised", "superscript": "raised", "sub": "lowered", "subscript": "lowered"}
_LOOKS |= dict.fromkeys(("strike", "strikethrough", "del", "s"), "struck")  # the usual names of a role of one's own
_ROLE = re.compile(rf"(?:\\ )?:({'|'.join(_LOOKS)}):`([^`]+)`(?:\\ )?")


def read(source: Source) -> Reading:
    outline = Outline()
    styles: list[tuple[bool, str]] = []  # a heading's level is the order in which its style first appears
    for paragraph in re.split(r"\n\s*\n", decode(source.read()).lstrip("\n")):
        while heading := _HEADING.match(paragraph):
            if (style := (bool(heading["over"]), heading["under"])) not in styles:
                styles.append(style)
            outline.heading(_inline(heading["text"], outline), styles.index(style))
            paragraph = paragraph[heading.end() + 1 :]
        lines = [line.rstrip() for line in paragraph.rstrip().split("\n")]
        if _GRID_RULE.fullmatch(lines[0].strip()) and all(line.lstrip().startswith(("+", "|")) for line in lines):
            outline.grid([[_inline(cell, outline) for cell in row] for row in _grid_table(lines)])
        elif _SIMPLE_RULE.fullmatch(lines[0].strip()):
            outline.grid([[_inline(cell, outline) for cell in row] for row in _simple_table(lines)])
        else:
            outline.paragraph(_inline(paragraph, outline))
    return outline.reading()


def _inline(text: str, outline: Outline) -> str:
    runs, end = [], 0
    for found in re.finditer(rf"``(.+?)``|{_ROLE.pattern}", text):
        runs += [Run(text[end : found.start()]), Run(found[1]) if found[1] else Run(found[3], _LOOKS[found[2]])]
        end = found.end()
    return written([*runs, Run(text[end:])], outline.struck)


def _grid_table(lines: list[str]) -> list[list[str]]:
    """A merged cell gives its text to each row and column that it covers."""
    edges = sorted(
        {at for line in lines if _GRID_RULE.fullmatch(line.strip()) for at, c in enumerate(line) if c == "+"}
    )
    rows: list[list[list[str]]] = []  # a cell is its lines, and is the same list wherever it reaches
    for line in lines:
        if re.search(r"\+[-=]+\+", line):
            is_ruled = [line[edge + 1 : edge + 2] in "-=" for edge in edges[:-1]]
            rows.append([[] if ruled or not rows else rows[-1][at] for at, ruled in enumerate(is_ruled)])
            texts = ["" if ruled else line[a + 1 : b] for ruled, (a, b) in zip(is_ruled, pairwise(edges), strict=True)]
        elif line.count("|") == len(edges):  # wide letters put the bars out of line
            texts = line.split("|")[1:-1]
        else:
            bars = [edges[0], *(edge for edge in edges[1:-1] if line[edge : edge + 1] == "|"), len(line) - 1]
            texts = [line[a + 1 : b] for a, b in pairwise(bars) for edge in edges[:-1] if a <= edge < b]
        for cell, text in zip(rows[-1], texts, strict=False):
            cell.append(text.strip())
    return [[" ".join(cell).strip() for cell in row] for row in rows]


def _simple_table(lines: list[str]) -> list[list[str]]:
    starts = [column.start() for column in re.finditer("=+", lines[0])]
    edges = list(pairwise([0, *starts[1:], None]))
    return [[line[start:end] for start, end in edges] for line in lines if line.strip("=- ")]
