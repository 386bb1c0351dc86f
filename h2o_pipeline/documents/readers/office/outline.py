"""The outline of a document or of slides: it takes merged cells and pictures, and keeps count of what is unread."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Covered, Entry, Row, is_value
from h2o_pipeline.documents.types import Block, Reading

_PRINT_IT = "Save it as PDF, and add that."
_UNREAD = {
    "object": f"embedded objects, such as worksheets or old equations, which were not read. {_PRINT_IT}",
    "chart": f"charts whose values were not saved with them. {_PRINT_IT}",
    "control": f"tick boxes or other controls whose state was not read. {_PRINT_IT}",
    "numbers": f"automatic numbers that were not read. {_PRINT_IT}",
    "symbols": f"symbols, such as tick boxes or Greek letters, that were not read. {_PRINT_IT}",
    "insert": "inserted files, which were not read. Save it again in Word, and add that.",
    "hidden": "hidden text, which was left out. Show the text and add it again, if it should be read.",
}
_WIDEST = 1000  # columns
_LONGEST_REPEATED = 200  # characters: more is a passage, and no value
_NAMED = 10


@dataclass(frozen=True)
class Span:
    """A table's cell."""

    text: str
    columns: int = 1
    is_continued: bool = False  # from the row above


class OfficeOutline(Outline):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._unread: dict[str, list[int | None]] = defaultdict(list)

    def leave_unread(self, kind: str) -> None:
        self._unread[kind].append(self.place.slide)

    def picture(self, data: bytes) -> None:
        from h2o_pipeline.documents.readers.image import add_picture

        add_picture(self, self._source, data)

    def merged_table(self, rows: Sequence[Sequence[Span]], has_header: bool | None = None) -> None:
        """A merged cell is in each column and row that it covers, but a title across the table stands once."""
        placed = [row for row in _placed(rows) if row]
        while placed[1:] and len(placed[0]) == 1 and placed[0][0][1].columns >= max(map(len, placed)) > 1:
            self.paragraph(placed.pop(0)[0][1].text)
        columns = _real_columns(placed)
        grid: list[Row] = []
        for row in placed:
            cells: dict[int, Entry] = dict.fromkeys(columns, "")
            for covered, span in row:
                first, *others = (at for at in covered if at in cells)
                again = Covered(span.text, None if is_value(span.text) else span.text)  # an amount counts once
                cells[first] = again if span.is_continued and is_value(span.text) else span.text
                if len(row) > 1 and len(span.text) <= _LONGEST_REPEATED:
                    cells |= dict.fromkeys(others, again)
            grid.append(Row(len(grid) + 1, list(cells.values())))
        self.table(grid, has_header)

    def reading(self, pages: int | None = None, warnings: Sequence[str] = ()) -> Reading:
        for kind, places in self._unread.items():
            slides = [str(slide) for slide in dict.fromkeys(places) if slide]
            named = shorten(", ".join(slides), 4 * _NAMED, placeholder="…")
            where = f", on slide{'s' * (len(slides) > 1)} {named}," if slides else ""
            self.warnings.append(f"{self._source.name} has{where} {_UNREAD[kind]}")
        boxes = {box for box in "☐☒☑" for block in self.blocks if box in block.text}
        if "☑" in boxes and boxes != {"☒", "☑"}:  # with only those two, the tick is yes and the cross is no
            self.blocks = [_with_crosses(block) for block in self.blocks]
        return super().reading(pages, warnings)


def _placed(rows: Sequence[Sequence[Span]]) -> list[list[tuple[range, Span]]]:
    """Each row's filled cells, with the columns that they cover."""
    placed: list[list[tuple[range, Span]]] = []
    for row in rows:
        above = {covered.start: span.text for covered, span in placed[-1]} if placed else {}
        placed.append([])
        start = 0
        for span in row:
            covered = range(start, start := start + min(max(span.columns, 1), _WIDEST))
            if span.is_continued:
                span = Span(span.text or above.get(covered.start, ""), span.columns, is_continued=not span.text)
            if span.text:
                placed[-1].append((covered, span))
    return [[] if all(span.is_continued for _, span in row) else row for row in placed]


def _real_columns(placed: Sequence[Sequence[tuple[range, Span]]]) -> list[int]:
    """Borders that do not quite line up make slivers of columns, which no cell has to itself."""
    columns: set[int] = set()
    for covered in sorted({covered for row in placed for covered, _ in row}, key=lambda each: (len(each), each.start)):
        if columns.isdisjoint(covered):
            columns.add(covered.start)
    return sorted(columns)


def _with_crosses(block: Block) -> Block:
    def crossed(cells: Sequence) -> tuple:
        return tuple(cell.replace("☑", "☒") if isinstance(cell, str) else cell for cell in cells)

    if table := block.table:
        table = replace(table, header=crossed(table.header), rows=tuple(map(crossed, table.rows)))
    return replace(block, text=block.text.replace("☑", "☒"), table=table)
