"""PowerPoint: each slide's title, text, tables, charts and diagrams, then its speaker's notes."""

from collections.abc import Iterator

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Element, Package, name_of, open_package, relation_id
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")


def read(source: Source) -> Reading:
    outline = Outline()
    with open_package(source) as package:
        main = package.main_part()
        parts = package.related(main, "slide")
        slides = [parts.get(relation_id(entry)) for entry in package.xml(main).iterfind("{*}sldIdLst/{*}sldId")]
        source.check_pages(len(slides), "slides")
        for number, part in enumerate(slides, 1):
            outline.turn_to(slide=number)
            if part:
                _add_slide(outline, package, part)
            source.progress(number, len(slides))
    missing = [f"Slide {number} of {source.name} is missing." for number, part in enumerate(slides, 1) if not part]
    return outline.reading(len(slides), missing)


def _add_slide(outline: Outline, package: Package, part: str) -> None:
    for shape in sorted(_shapes(package.xml(part)), key=lambda shape: _role(shape) not in _TITLES):
        if (table := shape.find(".//{*}tbl")) is not None:
            _add_table(outline, table)
        elif _role(shape) in _TITLES:
            outline.heading(_text(shape), 1)
        else:
            outline.paragraph(_text(shape))
    for chart in package.related_xml(part, "chart"):
        _add_chart(outline, chart)
    for diagram in package.related_xml(part, "diagramData"):
        outline.paragraph(_text(diagram))
    for notes in package.related_xml(part, "notesSlide"):
        if text := "\n".join(map(_text, _shapes(notes))).strip():
            outline.paragraph(f"Notes: {text}")


def _shapes(container: Element) -> Iterator[Element]:
    for child in container:
        if name_of(child) not in ("sp", "graphicFrame", "Fallback"):
            yield from _shapes(child)
        elif name_of(child) != "Fallback" and _role(child) not in _FURNITURE:
            yield child


def _role(shape: Element) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _text(shape: Element) -> str:
    lines = (
        "".join("\n" if name_of(piece) == "br" else piece.text or "" for piece in paragraph.iter("{*}t", "{*}br"))
        for paragraph in shape.iter("{*}p")
    )
    return "\n".join(line.strip() for line in lines if line.strip())


def _add_table(outline: Outline, table: Element) -> None:
    grid: list[list[str]] = []
    for row in table.iterchildren("{*}tr"):
        cells = row.findall("{*}tc")
        above = grid[-1] if grid else []
        merged = [cell.get("vMerge") in ("1", "true") and index < len(above) for index, cell in enumerate(cells)]
        grid.append([above[index] if merged[index] else _text(cell) for index, cell in enumerate(cells)])
    outline.grid(grid)


def _add_chart(outline: Outline, chart: Element) -> None:
    """As a table of the values that were saved with it."""

    def points(series: Element, name: str) -> dict[str, str]:
        found = series.iterfind(f"{{*}}{name}//{{*}}pt")
        return {point.get("idx", ""): point.findtext("{*}v") or "" for point in reversed(list(found))}

    outline.paragraph("\n".join(map(_text, chart.iter("{*}title"))))
    all_series = list(chart.iter("{*}ser"))
    labels = {key: label for series in all_series for key, label in points(series, "cat").items()}
    values = [points(series, "val") for series in all_series]
    header = ["", *(series.findtext("{*}tx//{*}v") or "" for series in all_series)]
    rows = [[labels[key], *(column.get(key, "") for column in values)] for key in sorted(labels, key=int)]
    outline.grid([header, *rows], has_header=any(header))
