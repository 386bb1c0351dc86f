"""Writes raised, lowered and struck-out text as plain text, so that no two numbers run together into a third.

Struck-out text is left out, as a tracked deletion is: an answer that quoted it would look checked, and be wrong.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

Look = Literal["plain", "raised", "lowered", "struck"]

_PLAIN = "0123456789+-−=()"
_SMALL = {"raised": str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾"), "lowered": str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")}
_SIGNS = {"raised": "^", "lowered": "_"}


@dataclass(frozen=True)
class Run:
    """A stretch of a line in one look."""

    text: str
    look: Look = "plain"


def written(runs: Iterable[Run], struck: list[str]) -> str:
    """The runs as one text. What is struck out goes to `struck`, which is an outline's."""
    text, is_cut = "", False
    for look, alike in groupby((run for run in runs if run.text), lambda run: run.look):
        piece = "".join(run.text for run in alike)
        if look == "struck" and piece.strip():
            struck.append(piece.strip())
            is_cut = True
            continue
        if look in _SMALL:
            piece = shifted(piece, look)
        if is_cut and text[-1:] == " ":
            piece = piece.lstrip(" ")
        elif is_cut and text[-1:].isdecimal() and piece[:1].isdecimal():
            piece = " " + piece
        text, is_cut = text + piece, False
    return text


def shifted(text: str, look: str) -> str:
    """10⁵ and H₂O. Letters alone stay letters, as in 1st and Mme; a mixture is 2^(n+1)."""
    core = text.strip()
    if core and set(core) <= {*_PLAIN, ",", " "}:
        return text.translate(_SMALL[look])
    if any(character.isdecimal() for character in core):
        return text.replace(core, f"{_SIGNS[look]}({core})")
    return text
