"""Whether an element's text is struck out, raised or lowered, or is the mark of a footnote."""

import re

from h2o_pipeline.documents.readers.web.tree import Element
from h2o_pipeline.documents.typography import Look

_BY_TAG: dict[str, Look] = {"s": "struck", "strike": "struck", "del": "struck", "sup": "raised", "sub": "lowered"}
_BY_ALIGNMENT: dict[str, Look] = {"super": "raised", "sub": "lowered"}
# A saved page seldom has its style sheets with it, but these names say what they did.
_STRUCK_NAME = re.compile(r"(?:^|[\s-])(?:line-through|strike-?(?:through|out)?)(?:\s|$)")
_RAISED_NAME = re.compile(r"(?:^|\s)(?:sup|superscript)(?:\s|$)")
_LONGEST_SHIFTED = 24  # more is small print
_LONGEST_MARK = 6


def look_of(element: Element) -> Look:
    style, names = element.style, element.get("class")
    decoration = style.get("text-decoration", "") + style.get("text-decoration-line", "")
    if "line-through" in decoration or _STRUCK_NAME.search(names) or _BY_TAG.get(element.tag) == "struck":
        return "struck"
    if element.length > _LONGEST_SHIFTED or element.tag in ("td", "th", "tr"):
        return "plain"
    alignment = style.get("vertical-align", "")
    is_lifted = "font-size" in style and re.fullmatch(r"(?:0?\.[3-9]\d*|1)e[mx]|[2-9]\d%", alignment)
    if is_lifted or _RAISED_NAME.search(names):
        return _BY_TAG.get(element.tag, "raised")
    return _BY_TAG.get(element.tag) or _BY_ALIGNMENT.get(alignment, "plain")


def note_mark(element: Element) -> str | None:
    """As [2], so that it joins no number, and is not taken for a power."""
    if not 0 < element.length <= _LONGEST_MARK or element.tag not in ("a", "sup"):
        return None
    inside = list(element.iter())
    if not any(each.tag == "a" and "#" in each.get("href") for each in inside):
        return None
    kinds = " ".join(f"{each.get('class')} {each.get('role')} {each.get('epub:type')}" for each in inside)
    if not re.search("noteref|footnote", kinds) and all(look_of(each) != "raised" for each in inside):
        return None
    text = element.text.strip()
    return f"[{text.strip('[]')}]" if re.search(r"\w", text) else None
