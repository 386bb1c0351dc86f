"""What lies over the cells of an XLSX sheet: comments, text boxes, tick boxes and pictures."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lxml import etree

from h2o_pipeline.documents.readers.package import Element, Package, attribute, name_of, number, relation_id
from h2o_pipeline.documents.readers.spreadsheets.types import At, Note, at_of, tick_box
from h2o_pipeline.documents.readers.spreadsheets.xlsx_text import text_of
from h2o_pipeline.documents.typography import Look, Run, written

_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K.{6}|\d+|.)')  # a font, a colour, a size, or a field such as the date


def notes_of(package: Package, part: str, struck: list[str]) -> Iterator[Note]:
    yield from _comments(package, part, struck)
    for drawing in package.related(part, "drawing").values():
        yield from _drawn(package, drawing, struck)
    for drawing in package.related(part, "vmlDrawing").values():
        yield from _tick_boxes(package.read(drawing))


def margin_note(kind: str, coded: str) -> Note:
    """What is printed on each page, such as "All amounts in thousands". A part that numbers the pages is left out."""
    parts = [part for part in re.split(r"&[LCR]", coded.replace("&&", "\0")) if "&P" not in part]
    return Note(None, kind, " ".join(" ".join(_MARGIN_CODE.sub("", part) for part in parts).split()).replace("\0", "&"))


def picture_in_cell(package: Package, at: At, metadata: int) -> Note | None:
    """The cell itself holds an error, for programs that cannot show the picture."""
    part = _pictures_in_cells(package).get(metadata) if metadata else None
    return Note(at, "Picture", package.read(part)) if part else None


def _comments(package: Package, part: str, struck: list[str]) -> Iterator[Note]:
    """A thread is also saved as a note, with a preamble for older programs."""
    threads = [each for root in package.related_xml(part, "threadedComment") for each in root.iterfind("{*}*[@ref]")]
    people = package.related_xml(package.main_part(), "person") if threads else []
    names = {person.get("id"): person.get("displayName", "") for root in people for person in root}
    for each in threads:
        kind = "Reply" if each.get("parentId") else "Resolved comment" if each.get("done") == "1" else "Comment"
        yield Note(at_of(each.get("ref")), kind, each.findtext("{*}text", ""), names.get(each.get("personId"), ""))
    threaded = {each.get("ref") for each in threads}
    for root in package.related_xml(part, "comments"):
        authors = dict(enumerate(each.text or "" for each in root.iterfind("{*}authors/{*}author")))
        for each in root.iterfind("{*}commentList/{*}comment[@ref]"):
            if each.get("ref") not in threaded and (body := each.find("{*}text")) is not None:
                runs = [(runs, None)] if isinstance(runs := text_of(body), str) else runs
                text = written((Run(piece, look or "plain") for piece, look in runs), struck)
                yield Note(at_of(each.get("ref")), "Comment", text, authors.get(number(each, "authorId", 0), ""))


def _drawn(package: Package, part: str, struck: list[str]) -> Iterator[Note]:
    root, pictures, charts = package.xml(part), package.related(part, "image"), package.related(part, "chart")
    etree.strip_elements(root, "{*}Fallback")
    for anchor in root.iter("{*}twoCellAnchor", "{*}oneCellAnchor", "{*}absoluteAnchor"):
        row, column = anchor.findtext("{*}from/{*}row"), anchor.findtext("{*}from/{*}col")
        at = At(int(row) + 1, int(column) + 1) if row and column else None
        for shape in anchor.iter("{*}sp"):
            if attribute(shape.find("{*}nvSpPr/{*}cNvPr"), "hidden") != "1":  # as the double of a tick box is
                lines = [written(map(_run, line), struck) for line in shape.iterfind("{*}txBody/{*}p")]
                yield Note(at, "Text box", "\n".join(lines))
        for chart in filter(None, (charts.get(relation_id(each)) for each in anchor.iter("{*}chart"))):
            titles = ("".join(each.itertext("{*}t", "{*}v")) for each in package.xml(chart).iter("{*}title"))
            yield Note(at, "Chart", "; ".join(filter(None, titles)))  # its values are in the cells
        for key in (attribute(picture, "embed") for picture in anchor.iterfind(".//{*}pic//{*}blip")):
            yield from [Note(at, "Picture", package.read(pictures[key]))] if key in pictures else []


def _run(element: Element) -> Run:
    font, text = element.find("{*}rPr"), "\n" if name_of(element) == "br" else element.findtext("{*}t", "")
    shift = attribute(font, "baseline").strip("0%")
    look: Look = "plain" if not shift else "lowered" if shift.startswith("-") else "raised"
    return Run(text, "struck" if attribute(font, "strike") in ("sngStrike", "dblStrike") else look)


def _tick_boxes(vml: bytes) -> Iterator[Note]:
    """VML is often not well formed."""
    root = etree.fromstring(vml or b"<xml/>", etree.XMLParser(recover=True, resolve_entities=False))
    for control in () if root is None else root.iter("{*}ClientData"):
        if control.get("ObjectType") in ("Checkbox", "Radio"):
            label = " ".join("".join(each.itertext()) for each in control.getparent().iterfind("{*}textbox"))
            corner = control.findtext("{*}Anchor", "").split(",")
            at = At(int(corner[2]) + 1, int(corner[0]) + 1) if corner[2:] else None
            yield tick_box(at, control.findtext("{*}Checked", "").strip() == "1", label)


@lru_cache(maxsize=1)
def _pictures_in_cells(package: Package) -> dict[int, str]:
    """A cell names its metadata, which names a rich value, which names a link to the picture."""
    main = package.main_part()
    links = [
        package.related(part, "image").get(relation_id(each), "")
        for part in package.related(main, "richValueRel").values()
        for each in package.xml(part)
    ]
    kinds = [each for root in package.related_xml(main, "rdRichValueStructure") for each in root]
    local = {str(at) for at, kind in enumerate(kinds) if kind.get("t") == "_localImage"}
    values = [each for root in package.related_xml(main, "rdRichValue") for each in root.iterfind("{*}rv")]
    parts = {at: links[int(each.findtext("{*}v"))] for at, each in enumerate(values) if each.get("s") in local}
    for root in package.related_xml(main, "sheetMetadata"):
        blocks = dict(enumerate(parts.get(number(each, "i"), "") for each in root.iter("{*}rvb")))
        records = root.iterfind("{*}valueMetadata/{*}bk/{*}rc")
        return {at: blocks.get(number(each, "v"), "") for at, each in enumerate(records, 1)}
    return {}
