"""Notices fonts that name other letters than they draw, from the shapes alone, so that no language is preferred.

In a real word, capitals are of one height, and so are a, c, e and their like. Under a wrong map they are not.
"""

import re
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from h2o_pipeline.documents.pdf.native import ink_boxes, is_unmapped, origins

UNKNOWN = "\ufffd"
"""Stands for a glyph that does not say what it is."""

MEANINGLESS = re.compile("[\x00-\x08\x0e-\x1b\x80-\x9f\ue000-\uf8ff\ufffd]")
LIGATURE = re.compile(rf"[^\W\d]{UNKNOWN}[^\W\d]|{UNKNOWN}[^\W\d]{{2}}|[^\W\d]{{2}}{UNKNOWN}")

_OF_ONE_HEIGHT = ("ABCDEFGHIKLMNOPRSTUVWXYZ", "acemnorsuvwx")
_CODE = re.compile("[\x00-\x1f]")
_FLAT = "-.,'\"_=~`"
_ACCENTS = re.compile("[\xc0-\u02af]")
_WORD = re.compile(r"[^ \r\n]{3,14}")
_SOUP = re.compile(r"([!-/])(?!\1)([!-/])(?!\1|\2)[!-/]")  # a subset's glyphs, numbered in the order of their use
_INNER_CAPITAL = re.compile("[a-zß-öø-ÿ][À-ÖØ-Þ]")
_TELLING = re.compile(
    "|".join([*(rf".([{alike}]).*(?!\{n})[{alike}]" for n, alike in enumerate(_OF_ONE_HEIGHT, 1)), r"[^0-~]{3}"])
    + f"|{_INNER_CAPITAL.pattern}"
)
_ODD_SIGN = re.compile(r"[^a-zA-Z \r\n\ufffe](?:(?=[a-z]{2})|(?<=[a-z].)(?=[a-z])|(?<=[a-z]{2}[^ -~]))")
_NO_LETTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ue000-\uf002\uf100-\uf8ffƟƩƫ]")  # the last are Calibri's
_SAMPLE = 4  # words
_TICKS = {
    b"Wingdings2": {"£": "☐", "*": "☐", "Q": "☒", "R": "☒", "S": "☒", "T": "☒", "P": "✓"},
    b"Wingdings": {"¨": "☐", "o": "☐", "p": "☐", "x": "☒", "ý": "☒", "þ": "☒", "ü": "✓", "û": "✗"},
    b"ZapfDingbats": {"3": "✓", "4": "✔", "5": "✕", "6": "✖", "7": "✗", "8": "✘", "l": "●", "n": "■"},
}


def is_mostly_codes(text: str) -> bool:
    """Figures in a font with no map come as control codes, and may be too few to judge the font by."""
    return not text.isprintable() and len(text) > 3 and len(set(_CODE.findall(text))) > max(1, len(text) / 4)


def symbol(character: str, font: bytes) -> str:
    """Symbol fonts have their ticks and boxes in the places of letters."""
    name = font.replace(b" ", b"").replace(b"-", b"")
    signs = next((signs for family, signs in _TICKS.items() if family in name), {})
    return signs.get(chr(ord(character) & 0xFF), character)


def bullet(character: str, font: bytes) -> str:
    """Before a line's words, a dingbat that is no tick is a bullet, whichever letter's place it has."""
    if b"Wingdings" not in font and b"Dingbats" not in font:
        return character
    sign = symbol(character, font) if character <= "\xff" else character
    return "•" if sign <= "\xff" else sign


def with_ligatures_marked(text: str, text_page: int, font_of: Callable[[int], bytes]) -> str:
    """An unmapped ligature comes as a control code, or as whatever sign has its number: "pro-t"."""
    wrong, flat = set(), []
    for found in _ODD_SIGN.finditer(text):
        at = found.start()
        letter = at + 1 if text[at + 1 : at + 2].islower() else at - 1
        is_unnamed = is_unmapped(text_page, at) > is_unmapped(text_page, letter)
        if is_unnamed or _NO_LETTER.match(text[at]):
            if (text[at - 1].isalpha() and letter > at) or font_of(at) == font_of(letter):  # or it is a symbol
                wrong.add(at)
        elif text[at] in _FLAT and letter > at:
            flat.append(at)
    signs, letters = (ink_boxes(text_page, [at + step for at in flat]).tolist() for step in (0, 1))
    wrong.update(at for at, sign, letter in zip(flat, signs, letters, strict=True) if _is_letter_sized(sign, letter))
    return "".join(UNKNOWN if at in wrong else letter for at, letter in enumerate(text)) if wrong else text


def _is_letter_sized(sign: list[float], letter: list[float]) -> bool:
    width, height = letter[2] - letter[0], letter[1] - letter[3]
    reaches = sign[1] > letter[1] - 0.1 * height and sign[3] < letter[3] + 0.35 * height
    return reaches and sign[2] - sign[0] > 0.7 * width > 0 and sign[1] - sign[3] > 0.85 * height


def is_misnamed(text: str, stretches: Iterable[tuple[int, int]], text_page: int, is_sideways: bool) -> bool:
    """Whether the font of these stretches of the text has a wrong map, judged by some of its words."""
    words = (word for start, end in stretches for word in _WORD.finditer(text, start, end))
    telling = (word for word in islice(words, 10 * _SAMPLE) if _TELLING.search(word[0]))
    sample = list(islice(telling, _SAMPLE))
    if len(sample) < 2 or not _misshapen(sample, text_page, is_sideways):
        return False
    sample += islice(telling, 2 * _SAMPLE)
    return len(_misshapen(sample, text_page, is_sideways)) >= max(2, len(sample) / 3)


def _misshapen(words: list[re.Match[str]], text_page: int, is_sideways: bool) -> list[re.Match[str]]:
    boxes = ink_boxes(text_page, [at for word in words for at in range(*word.span())])
    edges = iter((boxes[:, 2::-2] if is_sideways else boxes[:, 1::2]).tolist())
    wrong = [word for word in words if _is_misshapen(word[0], list(islice(edges, len(word[0]))))]
    # A word that slants, or has a raised letter, proves nothing.
    return [word for word in wrong if np.ptp(origins(text_page, range(*word.span()))[:, 1 - is_sideways]) < 0.2]


def _is_misshapen(word: str, edges: list[list[float]]) -> bool:
    """`edges` are each letter's top and bottom. The first is passed over, as small capitals have a larger one."""
    if not word.isalpha() or not word.isascii():
        if len(_ACCENTS.findall(word)) >= max(3, 0.7 * len(word)) or len(set(MEANINGLESS.findall(word))) > 2:
            return True
        if _INNER_CAPITAL.search(word) and len(_ACCENTS.findall(word)) > 2:
            return True
        if _SOUP.search(word):
            heights = [top - bottom for top, bottom in edges]
            return any(
                height > 0.75 * max(heights) for sign, height in zip(word, heights, strict=True) if sign in _FLAT
            )
    for alike in _OF_ONE_HEIGHT:
        if group := [edges[at] for at in range(1, len(word)) if word[at] in alike]:
            tops, bottoms = zip(*group, strict=True)
            if max(max(tops) - min(tops), max(bottoms) - min(bottoms)) > 0.16 * (max(tops) - min(bottoms)):
                return True
    return False
