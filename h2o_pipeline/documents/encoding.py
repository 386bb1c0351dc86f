"""Turns bytes in any common encoding into text with plain line ends, and tidies what parsers give."""

import re
import unicodedata

import chardet
from chardet.registry import lookup_encoding

from h2o_pipeline.phrases import one_line

# Those that people still save in. Each rarer one is one more way to misread a short text.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "iso8859_2", "koi8_r"),
    *("cp866", "mac_roman", "cp932", "euc_jp", "iso2022_jp", "gb18030", "big5", "cp949"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PRESENTATION_FORMS = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")  # ligatures, shaped Arabic, radicals


def is_binary(head: bytes) -> bool:
    text = _decoded(head)
    text = text.rstrip("\0") or text
    return len(_CONTROL.findall(text)) > max(len(text) / 50, min(1, len(text) - 2))


def decode(data: bytes, declared: str | None = None) -> str:
    """`declared` is what a header claims."""
    text = without_colours(_decoded(data, declared))
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")


def without_fence(text: str) -> str:
    """Data that was copied out of a chat or a README still has its Markdown fence."""
    fenced = re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def tidy(text: str) -> str:
    """Drops what cannot be seen or stored, and gives each letter one spelling, so that a search finds it."""
    text = _INVISIBLE.sub("", without_colours(text))
    if text.isascii():
        return text
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def without_colours(text: str) -> str:
    return _TERMINAL_COLOUR.sub("", text) if "\x1b" in text else text


def tidy_line(text: str) -> str:
    return one_line(tidy(text))


def _decoded(data: bytes, declared: str | None = None) -> str:
    named = lookup_encoding(declared) if declared else None
    among = ("utf-8", "utf-8-sig", "utf-16", named) if named and named != "ascii" else _ENCODINGS
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=among, prefer_superset=True, no_match_encoding="utf-8"
    )
    return data.decode(found["encoding"] or "utf-8", "replace")
