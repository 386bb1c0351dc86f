"""Writes MathML on one line, with the brackets that keep its meaning: (a+b)/2, x², √(2)."""

import re

from h2o_pipeline.documents.readers.web.tree import Element
from h2o_pipeline.documents.typography import shifted

_SCRIPTS = {"msup": "^", "mover": "^", "msub": "_", "munder": "_", "msubsup": "_^", "munderover": "_^"}
_SILENT = dict.fromkeys(range(0x2061, 0x2065), " ")  # the invisible times, plus and comma


def formula(element: Element) -> str:
    tag = element.tag
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not element.elements:
        return " " if tag == "mspace" else element.text.strip().translate(_SILENT)
    parts = [formula(child) for child in element.elements]
    if tag in _SCRIPTS:
        return _grouped(parts[0]) + "".join(map(_script, _SCRIPTS[tag], parts[1:]))
    if tag == "mfrac" and re.match(r"0[a-z]*$", element.get("linethickness")):  # a binomial
        return "; ".join(parts)
    if tag == "mfrac":
        return f" {'/'.join(map(_grouped, parts))} "
    if tag == "mroot" and len(parts) == 2:
        return f" {_script('^', parts[1])}√({parts[0]})"
    if tag == "mfenced":
        return element.attributes.get("open", "(") + ", ".join(parts) + element.attributes.get("close", ")")
    if tag in ("mtable", "mtr", "mlabeledtr", "mmultiscripts"):
        return ("; " if tag == "mtable" else ", ").join(filter(None, parts))
    row = ""
    for part in parts:
        row += " " + part if row[-1:].isdigit() and part[:1].isdigit() else part
    return f"√({row.strip()})" if tag == "msqrt" else row


def _grouped(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r".?|[\d.,]+|[^\W\d]+|\([^()]*\)", text) else f"({text})"


def _script(sign: str, text: str) -> str:
    if re.fullmatch(r"[-+−]?\d+", text := text.strip()):
        return shifted(text, "raised" if sign == "^" else "lowered")
    return f"{sign}{_grouped(text)} " if any(map(str.isalnum, text)) else text
