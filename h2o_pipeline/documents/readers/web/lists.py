"""The number or the bullet that a browser shows before each item of a list."""

import re

from h2o_pipeline.documents.readers.office.numerals import numeral
from h2o_pipeline.documents.readers.web.tree import Element

_TYPES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman", "1": "decimal"}
_COUNTED = re.compile(r"(?:lower|upper)-(?:alpha|latin|roman)|decimal|none")


def list_markers(root: Element) -> dict[Element, str]:
    lists: dict[Element, list[Element]] = {}
    left = [(root, root)]
    while left:
        element, owner = left.pop()
        if element.tag == "li":
            lists.setdefault(owner, []).append(element)
        left += ((child, element if element.tag in ("ol", "ul") else owner) for child in reversed(element.elements))
    markers = {}
    for owner, items in lists.items():
        step = -1 if "reversed" in owner.attributes else 1
        number = _integer(owner.get("start"), len(items) if step < 0 else 1)
        for item in items:
            number = _integer(item.get("value"), number)
            kind = _kind(item) or _kind(owner) or ("decimal" if owner.tag == "ol" else "none")
            if "counter" in (counter := item.style.get("content", "")):
                kind = styled[0] if (styled := _COUNTED.search(counter)) else "decimal"
            markers[item] = "- " if kind == "none" else f"{_numeral(number, kind)}. "
            if "counters(" in counter:  # 7.1, as in terms and contracts
                outer = next((markers[each] for each in owner.ancestors() if each in markers), "")
                markers[item] = outer.strip("- ") + markers[item]
            number += step
    return markers


def _kind(element: Element) -> str:
    styled = _COUNTED.search(f"{element.style.get('list-style-type')} {element.style.get('list-style')}")
    return styled[0] if styled else _TYPES.get(element.get("type"), "")


def _integer(attribute: str, default: int) -> int:
    found = re.match(r"\s*[-+]?[0-9]{1,9}", attribute)
    return int(found[0]) if found else default


def _numeral(number: int, kind: str) -> str:
    if kind == "decimal" or number < 1:
        return str(number)
    text = numeral(number, "lowerRoman") if kind.endswith("roman") else _letters(number)
    return text.upper() if kind.startswith("upper") else text


def _letters(number: int) -> str:
    """After z come aa and ab, where Word has aa and bb."""
    rounds, letter = divmod(number - 1, 26)
    return (_letters(rounds) if rounds else "") + chr(ord("a") + letter)
