"""What Word's fields and content controls show where that is not in their text: ticks, choices and signs."""

import re

from h2o_pipeline.documents.readers.office.symbols import BLANK, GAP, in_font, tick_box
from h2o_pipeline.documents.readers.package import Element, attribute, find, is_on, number, value
from h2o_pipeline.documents.typography import Run, shifted

UNSAVED_NUMBER = re.compile(r"\s*(?:AUTONUM|LISTNUM)")


def form_field(data: Element) -> str:
    """Of the older kind, from its `ffData`."""
    if (box := find(data, "checkBox")) is not None:
        state = find(box, "checked")
        return tick_box(is_on(find(box, "default") if state is None else state)).text
    entries = [attribute(entry, "val") for entry in data.iterfind("{*}ddList/{*}listEntry")]
    chosen = number(find(data, "ddList/result"), "val", number(find(data, "ddList/default"), "val", 0))
    return "".join(entries[chosen : chosen + 1])


def drawn_by(instruction: str) -> str:
    """The two fields that save no result: a symbol, and an equation of the oldest kind."""
    if found := re.match(r'\s*SYMBOL\s+(\d{1,3})\b(?:.*\\f\s*"([^"]*)")?', instruction):
        return in_font(chr(int(found[1])), found[2] or "")
    if not (found := re.match(r"\s*EQ\s(.*)", instruction, re.IGNORECASE)):
        return ""
    text = re.sub(r"\\\*\s*(?:\"[^\"]*\"|\w+)", "", found[1])
    text = re.sub(r"\\o\\a\w\(\\s\\up\s*\d*\([^()]*\)[,;](.*)\)", r"\1", text)  # a word, with its reading above it
    text = re.sub(r"(?i)\\f\s*\(([\w. ]*)[,;]([\w. ]*)\)", rf"{GAP.text}\1/\2{GAP.text}", text)
    text = re.sub(r"(?i)\\f\s*\(([^(),;]*)[,;]([^(),;]*)\)", r"(\1)/(\2)", text)
    text = re.sub(r"(?i)\\s\s*\\up\s*\d*\s*\(([^()]*)\)", lambda part: shifted(part[1], "raised"), text)
    text = re.sub(r"(?i)\\s\s*\\do\s*\d*\s*\(([^()]*)\)", lambda part: shifted(part[1], "lowered"), text)
    return text.strip()  # other switches stay as they are written


def content_control(control: Element, prompts: dict[str, str]) -> Run | None:
    """What stands instead of its content. `prompts` are the texts of the placeholders, by name."""
    if (box := find(control, "sdtPr/checkbox")) is not None:
        return tick_box(is_on(find(box, "checked")))
    if not is_on(find(control, "sdtPr/showingPlcHdr")):
        return None
    # Programs that fill in a template may leave the flag on.
    text = plain_text(control)
    return BLANK if prompts.get(value(control, "sdtPr/placeholder/docPart"), text) == text else None


def plain_text(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter("{*}t")).strip()
