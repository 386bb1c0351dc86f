"""Tells text that is folded away, which a click would show, from text that stays hidden. Only the first is kept."""

import re
from itertools import islice

from h2o_pipeline.documents.readers.web.fields import is_box
from h2o_pipeline.documents.readers.web.tree import HEADINGS, Element

_FOLD_NAME = re.compile(
    r"accordion|collaps|faq|answer|panel|toggle|fold|expand|spoiler|disclosure|(?:read|show|see)[_-]?more"
    r"|(?<![a-z])(?:tab(?!le|let|oola)|pane\b|more\b|slide\b)",
    re.IGNORECASE,
)
_TAB_NAME = re.compile(r"(?<![a-z])tab(?!le|let|oola)", re.IGNORECASE)
_SWITCH_NAME = re.compile(r"accordion|collaps|(?<![a-z])tabs?(?![a-z])", re.IGNORECASE)
_OVERLAY_NAME = re.compile(
    r"modal|pop-?up|dialog|lightbox|overlay|tooltip|cookie|consent|(?<![a-z])(?:error|success|alert|nav|menu)\b", re.I
)
_SPOKEN_NAME = re.compile(r"sr-only|off-?screen|visually-?hidden|screen-?reader|mathml", re.IGNORECASE)
_ZERO = re.compile(r"0[a-z%]*")
_FAR_LEFT = re.compile(r"-\d{4}|-999")
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_LONGEST_LABEL = 200
_SHORTEST_SENTENCE = 40
_SHORTEST_PAGE = 500


def unfold(root: Element) -> int:
    """Drops what stays hidden, and returns the length of the longest prose among it."""
    controls = {target: element for element in root.iter() for target in _targets(element)}
    by_id = {element.get("id"): element for element in root.iter() if element.get("id")}
    longest = 0
    for element in list(root.iter()):
        control = by_id.get(element.get("aria-labelledby")) if element.get("role") == "tabpanel" else None
        if (control := control or controls.get(element.get("id"))) and _is_tab(control) and element.length:
            _put_before(control, element)
    for element in root.iter():
        if _is_twin(element):
            element.clear()
        elif _is_hidden(element) and not _waits_for_script(element, root):
            kinds = f"{element.get('class')} {element.get('role')}"
            if _OVERLAY_NAME.search(kinds) and not _TAB_NAME.search(kinds):
                element.clear()
            elif element.get("id") not in controls and not _is_folded(element):
                longest = max(longest, _prose_length(element))
                element.clear()
    root.measure()
    return longest


def opens_fold(element: Element) -> bool:
    """Whether a button is the question or the title of something folded."""
    parent = element.parent
    assert parent
    if "aria-haspopup" in element.attributes or _OVERLAY_NAME.search(element.names):
        return False
    return (
        not {"aria-expanded", "aria-controls"}.isdisjoint(element.attributes)
        or bool(_FOLD_NAME.search(f"{element.names} {element.get('role')} {parent.names}"))
        or element.text.rstrip().endswith("?")
        or any(sibling.previous is element and sibling.length and _is_hidden(sibling) for sibling in parent.elements)
    )


def _prose_length(element: Element) -> int:
    if _OVERLAY_NAME.search(element.names):
        return 0
    texts = (node.strip() for node in element.nodes() if isinstance(node, str))
    return sum(len(text) for text in texts if len(text) > _SHORTEST_SENTENCE) - element.linked


def _targets(element: Element) -> list[str]:
    pointers = [element.get(name) for name in _POINTERS]
    if element.get("href").startswith(("#", "javascript:")):
        pointers.append(element.get("href"))
    return re.findall(r"[\w:.-]+", " ".join(pointers))


def _is_tab(control: Element) -> bool:
    around = [control, *islice(control.ancestors(), 2)]
    words = " ".join(each.get(name) for each in around for name in ("class", "role", "data-toggle", "data-bs-toggle"))
    is_in_prose = control.parent is not None and any(
        isinstance(c, str) and c.strip(" |\n\t") for c in control.parent.children
    )
    return 0 < control.length < _LONGEST_LABEL and bool(_TAB_NAME.search(words)) and not is_in_prose


def _put_before(tab: Element, panel: Element) -> None:
    """In a row above all the panels, the labels would not say which is whose."""
    is_nested = panel is tab or panel in tab.ancestors() or tab in panel.ancestors()
    if panel.length > panel.linked and panel.tag in ("div", "section", "article") and not is_nested:
        tab.move(panel, 0)
        tab.tag, tab.attributes, tab.style = "p", {}, {}


def _is_hidden(element: Element) -> bool:
    if is_box(element):  # often hidden, to be drawn more prettily; some only work a fold, for want of a script
        return bool(_SWITCH_NAME.search(element.names))
    display = element.style.get("display", "none" if "hidden" in element.attributes else "")
    if display == "none" or element.style.get("visibility") == "hidden":
        return True
    is_sizeless = _ZERO.fullmatch(element.style.get("font-size", "")) and not element.elements
    return bool(is_sizeless or _FAR_LEFT.match(element.style.get("left", "")))


def _is_twin(element: Element) -> bool:
    """A price or a formula drawn in pieces, after the same written plainly for screen readers."""
    spoken = element.previous
    if element.get("aria-hidden") != "true" or element.tag not in ("span", "img") or not spoken:
        return False
    return bool(_SPOKEN_NAME.search(spoken.names)) and (any(map(str.isdecimal, spoken.text)) or _is_formula(spoken))


def _is_formula(element: Element) -> bool:
    return any(child.tag == "math" for child in element.elements)


def _waits_for_script(element: Element, root: Element) -> bool:
    """Some pages hide all of themselves until they have loaded."""
    is_nearly_all = element.length > max(_SHORTEST_PAGE, 0.9 * root.length)
    return is_nearly_all or element.tag in ("html", "body", "main")


def _is_folded(element: Element) -> bool:
    if element.tag == "input":
        return False
    if element.get("hidden") == "until-found" or "aria-labelledby" in element.attributes or _is_formula(element):
        return True
    if element.get("role") in ("tabpanel", "region") or _FOLD_NAME.search(element.names):
        return True
    label, parent = element.previous, element.parent
    if not label or not parent or not 0 < label.length < _LONGEST_LABEL:
        return False
    return (
        label.tag in ("dt", "summary")
        or (label.tag in HEADINGS[1:] and element.tag == "div" and _ends_section(element, parent))
        or label.text.rstrip(" \n\t+").endswith("?")
        or bool(_FOLD_NAME.search(f"{label.names} {parent.names}"))
        or any(_is_clicked(each) for each in label.iter())
    )


def _ends_section(element: Element, parent: Element) -> bool:
    """Without it, the heading before would have nothing under it."""
    after = parent.children[parent.children.index(element) + 1 :]
    following = next((each for each in after if (each.strip() if isinstance(each, str) else each.length)), None)
    return following is None or (isinstance(following, Element) and following.tag in HEADINGS)


def _is_clicked(element: Element) -> bool:
    is_button = element.tag == "button" or element.get("role") == "button" or element.get("href") == "#"
    return (is_button and element.get("type") != "submit") or bool({"aria-expanded", "onclick"} & {*element.attributes})
