"""What OpenDocument keeps beside its text: the values of a form's controls, and those of a chart."""

import re

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.number_formats import shown
from h2o_pipeline.documents.readers.office.odf_styles import Styles
from h2o_pipeline.documents.readers.office.symbols import BLANK, tick_box
from h2o_pipeline.documents.readers.package import Element, attribute, name_of

_WITHOUT_VALUE = {"button", "hidden", "password", "image", "image-frame", "grid", "generic-control"}


def control_text(control: Element) -> str:
    name, label = name_of(control), attribute(control, "label")
    if name in ("checkbox", "radio"):
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        return f"{tick_box(state in ('checked', 'true')).text} {label}"
    if name in ("fixed-text", "frame", *_WITHOUT_VALUE):
        return "" if name in _WITHOUT_VALUE else label
    chosen = [attribute(option, "label") for option in control if attribute(option, "current-selected") == "true"]
    typed = attribute(control, "current-value") or " ".join("".join(p.itertext()) for p in control.iter("{*}p"))
    return ", ".join(chosen) or typed or attribute(control, "value") or BLANK.text


def field_text(mark: Element) -> str:
    """A tick box or drop-down of Word's older kind, as LibreOffice saves it."""
    pairs = [(attribute(each, "name"), attribute(each, "value")) for each in mark]
    if attribute(mark, "type").endswith("CHECKBOX"):
        return tick_box(("Checkbox_Checked", "true") in pairs).text
    entries = [text for name, text in pairs if name == "Dropdown_ListEntry"]
    return dict(zip(map(str, range(len(entries))), entries, strict=True)).get(
        dict(pairs).get("Dropdown_Selected", "0"), ""
    )


def add_chart(outline: Outline, content: Element) -> bool:
    """Whether it had values. They are in a table of its own, whose cells have no formats."""
    styles = Styles([content])
    for title in content.iter("{*}title", "{*}subtitle"):
        outline.paragraph(" ".join("".join(title.itertext()).split()))
    cells = [list(row) for row in content.iter("{*}table-row")]
    grid = [
        [" ".join("".join(p.itertext()) for p in cell.iter("{*}p")).replace("NaN", "") for cell in row] for row in cells
    ]
    scale = next((axis for axis in content.iter("{*}axis") if attribute(axis, "dimension") == "y"), None)
    is_relative = any(attribute(each, "percentage") == "true" for each in content.iter("{*}chart-properties"))
    for holder in content.iter("{*}series", "{*}categories", "{*}domain"):
        places = _places(
            attribute(holder, "values-cell-range-address") or attribute(holder, "cell-range-address"), grid
        )
        if name_of(holder) == "domain":
            _name_coordinates(grid, holder, places)
            continue
        owners = [holder.getparent()] if name_of(holder) == "categories" else [holder, *[scale] * (not is_relative)]
        kinds = [_kind(styles, owner) for owner in owners]
        for row, column in places:
            if (amount := attribute(cells[row][column], "value")) and grid[row][column]:
                if "date-style" in kinds:
                    grid[row][column] = shown(float(amount), "yyyy-mm-dd")
                elif "percentage-style" in kinds:
                    grid[row][column] = f"{float(amount) * 100:.12g}%"
    outline.grid(grid, has_header=True)
    return bool(grid)


def _kind(styles: Styles, owner: Element | None) -> str:
    name = attribute(styles.named("chart", attribute(owner, "style-name")), "data-style-name")
    return next((kind for kind in ("date-style", "percentage-style") if styles.named(kind, name) is not None), "")


def _places(address: str, grid: list[list[str]]) -> list[tuple[int, int]]:
    """The rows and columns of a range such as local-table.$B$2:.$B$9."""
    corners = [(int(row) - 1, ord(column) - ord("A")) for column, row in re.findall(r"\.\$?([A-Z])\$?(\d+)", address)]
    if not corners:
        return []
    (top, left), (bottom, right) = corners[0], corners[-1]
    every = ((row, column) for row, cells in enumerate(grid) for column in range(len(cells)))
    return [(row, column) for row, column in every if top <= row <= bottom and left <= column <= right]


def _name_coordinates(grid: list[list[str]], domain: Element, places: list[tuple[int, int]]) -> None:
    """The table has made-up names for their columns. A series of bubbles has Y, then X, and its values are sizes."""
    series = domain.getparent()
    for _, column in places[:1]:
        if domain is series.findall("{*}domain")[-1]:
            grid[0][column] = "X"
        else:
            for _, sizes in _places(attribute(series, "values-cell-range-address"), grid)[:1]:
                grid[0][column], grid[0][sizes] = grid[0][sizes], "Size"
