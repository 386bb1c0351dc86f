"""Symbol fonts, whose codes stand for other signs than their letters, and the text of a line that holds controls."""

import re
from collections.abc import Iterable

from h2o_pipeline.documents.typography import Run, written

GAP = Run("\ufdd0")  # where a note's mark or an object stands: the digits on its two sides must not meet
BLANK = Run("____")  # a field that nobody filled in

_SYMBOL = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
    + " " * 33
    + "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ 〉∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"
)


def _signs(codes: bytes, signs: str) -> dict[int, str]:
    return dict(zip(codes, signs, strict=True))


_CIRCLED = "⓪①②③④⑤⑥⑦⑧⑨⑩" * 2
_FONTS = {
    "symbol": dict(enumerate(_SYMBOL, 0x20)),
    "wingdings": _signs(b"opqr\xa8x\xfd\xfe\xfb\xfc\xa1m\xa4\xa5ln", "☐☐☐☐☐☒☒☑✗✓○○◉◉●■")
    | _signs(b"(*JKL\xab\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0", "☎✉☺😐☹★←→↑↓←→↑↓⇦⇨")
    | _signs(b'"$%&)+6>ACDEFGHMNPQRSTuvw\xa7\xd7\xd8\xf1\xf2\xf3', "✂👓🔔📖✆✉⌛✇✌👍👎☜☞☝☟💣☠⚑✈☼💧❄◆❖◆▪◄►⇧⇩⬄")
    | _signs(b"\xe3\xe4\xe5\xe6\xeb\xec\xed\xee", "↖↗↙↘" * 2)
    | dict(enumerate(_CIRCLED, 0x80)),
    "wingdings 2": _signs(b"*0\xa3QSTROP\x81\x98\x99\x9a\x9c\x9d\x9e", "☐☐☐☒☒☒☑✗✓○●○○◉◉◉")
    | dict(enumerate(_CIRCLED, 0x69)),
    "wingdings 3": _signs(b"!\"#$%&'(fghijklmpqrstuvw\x81\x82\x83\x84", "←→↑↓↖↗↙↘" * 2 + "▲▼△▽◄►◁▷▲▼◄►"),
    "webdings": _signs(b"acr3456", "✓☐✗◄►▲▼"),
}
_PRIVATE = 0xF000  # Office keeps a symbol font's codes either as they are or from here on


def in_font(text: str, font: str) -> str:
    """The signs that the text shows. An ornament is a bullet, and never the letter or digit that is its code."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    return re.sub("[!-\xff\uf020-\uf0ff]", lambda found: _sign(signs, ord(found[0]) % _PRIVATE), text)


def _sign(signs: dict[int, str], code: int) -> str:
    return " " if code == ord(" ") else signs.get(code, "•")


def tick_box(is_ticked: bool) -> Run:
    return Run("☒" if is_ticked else "☐")


def bullet(text: str, font: str, otherwise: str = "- ") -> str:
    """A checklist's bullets are tick boxes. The shaded squares are among Office's ordinary bullets."""
    sign = in_font(text, font)
    return f"{sign} " if sign in ("☐", "☒", "☑") and text not in "qr\uf071\uf072" else otherwise


def line(runs: Iterable[Run], struck: list[str]) -> str:
    text = written(runs, struck).replace("\u2002" * 5, BLANK.text)  # Word's empty text field
    text = re.sub(rf"(?<=\d){GAP.text}+(?=[\d(]|[.,]\d)", " ", text).replace(GAP.text, "")
    return re.sub(r"(?<=\w)(?=[☐☒☑])|(?<=[☐☒☑])(?=\w)", " ", text).strip()
