"""PowerPoint: each slide's title, text, tables, pictures, charts and diagrams, then its notes and comments."""

from collections.abc import Iterator
from functools import cache

from h2o_pipeline.documents.readers.office.drawingml import LINKS, add_linked, text_of
from h2o_pipeline.documents.readers.office.outline import OfficeOutline, Span
from h2o_pipeline.documents.readers.package import (
    Element,
    Package,
    attribute,
    find,
    name_of,
    number,
    open_package,
    relation_id,
)
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_SHAPES = ("sp", "graphicFrame", "pic", "bg", "control")
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_YES = ("1", "true")


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    with open_package(source) as package:
        main, template = package.main_part(), cache(package.xml)
        parts = package.related(main, "slide")
        slides = [parts.get(relation_id(entry)) for entry in package.xml(main).iterfind("{*}sldIdLst/{*}sldId")]
        source.check_pages(len(slides), "slides")
        people = [*package.related_xml(main, "commentAuthors"), *package.related_xml(main, "authors")]
        authors = {author.get("id"): author.get("name", "") for part in people for author in part}
        for index, part in enumerate(slides, 1):
            outline.turn_to(slide=index)
            if part:
                layouts = list(package.related(part, "slideLayout").values())
                masters = [master for layout in layouts for master in package.related(layout, "slideMaster").values()]
                _add_shapes(outline, package, part, [template(each) for each in (*layouts, *masters)])
                _add_remarks(outline, package, part, authors)
            source.progress(index, len(slides))
    missing = [f"Slide {index} of {source.name} is missing." for index, part in enumerate(slides, 1) if not part]
    return outline.reading(len(slides), missing)


def _add_shapes(outline: OfficeOutline, package: Package, part: str, templates: list[Element]) -> None:
    for shape in sorted(_shapes(package.xml(part)), key=lambda shape: _role(shape) not in _TITLES):
        if name_of(shape) == "control" or shape.find(".//{*}oleObj") is not None:
            outline.leave_unread("control" if name_of(shape) == "control" else "object")
            continue
        if (table := shape.find(".//{*}tbl")) is not None:
            outline.merged_table([list(_spans(row, outline.struck)) for row in table.iterchildren("{*}tr")])
        elif _role(shape) in _TITLES:
            outline.heading(text_of(shape, outline.struck), 1)
        else:
            outline.paragraph(text_of(shape, outline.struck, list(_list_styles(shape, templates))))
        for link in shape.iter(*("{*}" + name for name in LINKS)):
            if name_of(link.getparent()) != "buBlip":
                add_linked(outline, package, part, link)


def _add_remarks(outline: OfficeOutline, package: Package, part: str, authors: dict[str, str]) -> None:
    for notes in package.related_xml(part, "notesSlide"):
        if text := "\n".join(text_of(shape, outline.struck) for shape in _shapes(notes)).strip():
            outline.paragraph(f"Notes: {text}")
    for comments in package.related_xml(part, "comments"):
        for comment in comments.iter("{*}cm", "{*}reply"):
            body, author = find(comment, "txBody"), authors.get(comment.get("authorId"))
            if text := comment.findtext("{*}text") if body is None else text_of(body, outline.struck):
                outline.paragraph(f"Comment{f' by {author}' if author else ''}: {text}")


def _shapes(container: Element) -> Iterator[Element]:
    for child in container:
        if name_of(child) not in (*_SHAPES, "Fallback"):
            yield from _shapes(child)
        elif name_of(child) != "Fallback" and _role(child) not in _FURNITURE:
            yield child


def _placeholder(shape: Element) -> Element | None:
    return shape.find("*/{*}nvPr/{*}ph")


def _role(shape: Element) -> str:
    return attribute(_placeholder(shape), "type")


def _list_styles(shape: Element, templates: list[Element]) -> Iterator[Element | None]:
    """A placeholder's bullets and numbers may be set in the slide's layout, or in its master."""
    if (own := _placeholder(shape)) is None:
        return
    for template in templates:
        key, wanted = ("idx", own.get("idx")) if name_of(template) == "sldLayout" else ("type", "body")
        for other in template.iter("{*}sp"):
            if attribute(_placeholder(other), key) == wanted:
                yield find(other, "txBody/lstStyle")
        yield find(template, "txStyles/bodyStyle")


def _spans(row: Element, struck: list[str]) -> Iterator[Span]:
    covered = 0
    for cell in row.iterchildren("{*}tc"):
        if covered > 0:
            covered -= 1
            continue
        columns, is_continued = number(cell, "gridSpan"), cell.get("vMerge") in _YES
        covered = columns - 1
        yield Span("" if is_continued else text_of(cell, struck), columns, is_continued)
