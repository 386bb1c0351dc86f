"""MathML in a page, written on one line as the equations of office files are."""

import re

from lxml import etree

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.readers.office.equations import equation
from h2o_pipeline.documents.readers.web.tree import Element

_INVISIBLE_SIGNS = dict.fromkeys(range(0x2061, 0x2065))  # times, plus and comma
_ROWS = ("math", "mrow", "mtd", "mstyle", "msqrt")


def formula(math: Element) -> str:
    return equation(_as_xml(math)) or math.text


def _as_xml(element: Element) -> etree._Element:
    fences = {name: tidy_line(value) for name, value in element.attributes.items() if name in ("open", "close")}
    copy = etree.Element(element.tag if re.fullmatch("[a-z][a-z-]*", element.tag) else "mrow", fences)
    copy.text = "" if element.elements else tidy_line(element.text).translate(_INVISIBLE_SIGNS)
    for child in map(_as_xml, element.elements):
        if element.tag in _ROWS and len(copy) and copy[-1].tag == child.tag == "mn":  # TeX4ht gives each digit its own
            copy[-1].text += child.text
        else:
            copy.append(child)
    return copy
