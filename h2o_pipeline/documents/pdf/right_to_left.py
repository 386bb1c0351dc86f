"""Puts Arabic and Hebrew into the order in which they are typed, from where their words stand on the page."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise

from h2o_pipeline.documents.pdf.geometry import RIGHT_TO_LEFT, is_right_to_left

_RUN = re.compile(f"[{RIGHT_TO_LEFT}]{{2,}}")
_LETTER = re.compile(f"[{RIGHT_TO_LEFT}]")
_IN_ORDER = re.compile("ل[اأإآ]|ا?لله")
_SPACE = 0.12  # in heights of the text


def mend_ligatures(text: str, boxes: Sequence[Sequence[float]]) -> str:
    """PDFium reverses a run letter by letter, even the letters of one glyph, which were in order."""

    def mended(run: re.Match[str]) -> str:
        glyphs = groupby(range(*run.span()), key=lambda index: boxes[index])
        spellings = ("".join(text[index] for index in indices) for _, indices in glyphs)
        return "".join(letters if _IN_ORDER.fullmatch(letters) else letters[::-1] for letters in spellings)

    return _RUN.sub(mended, text)


def marks_after_letters(text: str, boxes: Sequence[Sequence[float]]) -> list[int]:
    """An order of the characters in which each vowel mark follows the letter that it stands on."""
    order = list(range(len(text)))
    for index, (mark, letter) in enumerate(pairwise(text)):
        if unicodedata.combining(mark) and _LETTER.match(letter) and letter.isalpha():
            left, _, right, _ = boxes[index + 1]
            if left < (boxes[index][0] + boxes[index][2]) / 2 < right:
                order[index : index + 2] = index + 1, index
    return order


def logical_text(words: Sequence[str], boxes: Sequence[Sequence[float]]) -> str:
    text = "".join(words[index] + space for index, space in logical_order(words, boxes))
    # Files differ in whether a bracket stands for its shape or its meaning, but the spaces around it tell.
    return re.sub(r"(?<=\S)\((?=[\s.,،]|$)", ")", re.sub(r"(?<!\S)\)(?=\w)", "(", text))


def logical_order(words: Sequence[str], boxes: Sequence[Sequence[float]]) -> list[tuple[int, str]]:
    """Each word's index, and the space after it. A word is in order already, and has one direction."""
    backwards = is_right_to_left("".join(words))
    order = sorted(range(len(words)), key=lambda index: boxes[index][0] + boxes[index][2], reverse=backwards)
    # One letter a word: it runs with the line, against it, or is a number or a sign and goes with its neighbours.
    kinds = "".join(_kind(words[index], backwards) for index in order)
    height = max(box[3] - box[1] for box in boxes)
    spaces = [
        " " if max(boxes[b][0] - boxes[a][2], boxes[a][0] - boxes[b][2]) > _SPACE * height else ""
        for a, b in pairwise(order)
    ]
    for run in re.finditer("a[ans]*a", kinds):
        start, end = run.span()
        order[start:end] = order[start:end][::-1]
        spaces[start : end - 1] = spaces[start : end - 1][::-1]
    return list(zip(order, [*spaces, ""], strict=True))


def _kind(word: str, backwards: bool) -> str:
    if not any(map(str.isalpha, word)):
        return "n" if word[0].isdigit() else "s"
    return "w" if bool(_LETTER.match(word)) == backwards else "a"
