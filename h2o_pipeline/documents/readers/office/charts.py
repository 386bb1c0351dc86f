"""Office's charts, as tables of the values that were saved with them, written as the chart shows them."""

import re
from collections import defaultdict

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.number_formats import shown
from h2o_pipeline.documents.readers.package import Element, find, is_on, name_of, number, value

Points = dict[int, str]


def add_chart(outline: Outline, chart: Element) -> bool:
    """Whether it had values."""
    for title in chart.iter("{*}title"):
        outline.paragraph(_words(title))
    # Series that have the same categories share a table.
    tables: dict[tuple[str, tuple[tuple[int, str], ...]], list[tuple[str, Points]]] = defaultdict(list)
    for series in chart.iter("{*}ser", "{*}series"):
        heading, labels, columns = _new_series(series, chart) if name_of(series) == "series" else _series(series, chart)
        tables[heading, tuple(labels.items())] += [column for column in columns if column[1]]
    for (heading, pairs), columns in tables.items():
        labels = dict(pairs)
        filled = sorted({at for _, points in columns for at in points})
        rows = [[labels.get(at, ""), *(points.get(at, "") for _, points in columns)] for at in filled]
        header = [heading, *(name for name, _ in columns)]
        outline.grid([header, *rows], has_header=any(header))
    return any(tables.values())


def _words(element: Element | None) -> str:
    if element is None:
        return ""
    lines = ["".join(text.text or "" for text in each.iter("{*}t")) for each in element.iter("{*}p")]
    return " ".join(filter(None, lines)) or " ".join(each.text or "" for each in element.iter("{*}v"))


def _series(series: Element, chart: Element) -> tuple[str, Points, list[tuple[str, Points]]]:
    plot = series.getparent()
    axes = {value(axis, "axId"): axis for axis in chart.iter("{*}catAx", "{*}dateAx", "{*}valAx")}
    across, up, *_ = [*(axes.get(each.get("val")) for each in plot.iterfind("{*}axId")), None, None]
    date1904 = is_on(find(chart, "date1904"))
    name = _words(find(series, "tx"))
    labelled = _own_code(find(series, "dLbls")) or _own_code(find(plot, "dLbls"))
    as_shares = any(is_on(find(each, "dLbls/showPercent")) for each in (series, plot))
    scale = "" if value(plot, "grouping") == "percentStacked" else _own_code(up)
    if (heights := find(series, "yVal")) is not None:
        columns = [(name or "Y", _points(heights, labelled, scale)), ("Size", _points(find(series, "bubbleSize")))]
        places = _points(find(series, "xVal"), "", _own_code(across), date1904)
        return _words(find(across, "title")) or "X", places, columns
    columns = [(name, _points(find(series, "val"), "" if as_shares else labelled, scale))]
    if as_shares:
        columns.append(("Share", _shares(find(series, "val"), labelled if "%" in labelled else "0%")))
    dates = "yyyy-mm-dd" if across is not None and name_of(across) == "dateAx" else ""
    labels = _points(find(series, "cat"), _own_code(across), dates, date1904)
    if len(set(labels.values())) < len(labels):  # days on an axis that names only months
        labels = _points(find(series, "cat"), "", dates, date1904)
    return _words(find(across, "title")), labels, columns


def _new_series(series: Element, chart: Element) -> tuple[str, Points, list[tuple[str, Points]]]:
    """Waterfalls, funnels and the other kinds that came with Office 2016."""
    data = next((each for each in chart.iter("{*}data") if each.get("id") == value(series, "dataId")), series)
    labels: Points = {}
    for point in data.iterfind("{*}strDim/{*}lvl/{*}pt"):
        at = number(point, "idx", 0)
        labels[at] = f"{point.text or ''} {labels.get(at, '')}".strip()
    values = {
        number(point, "idx", 0): _written(point.text or "", point.getparent().get("formatCode", ""))
        for point in data.iterfind("{*}numDim/{*}lvl/{*}pt")
    }
    return "", labels, [(_words(find(series, "tx")), values)]


def _own_code(holder: Element | None) -> str:
    """The number format of labels or of an axis, unless they take that of their cells."""
    found = find(holder, "numFmt")
    return "" if found is None or found.get("sourceLinked") in ("1", "true") else _code(found.get("formatCode"))


def _code(code: str | None) -> str:
    return "" if not code or code.lower() in ("general", "standard") else code


def _saved(holder: Element | None) -> Points:
    found = () if holder is None else holder.iter("{*}pt")
    return {number(point, "idx", 0): point.findtext("{*}v") or "" for point in found}


def _points(holder: Element | None, first: str = "", scale: str = "", date1904: bool = False) -> Points:
    """The format `first` goes before that of the cells, and that of the `scale` after it."""
    if holder is None:
        return {}
    if levels := [_saved(level) for level in holder.iter("{*}lvl")]:  # months under years: a year is saved once
        outer = [[(at, level[at]) for at in sorted(level)] for level in reversed(levels[1:])]
        return {
            at: " ".join([*(next((t for start, t in reversed(each) if start <= at), "") for each in outer), text])
            for at, text in levels[0].items()
        }
    if holder.find(".//{*}numCache") is None and find(holder, "numLit") is None:
        return _saved(holder)
    usual = _code(holder.findtext(".//{*}formatCode"))
    codes = {number(point, "idx", 0): _code(point.get("formatCode")) for point in holder.iter("{*}pt")}
    return {at: _written(text, first or codes[at] or usual, scale, date1904) for at, text in _saved(holder).items()}


def _written(text: str, code: str, scale: str = "", date1904: bool = False) -> str:
    try:
        amount = float(text)
    except ValueError:  # such as #N/A, which leaves a gap
        return ""
    on_scale, in_full = shown(amount, code or scale, date1904), shown(amount, "")
    if code or re.search("yy|mm|dd", scale) or _digits(on_scale) == _digits(in_full):
        return on_scale
    return f"{amount * 100:.12g}%" if scale.endswith("0%") else in_full  # an axis rounds its marks, not the points


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")


def _shares(holder: Element | None, code: str) -> Points:
    """The percentages on a pie's slices are not saved."""
    sizes = {at: abs(float(text)) for at, text in _saved(holder).items() if _written(text, "")}
    total = sum(sizes.values())
    return {at: shown(size / total, code) for at, size in sizes.items() if total}
