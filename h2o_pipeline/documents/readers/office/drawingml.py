"""DrawingML: the text of slides and diagrams, and the pictures, charts and diagrams that a part points to."""

from collections.abc import Iterator, Sequence

from h2o_pipeline.documents.readers.office.charts import add_chart
from h2o_pipeline.documents.readers.office.equations import equation
from h2o_pipeline.documents.readers.office.numerals import numeral
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.symbols import GAP, bullet, in_font, line
from h2o_pipeline.documents.readers.package import Element, Package, attribute, find, name_of, number, relation_id
from h2o_pipeline.documents.typography import Look, Run

LINKS = {"blip", "imagedata", "chart", "relIds"}
_FORMATS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
    "ea1": "chineseCounting",
}
_FORMS = {"ParenBoth": "({}) ", "ParenR": "{}) ", "Period": "{}. "}


def add_linked(outline: OfficeOutline, package: Package, part: str, link: Element) -> None:
    """`link` is one of `LINKS`."""
    key = relation_id(link)
    if picture := package.related(part, "image").get(key):
        outline.picture(package.read(picture))
    elif diagram := package.related(part, "diagramData").get(key):
        outline.paragraph(text_of(package.xml(diagram), outline.struck))
    elif name_of(link) == "chart":
        chart = package.related(part, "chart").get(key) or package.related(part, "chartEx").get(key)
        if not chart or not add_chart(outline, package.xml(chart)):
            outline.leave_unread("chart")
        for shapes in package.related_xml(chart, "chartUserShapes") if chart else ():
            outline.paragraph(text_of(shapes, outline.struck))


def text_of(shape: Element, struck: list[str], list_styles: Sequence[Element | None] = ()) -> str:
    """`list_styles` are those that the shape inherits, the nearest first."""
    lines = []
    counts: dict[int, tuple[tuple[str, int], int]] = {}  # by level: the scheme and start, and the last number
    for paragraph in shape.iter("{*}p"):
        runs = list(_runs(paragraph))
        if not any(run.text.strip() for run in runs):
            continue
        depth = number(find(paragraph, "pPr"), "lvl", 0)
        inherited = (find(style, f"lvl{depth + 1}pPr") for style in (find(shape, "txBody/lstStyle"), *list_styles))
        marker = _marker([each for each in (find(paragraph, "pPr"), *inherited) if each is not None], depth, counts)
        if text := line(runs, struck):
            lines.append(marker + text)
    return "\n".join(lines)


def _runs(paragraph: Element) -> Iterator[Run]:
    for child in paragraph:
        if (name := name_of(child)) in ("r", "fld"):
            looks, text = find(child, "rPr"), child.findtext("{*}t") or ""
            font = attribute(find(looks, "sym" if max(text, default="") >= "\uf000" else "latin"), "typeface")
            yield Run(in_font(text, font or attribute(find(looks, "latin"), "typeface")), _look(looks))
        elif name == "br":
            yield Run("\n")
        elif name in ("oMath", "oMathPara"):
            yield from (GAP, Run(equation(child)), GAP)
        elif name != "Fallback":
            yield from _runs(child)


def _look(properties: Element | None) -> Look:
    if attribute(properties, "strike") in ("sngStrike", "dblStrike"):
        return "struck"
    shift = float(attribute(properties, "baseline").removesuffix("%") or 0)
    return "raised" if shift > 0 else "lowered" if shift < 0 else "plain"


def _marker(chain: Sequence[Element], depth: int, counts: dict[int, tuple[tuple[str, int], int]]) -> str:
    """Numbers run on past deeper paragraphs, and start again after any other."""
    kinds = ("{*}buNone", "{*}buChar", "{*}buBlip", "{*}buAutoNum")
    kind = next((found for each in chain for found in each.iterchildren(*kinds)), None)
    before = counts.get(depth)
    for at in [at for at in counts if at >= depth]:
        del counts[at]
    if kind is None or name_of(kind) != "buAutoNum":
        font = next((found.get("typeface", "") for each in chain for found in each.iterchildren("{*}buFont")), "")
        return bullet(attribute(kind, "char"), font, otherwise="")
    scheme, start = key = kind.get("type", ""), number(kind, "startAt")
    count = before[1] + 1 if before and before[0] == key else start
    counts[depth] = key, count
    style = next((style for prefix, style in _FORMATS.items() if scheme.startswith(prefix)), "decimal")
    return next((form for suffix, form in _FORMS.items() if scheme.endswith(suffix)), "{} ").format(
        numeral(count, style)
    )
