"""A sheet as its file holds it. Only cells with content are kept, so an empty stretch costs nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import NamedTuple

from h2o_pipeline.documents.tables import Entry, cell_text
from h2o_pipeline.documents.typography import Look, Run, written

Runs = list[tuple[str, Look | None]]
"""A run with no font of its own has its cell's look."""


class Style(NamedTuple):
    code: str = "General"
    look: Look = "plain"
    is_bold: bool = False


class At(NamedTuple):
    """A cell's row and column, which both count from 1."""

    row: int
    column: int

    def __str__(self) -> str:
        letters, left = "", self.column
        while left:
            left, letter = divmod(left - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row}"


class Formula(NamedTuple):
    """One whose value may never have been worked out."""

    text: str
    code: str = "General"
    may_be_saved: bool = False  # its cell's 0 is as likely to be the result, and stays if there is no better one


class Note(NamedTuple):
    """What lies over the cells: a comment, a text box, a tick box or a picture."""

    at: At | None
    kind: str
    content: str | bytes
    author: str = ""


@dataclass
class Sheet:
    name: str
    cells: defaultdict[int, dict[int, Entry]] = field(default_factory=lambda: defaultdict(dict))  # by row and column
    light_rows: set[int] = field(default_factory=set)  # with a cell that is not bold
    merges: list[tuple[At, At]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    unsaved: dict[At, Formula] = field(default_factory=dict)

    def put(self, row: int, column: int, content: Entry | Runs, style: Style, struck: list[str]) -> None:
        if isinstance(content, list):
            content = written((Run(text, look or style.look) for text, look in content), struck)
        elif style.look != "plain":
            content = written([Run(cell_text(content), style.look)], struck)
        if content != "":
            self.cells[row][column] = content
            if not style.is_bold:
                self.light_rows.add(row)


@lru_cache(maxsize=1024)
def column_of(letters: bytes) -> int:
    return reduce(lambda column, letter: column * 26 + letter - ord("A") + 1, letters.strip(b"$").upper(), 0)


def at_of(name: str) -> At:
    letters = name.rstrip("0123456789")
    return At(int(name[len(letters) :] or 0), column_of(letters.encode()))


def tick_box(at: At | None, is_ticked: bool, label: str) -> Note:
    return Note(at, "Tick box", " ".join(["☒" if is_ticked else "☐", *label.split()]))
