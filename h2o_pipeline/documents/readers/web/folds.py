"""Tells text that is folded away, which a click would show, from text that stays hidden. Only the first is kept."""

import re
from itertools import islice

from h2o_pipeline.documents.readers.web.tree import Element

_FOLD_NAME = re.compile(
    r"accordion|collaps|faq|answer|panel|toggle|fold|expand|spoiler|disclosure|(?:read|show|see)[_-]?more"
    r"|(?<![a-z])(?:tab(?!le|let|oola)|pane\b|more\b|slide\b)",
    re.IGNORECASE,
)
_TAB_NAME = re.compile(r"(?<![a-z])tab(?!le|let|oola)", re.IGNORECASE)
_OVERLAY_NAME = re.compile(
    r"modal|pop-?up|dialog|lightbox|overlay|tooltip|cookie|consent|(?<![a-z])(?:error|success|alert|nav|menu)\b", re.I
)
_SPOKEN_NAME = re.compile(r"sr-only|off-?screen|visually-?hidden|screen-?reader|mathml", re.IGNORECASE)
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_LONGEST_LABEL = 200
_SHORTEST_PAGE = 500


def unfold(root: Element) -> int:
    """Drops what stays hidden, and returns the length of the longest prose among it."""
    controls = {target: element for element in root.iter() for target in _targets(element)}
    longest = 0
    for element in list(root.iter()):
        if (control := controls.get(element.get("id"))) and _is_tab(control) and element.length:
            _put_before(control, element)
    for element in root.iter():
        if _is_twin(element):
            element.clear()
        elif _is_hidden(element) and not _waits_for_script(element, root):
            if _OVERLAY_NAME.search(f"{element.get('class')} {element.get('role')}"):
                element.clear()
            elif element.get("id") not in controls and not _is_folded(element):
                longest = max(longest, element.length - 2 * element.linked)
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


def _targets(element: Element) -> list[str]:
    pointers = [element.get(name) for name in _POINTERS]
    if element.get("href").startswith(("#", "javascript:")):
        pointers.append(element.get("href"))
    return re.findall(r"[\w:.-]+", " ".join(pointers))


def _is_tab(control: Element) -> bool:
    around = [control, *islice(control.ancestors(), 2)]
    words = (f"{each.get('class')} {each.get('role')} {each.get('data-toggle')}" for each in around)
    return 0 < control.length < _LONGEST_LABEL and any(map(_TAB_NAME.search, words))


def _put_before(tab: Element, panel: Element) -> None:
    """In a row above all the panels, the labels would not say which is whose."""
    is_nested = panel is tab or panel in tab.ancestors() or tab in panel.ancestors()
    if panel.length > panel.linked and panel.tag in ("div", "section", "article") and not is_nested:
        tab.move(panel, 0)
        tab.tag, tab.attributes, tab.style = "p", {}, {}


def _is_hidden(element: Element) -> bool:
    if element.tag == "input":  # a tick box is often hidden to be drawn more prettily
        return bool(_FOLD_NAME.search(element.names))
    display = element.style.get("display", "none" if "hidden" in element.attributes else "")
    return display == "none" or element.style.get("visibility") == "hidden"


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
        or label.text.rstrip(" \n\t+").endswith("?")
        or bool(_FOLD_NAME.search(f"{label.names} {parent.names}"))
        or any(_is_clicked(each) for each in label.iter())
    )


def _is_clicked(element: Element) -> bool:
    is_button = element.tag == "button" or element.get("role") == "button"
    return (is_button and element.get("type") != "submit") or bool({"aria-expanded", "onclick"} & {*element.attributes})
