"""What a form shows: tick boxes and radio buttons before their labels, the chosen options, and typed values."""

import re
from itertools import islice, pairwise

from h2o_pipeline.documents.readers.web.tree import Element

_WITHOUT_VALUE = {"hidden", "password", "submit", "reset", "button", "image", "file"}


def field_text(element: Element) -> str | None:
    """None if it is no field."""
    if element.tag == "select":
        options = list(element.iter("option"))
        chosen = [option for option in options if "selected" in option.attributes]
        if "multiple" not in element.attributes:
            chosen = chosen[-1:] or options[:1]
        return f" {', '.join(option.get('label') or option.text.strip() for option in chosen)} "
    if element.tag != "input":
        return None
    if is_box(element):
        return " ☒ " if "checked" in element.attributes else " ☐ "
    return "" if element.get("type").lower() in _WITHOUT_VALUE else f" {element.get('value')} "


def put_boxes_first(root: Element) -> None:
    """Left as it is, "Yes ☒ No ☐" would be read as a ticked No."""
    labels = {label.get("for"): label for label in root.iter("label") if label.get("for")}
    bare: dict[Element, list[Element]] = {}
    for element in list(root.iter()):
        if element.tag != "input" and element.get("role") in ("checkbox", "radio", "switch"):
            element.children.insert(0, "☒ " if element.get("aria-checked") == "true" else "☐ ")
        elif is_box(element) and element.parent:
            around = (each for each in islice(element.ancestors(), 3) if each.tag == "label")
            label = labels.get(element.get("id")) or next(around, None)
            if label is None or not label.length:
                bare.setdefault(element.parent, []).append(element)
            elif element.parent.tag != "td" or element.parent.length:  # alone in a cell, it keeps its column
                element.move(label, 0)
    for parent, boxes in bare.items():
        _swap_with_words_before(parent, boxes)


def _swap_with_words_before(parent: Element, boxes: list[Element]) -> None:
    """Only where no words follow the last box, so that the labels must be those before."""
    filled = [
        child
        for child in parent.children
        if child in boxes or (child.strip() if isinstance(child, str) else child.length)
    ]
    if filled[-1] is not boxes[-1]:
        return
    for words, box in pairwise(filled):
        if isinstance(box, Element) and box in boxes and words not in boxes:
            at = max(i for i, child in enumerate(parent.children[: parent.children.index(box)]) if child is words)
            if isinstance(words, str) and (question := re.match(r"(.*[:?])(\s*\w.*)", words, re.DOTALL)):
                parent.children[at : at + 1] = question.groups()
                at += 1
            box.move(parent, at)


def is_box(element: Element) -> bool:
    return element.tag == "input" and element.get("type").lower() in ("checkbox", "radio")
