"""What only the whole document can tell: its running headers, its headings, and its hyphenated words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.pdf.layout import BROKEN_WORD, Grid, Paragraph

Pages = Mapping[int, list[Paragraph | Grid]]

_FEWEST_REPEATS = 3
_LONGEST_RUNNING_TEXT = 250
_LONGEST_HEADING = 120
_LARGEST_PAGE_OFFSET = 500  # between a page's place in the file and the number printed on it
_PAGE_NUMBER = re.compile(r"(?:page |[-–] ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d+| ?[-–])?", re.IGNORECASE)
# "Chapter 3" and "Invoice 7" may count with the pages too, and are content.
_LABEL = re.compile(r"(?!page|seite|p[aá]gina)\w+ (?:no\.? ?|#)?", re.IGNORECASE)
_CAPITALS = re.compile(r"[A-ZÀ-ӿ ,&()/'’–—-]{5,}:?")  # words alone, in a script that has small letters too
_SYMBOL_FONT_BULLET = re.compile("^[\uf000-\uf8ff] ?")


def outline_of(pages: Pages) -> Outline:
    pages = _without_running_text(pages)
    paragraphs = [item for items in pages.values() for item in items if isinstance(item, Paragraph)]
    sizes: Counter[float] = Counter()
    for paragraph in paragraphs:
        sizes[paragraph.size] += len(paragraph.text) if paragraph.size else 0
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    mend = _word_mender(paragraphs)
    outline = Outline()
    for number, items in pages.items():
        outline.turn_to(page=number)
        for item in items:
            if isinstance(item, Grid):
                outline.table(item.rows, item.has_header)
            elif _is_heading(item, body_size):
                outline.heading(mend(item.text), _level(item), item.boxes)
            else:
                outline.paragraph(_SYMBOL_FONT_BULLET.sub("• ", mend(item.text)), item.boxes)
    return outline


def _is_heading(paragraph: Paragraph, body_size: float) -> bool:
    text = paragraph.text
    stressed = paragraph.bold or (text.isupper() and bool(_CAPITALS.fullmatch(text)))
    stands_out = paragraph.size > 1.15 * body_size > 0 or (stressed and paragraph.size >= 0.95 * body_size)
    if not stands_out or len(text) > _LONGEST_HEADING or text.endswith((",", ";")) or text.startswith(("(", "•")):
        return False
    return sum(map(str.isalpha, text)) >= 2 and not (text.endswith(".") and (text.count(" ") > 7 or not paragraph.bold))


def _level(heading: Paragraph) -> int:
    """Only the order of levels matters. Larger is higher, and capitals are above other text of their size."""
    return -2 * round(heading.size) - heading.text.isupper()


def _without_running_text(pages: Pages) -> Pages:
    """Page numbers go. What repeats in the margins is kept once, as it may say whose document this is."""
    in_margins = [
        (number, item)
        for number, items in pages.items()
        for item in items
        if isinstance(item, Paragraph) and len(item.text) <= _LONGEST_RUNNING_TEXT
        if item.in_margin or (item is items[-1] and len(items) > 1 and _PAGE_NUMBER.fullmatch(item.text))
    ]
    repeats = defaultdict(list)
    for number, paragraph in in_margins:
        for key in _repeat_keys(paragraph, number):
            repeats[key].append((number, paragraph))
    dropped = set()
    for found in repeats.values():
        numbers = sorted({number for number, _ in found})
        is_page_number = _PAGE_NUMBER.fullmatch(found[0][1].text)
        if is_page_number and len(numbers) > 1:
            dropped.update(found)
        elif any(last - first <= 6 for first, last in zip(numbers, numbers[_FEWEST_REPEATS - 1 :], strict=False)):
            is_rare = len(numbers) < len(pages) / 2
            dropped.update((page, item) for page, item in found[1:] if not _is_content(item, pages[page], is_rare))
    return {
        number: [item for item in items if isinstance(item, Grid) or (number, item) not in dropped]
        for number, items in pages.items()
    }


def _is_content(paragraph: Paragraph, page: list[Paragraph | Grid], is_rare: bool) -> bool:
    """It is all that the page has, or is a caption such as "(in millions)" that several tables share."""
    return len(page) == 1 or (is_rare and any(a is paragraph and isinstance(b, Grid) for a, b in pairwise(page)))


def _repeat_keys(paragraph: Paragraph, page: int) -> Iterator[object]:
    """Equal for text in one margin that is the same, or differs in a number that counts with the pages."""
    text, at_foot = paragraph.text, paragraph.boxes[0][1] > 0.15
    yield text, at_foot
    if text.endswith(".") and not at_foot:  # a sentence that opens its page
        return
    for found in re.finditer(r"\b[1-9]\d{0,3}\b", text):
        before, after = text[: found.start()], text[found.end() :]
        if abs(offset := int(found[0]) - page) <= _LARGEST_PAGE_OFFSET and not _LABEL.fullmatch(before):
            yield before, offset, after, at_foot


def _word_mender(paragraphs: list[Paragraph]) -> Callable[[str], str]:
    """The document's own words tell "long-term" from "docu-ment"."""
    if not any(BROKEN_WORD in paragraph.text for paragraph in paragraphs):
        return str
    tokens = set(" ".join(paragraph.text for paragraph in paragraphs).lower().split())
    words = {token.strip(".,;:!?()[]\"“”'") for token in tokens}

    def mend_word(word: str) -> str:
        start, _, end = word.partition(BROKEN_WORD)
        end = end.replace(BROKEN_WORD, "")
        head, tail = re.split(r"\W", start.lower())[-1], re.split(r"\W", end)[0]
        both_are_words = min(len(head), len(tail)) > 2 and head in words and tail in words
        is_compound = f"{head}-{tail}" in words or (head + tail not in words and both_are_words)
        return f"{start}-{end}" if is_compound else start + end

    def mend(text: str) -> str:
        if BROKEN_WORD not in text:
            return text
        return " ".join(mend_word(word) if BROKEN_WORD in word else word for word in text.split(" "))

    return mend
