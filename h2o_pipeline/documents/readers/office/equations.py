"""Writes an equation, in Office's OMML or in MathML, on one line: 2 1/4, 10⁵, (a+b)/c, √(16)."""

import re
from collections.abc import Iterable

from h2o_pipeline.documents.readers.package import Element, attribute, find, is_on, name_of, value
from h2o_pipeline.documents.typography import shifted

_APART = "\ufdd1"  # becomes a space where a digit or letter would otherwise run into its neighbour
_LEFT_OUT = {"del", "moveFrom", "annotation", "annotation-xml", "mphantom"}
_TOKENS = {"t", "mi", "mn", "mo", "mtext", "ms"}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; ", "oMathPara": "; ", "mtable": "; ", "mtr": ", "}
# MathML tells an element's parts by their order, and OMML by these names.
_ROLES = {
    "mfrac": ("f", "num", "den"),
    "mroot": ("rad", "e", "deg"),
    "msup": ("sSup", "e", "sup"),
    "msub": ("sSub", "e", "sub"),
    "msubsup": ("sSubSup", "e", "sub", "sup"),
    "mover": ("sSup", "e", "sup"),
    "munder": ("sSub", "e", "sub"),
    "munderover": ("sSubSup", "e", "sub", "sup"),
}


def equation(math: Element) -> str:
    return re.sub(rf"(?<=\w){_APART}+(?=\w)", " ", _linear(math)).replace(_APART, "").strip()


def _linear(element: Element) -> str:
    name = name_of(element)
    if name in _LEFT_OUT or name.endswith("Pr") or is_on(element.find("{*}rPr/{*}strike")):
        return ""
    if name in _TOKENS:
        return (element.text or "") + _APART * (name == "mn")
    name, *roles = _ROLES.get(name, (name,))
    texts = [_linear(child) for child in element]
    parts = dict(zip(roles or map(name_of, element), texts, strict=False))
    base, whole = parts.get("e", ""), _SEPARATORS.get(name, "").join(filter(None, texts))
    scripts = _script(parts.get("sub", ""), "lowered") + _script(parts.get("sup", ""), "raised")
    match name:
        case "f":
            bar = " choose " if value(element, "fPr/type") == "noBar" else "/"
            return _APART + bar.join(_grouped(parts.get(role, "")) for role in ("num", "den")) + _APART
        case "sSup" | "sSub" | "sSubSup":
            return (_grouped(base) if re.search(r"\w\W+\w", base) else base).rstrip(_APART) + scripts
        case "sPre":
            return _APART + scripts + base
        case "rad" | "msqrt":
            return f"{_APART}{_script(parts.get('deg', ''), 'raised')}√({base or whole})"
        case "nary":
            return f"{value(element, 'naryPr/chr') or '∫'}{scripts} {base}"
        case "limLow" | "limUpp":
            return base + _script(parts.get("lim", ""), "lowered" if name == "limLow" else "raised")
        case "func":
            return _APART + parts.get("fName", "") + _APART + base
        case "acc" | "bar":
            return base + (value(element, "accPr/chr") or ("\u0302" if name == "acc" else "\u0305"))
        case "d" | "mfenced":
            return _fenced(element, filter(None, texts))
        case "m" | "mtable":
            return f"[{whole}]"
    return whole


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\w.,]*|\([^()]*\)", text.strip(_APART)) and not _is_product(text) else f"({text})"


def _is_product(text: str) -> bool:
    """1/2a could be read in two ways."""
    return bool(re.search(r"\d[^\W\d]", text)) and text.isascii()


def _script(text: str, look: str) -> str:
    """Unlike in prose, a raised letter is no ending of a word."""
    text = text.replace(_APART, "") if "/" not in text else text
    if (small := shifted(text, look)) != text or not text.strip():
        return small
    return ("^" if look == "raised" else "_") + (text + _APART if len(text) == 1 else f"({text})")


def _fenced(element: Element, texts: Iterable[str]) -> str:
    def sign(omml: str, mathml: str, usual: str) -> str:
        given = find(element, f"dPr/{omml}")
        return element.get(mathml, usual) if given is None else attribute(given, "val")

    between = sign("sepChr", "separators", "|" if name_of(element) == "d" else ",")
    return sign("begChr", "open", "(") + between.join(texts) + sign("endChr", "close", ")")
