"""An HTML table as a grid, with the value of a merged cell in each row and column that it covers."""

from collections.abc import Callable

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.web.tree import Element

_WIDEST_SPAN = 100
_LONGEST_CELL = 1500
_TALLEST_HEADER = 3


def holds_data(table: Element) -> bool:
    """Older pages and mail use tables for layout."""
    if table.get("role") == "presentation" or table.find("table", "h1", "h2", "h3", "pre"):
        return False
    cells = list(table.iter("td", "th"))
    if len(cells) <= len(list(table.iter("tr"))) and table.find("th") is None:
        return False
    return bool(cells) and all(cell.length < _LONGEST_CELL for cell in cells)


def add_table(outline: Outline, table: Element, text_of: Callable[[Element], str]) -> None:
    for caption in table.iter("caption"):
        outline.paragraph(text_of(caption))
    rows = [[cell for cell in row.elements if cell.tag in ("td", "th")] for row in table.iter("tr")]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while left in grid[top]:
                left += 1
            # A cell alone in its row is a title or a note, and no value of each column.
            width = _span(cell.get("colspan"), _WIDEST_SPAN) if len(row) > 1 or grid[top] else 1
            values = dict.fromkeys(range(left, left + width), text_of(cell))
            for cells in grid[top : top + _span(cell.get("rowspan"), len(rows))]:
                cells.update(values)
    width = max(max(cells, default=0) for cells in grid) + 1
    lines = [[cells.get(index, "") for index in range(width)] for cells in grid]
    while len(lines) > 1 and len(rows[0]) == 1 and _span(rows[0][0].get("colspan"), width) > 1:
        outline.paragraph(lines.pop(0)[0])
        del rows[0]
    height = _header_height(rows)
    if height > 1:
        lines[:height] = [[" ".join(dict.fromkeys(column)) for column in zip(*lines[:height], strict=True)]]
    outline.grid(lines, has_header=True if height and any(lines[0]) else None)


def _header_height(rows: list[list[Element]]) -> int:
    """A header goes on below a cell that is merged across."""
    for height, row in enumerate(rows[:_TALLEST_HEADER]):
        if len(row) < (2 if height else 1) or any(cell.tag == "td" and cell.length for cell in row):
            return height
        if all(_span(cell.get("colspan"), 2) == 1 for cell in row):
            return height + 1
    return 1


def _span(attribute: str, most: int) -> int:
    attribute = attribute.strip()
    return max(1, min(int(attribute), most)) if attribute.isdecimal() and len(attribute) < 10 else 1
