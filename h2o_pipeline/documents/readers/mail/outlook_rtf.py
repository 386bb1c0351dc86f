"""Gets back the HTML that Outlook wraps in RTF, as Microsoft's MS-OXRTFEX describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

_TOKEN = re.compile(rb"\\'([0-9a-fA-F]{2})|\\([a-zA-Z]+)(-?\d+)? ?|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL)
_FONT = re.compile(rb"\\f(\d+)[^;{}]*?\\fcharset(\d+)")
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256}
_CODE_PAGES |= {0: 1252, 186: 1257, 204: 1251, 222: 874, 238: 1250}
_CHARACTERS = {b"par": "\n", b"line": "\n", b"tab": "\t", b"~": "\xa0", b"_": "-", b"bullet": "•", b"endash": "–"}
_CHARACTERS |= {b"emdash": "—", b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”"}
_CHARACTERS |= {b"\n": "\n", b"\r": "\n"}
_NO_TEXT = {b"*", b"fonttbl", b"colortbl", b"stylesheet", b"pntext", b"pict", b"info"}


@dataclass
class _Group:
    encoding: str
    is_skipped: bool = False
    is_rtf_only: bool = False
    stand_ins: int = 1  # characters after a Unicode one, for readers that know none


def unwrapped_html(rtf: bytes) -> str | None:
    """None if the message was not written in HTML."""
    if b"\\fromhtml" not in rtf[:200]:
        return None
    return "".join(
        b"".join(data for data, _ in pieces).decode(encoding, "replace")
        for encoding, pieces in groupby(_pieces(rtf), lambda piece: piece[1])
    )


def _pieces(rtf: bytes) -> Iterator[tuple[bytes, str]]:
    """Each with its encoding. A letter may be spread over several."""
    page = re.search(rb"\\ansicpg(\d+)", rtf)
    default = f"cp{int(page[1]) if page else 1252}"
    fonts = {font: f"cp{_CODE_PAGES[int(kind)]}" for font, kind in _FONT.findall(rtf) if int(kind) in _CODE_PAGES}
    groups, to_skip = [_Group(default)], 0
    for code, word, number, symbol, brace, text in _TOKEN.findall(rtf):
        group = groups[-1]
        is_shown = not (group.is_skipped or group.is_rtf_only)
        if brace:
            groups, to_skip = [*groups, replace(group)] if brace == b"{" else groups[:-1] or groups, 0
        elif word == b"htmltag":
            groups[-1] = replace(group, encoding=default, is_skipped=False, is_rtf_only=False)
        elif word == b"htmlrtf":
            group.is_rtf_only = number != b"0"
        elif word == b"f":
            group.encoding = fonts.get(number, default)
        elif word == b"uc":
            group.stand_ins = int(number or 0)
        elif (word or symbol) in _NO_TEXT:
            group.is_skipped = True
        elif word == b"u" and is_shown:
            to_skip = group.stand_ins
            yield (int(number or 0) % 65536).to_bytes(2, "little"), "utf-16-le"
        elif (word or symbol) in _CHARACTERS and is_shown:
            yield _CHARACTERS[word or symbol].encode(), "utf-8"
        elif is_shown and (data := text or bytes.fromhex(code.decode()) or symbol.strip(b"-|:")):
            yield data[to_skip:], group.encoding
            to_skip = max(0, to_skip - len(data))
