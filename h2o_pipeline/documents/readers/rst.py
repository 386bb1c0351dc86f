"""reStructuredText: headings and tables are found, and the rest is kept as written. No directive is run."""

import re
from itertools import pairwise, zip_longest

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_MARK = r"[!-/:-@\[-`{-~]"
_OVERLINE = rf"(?:(?P<over>{_MARK})(?P=over){{2,}} *\n *)?"
_HEADING = re.compile(rf"{_OVERLINE}(?P<text>\S.*)\n(?P<under>{_MARK})(?P=under){{2,}} *$", re.M)
_GRID_RULE = re.compile(r"\+(?:[-=]+\+)+")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")


def read(source: Source) -> Reading:
    outline = Outline()
    styles: list[tuple[bool, str]] = []  # a heading's level is the order in which its style first appears
    for paragraph in re.split(r"\n\s*\n", decode(source.read()).lstrip("\n")):
        while heading := _HEADING.match(paragraph):
            if (style := (bool(heading["over"]), heading["under"])) not in styles:
                styles.append(style)
            outline.heading(heading["text"], styles.index(style))
            paragraph = paragraph[heading.end() + 1 :]
        lines = [line.rstrip() for line in paragraph.rstrip().split("\n")]
        if _GRID_RULE.fullmatch(lines[0].strip()) and all(line.lstrip().startswith(("+", "|")) for line in lines):
            outline.grid(_grid_table(lines))
        elif _SIMPLE_RULE.fullmatch(lines[0].strip()):
            outline.grid(_simple_table(lines))
        else:
            outline.paragraph(re.sub(r"``(.+?)``", r"\1", paragraph))
    return outline.reading()


def _grid_table(lines: list[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    for line in map(str.strip, lines):
        if _GRID_RULE.fullmatch(line):
            rows.append([])
        else:
            cells = zip_longest(rows[-1], line.strip("|").split("|"), fillvalue="")
            rows[-1] = [f"{so_far} {more}" for so_far, more in cells]
    return rows


def _simple_table(lines: list[str]) -> list[list[str]]:
    starts = [column.start() for column in re.finditer("=+", lines[0])]
    edges = list(pairwise([0, *starts[1:], None]))
    return [[line[start:end] for start, end in edges] for line in lines if line.strip("=- ")]
