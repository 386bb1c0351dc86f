"""Notices fonts that name other letters than they draw, from the shapes alone, so that no language is preferred.

In a real word, capitals are of one height, and so are a, c, e and their like. Under a wrong map they are not.
"""

import re
from collections.abc import Iterable
from itertools import islice

from pypdfium2 import PdfTextPage, raw

from h2o_pipeline.documents.pdf.native import address, ink_boxes

UNKNOWN = "\ufffd"
"""Stands for a glyph that does not say what it is."""

MEANINGLESS = re.compile("[\x00-\x08\x0e-\x1b\x80-\x9f\ue000-\uf8ff\ufffd]")
LIGATURE = re.compile(rf"[^\W\d]{UNKNOWN}[^\W\d]|{UNKNOWN}[^\W\d]{{2}}|[^\W\d]{{2}}{UNKNOWN}")

_OF_ONE_HEIGHT = (frozenset("ABCDEFGHIKLMNOPRSTUVWXYZ"), frozenset("acemnorsuvwx"))
_FLAT = "-.,'\"_=~`"
_ACCENTS = re.compile("[\xc0-\u02af]")
_WORD = re.compile(r"[^ \r\n]{3,14}")
_ODD_SIGN = re.compile(r"[^a-zA-Z \r\n\ufffe](?:(?=[a-z]{2})|(?<=[a-z].)(?=[a-z])|(?<=[a-z]{2}[^ -~]))")
_NO_LETTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ue000-\uf002\uf100-\uf8ffƟƩƫ]")  # the last are Calibri's
_SAMPLE = 8  # words
_TICKS = {
    b"Wingdings2": {"£": "☐", "*": "☐", "Q": "☒", "R": "☒", "S": "☒", "T": "☒", "P": "✓"},
    b"Wingdings": {"¨": "☐", "o": "☐", "p": "☐", "x": "☒", "ý": "☒", "þ": "☒", "ü": "✓", "û": "✗"},
    b"ZapfDingbats": {"3": "✓", "4": "✔", "5": "✕", "6": "✖", "7": "✗", "8": "✘", "l": "●", "n": "■"},
}


def symbol(character: str, font: bytes) -> str:
    """Symbol fonts have their ticks and boxes in the places of letters."""
    name = font.replace(b" ", b"").replace(b"-", b"")
    signs = next((signs for family, signs in _TICKS.items() if family in name), {})
    return signs.get(chr(ord(character) & 0xFF), character)


def with_ligatures_marked(text: str, text_page: PdfTextPage) -> str:
    """An unmapped ligature comes as a control code, or as whatever sign has its number: "pro-t"."""
    found = [match.start() for match in _ODD_SIGN.finditer(text)]
    wrong = {at for at in found if _NO_LETTER.match(text[at])}
    for at in found:
        letter = at + 1 if text[at + 1 : at + 2].islower() else at - 1
        if raw.FPDFText_HasUnicodeMapError(text_page, at) > 0 and not raw.FPDFText_HasUnicodeMapError(
            text_page, letter
        ):
            wrong.add(at)
    flat = [at for at in found if text[at] in _FLAT and text[at + 1 : at + 2].islower()]
    signs, letters = (ink_boxes(address(text_page.raw), [at + step for at in flat]).tolist() for step in (0, 1))
    for at, sign, letter in zip(flat, signs, letters, strict=True):
        if all(sign[high] - sign[low] > 0.85 * (letter[high] - letter[low]) > 0 for high, low in ((1, 3), (2, 0))):
            if sign[1] > letter[1] - 0.1 * (letter[1] - letter[3]) and sign[3] < letter[3] + 0.35 * (
                letter[1] - letter[3]
            ):
                wrong.add(at)  # it is as large as a letter, and stands as one
    return "".join(UNKNOWN if at in wrong else letter for at, letter in enumerate(text)) if wrong else text


def is_misnamed(text: str, stretches: Iterable[tuple[int, int]], text_page: PdfTextPage, is_sideways: bool) -> bool:
    """Whether the font of these stretches of the text has a wrong map, judged by some of its words."""
    words = (word for start, end in islice(stretches, 4 * _SAMPLE) for word in _WORD.finditer(text, start, end))
    verdicts = (_is_misshapen(word, address(text_page.raw), is_sideways) for word in words)
    wrong = seen = 0
    for verdict in islice((verdict for verdict in verdicts if verdict is not None), 2 * _SAMPLE):
        wrong, seen = wrong + verdict, seen + 1
        if seen == _SAMPLE // 2 and not wrong:
            break
    return wrong >= max(2, 0.4 * seen)


def _is_misshapen(word: re.Match[str], text_page: int, is_sideways: bool) -> bool | None:
    """None if it has nothing to compare. The first letter is passed over, as small capitals have a larger one."""
    letters = word[0]
    if len(_ACCENTS.findall(letters)) >= max(3, 0.7 * len(letters)) or len(MEANINGLESS.findall(letters)) > 2:
        return True
    groups = [[at for at, letter in enumerate(letters) if at and letter in alike] for alike in _OF_ONE_HEIGHT]
    groups = [group for group in groups if len({letters[at] for at in group}) > 1]
    is_soup = len({letter for letter in letters if letter in "!\"#$%&'()*+,-./"}) > max(2, len(letters) / 2)
    if not groups and not is_soup:
        return None
    boxes = ink_boxes(text_page, range(*word.span()))
    edges = (boxes[:, [2, 0]] if is_sideways else boxes[:, [1, 3]]).tolist()
    height = max(top - bottom for top, bottom in edges)
    if is_soup and any(top - bottom > 0.6 * height for at, (top, bottom) in enumerate(edges) if letters[at] in _FLAT):
        return True
    sides = (side for group in groups for side in zip(*(edges[at] for at in group), strict=True))
    return any(max(side) - min(side) > 0.15 * height for side in sides) if groups else None
