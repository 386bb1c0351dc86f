"""What only the whole document can tell: running headers, headings, hyphenated words, and tables that go on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.pdf.layout import Paragraph
from h2o_pipeline.documents.pdf.tables import BROKEN_WORD, Grid
from h2o_pipeline.documents.tables import Row, could_be_header, is_value

Pages = Mapping[int, list[Paragraph | Grid]]

_FEWEST_REPEATS = 3
_LONGEST_RUNNING_TEXT = 250
_LONGEST_HEADING = 120
_LARGEST_PAGE_OFFSET = 500  # between a page's place in the file and the number printed on it
_PAGE_NUMBER = re.compile(r"(?:page |[-–] ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d+| ?[-–])?", re.IGNORECASE)
# "Chapter 3" and "Invoice 7" may count with the pages too, and are content.
_LABEL = re.compile(r"(?!page|seite|p[aá]gina)\w+ (?:no\.? ?|#)?", re.IGNORECASE)
_CAPITALS = re.compile(r"[A-ZÀ-ӿ ,&()/'’–—-]{5,}:?")  # words alone, in a script that has small letters too
_CONTINUED = re.compile(r"^.{0,80}\bcont(?:inued|'?d|\.)\W*$", re.IGNORECASE)
_FOOT = 0.7  # of the page's height
_SYMBOL_FONT_BULLET = re.compile("^[\uf000-\uf8ff] ?")


def outline_of(pages: Pages) -> Outline:
    pages = _with_headers_carried(_without_running_text(pages))
    paragraphs = [item for items in pages.values() for item in items if isinstance(item, Paragraph)]
    sizes: Counter[float] = Counter()
    for paragraph in paragraphs:
        sizes[paragraph.size] += len(paragraph.text) if paragraph.size else 0
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    rows = [row for items in pages.values() for item in items if isinstance(item, Grid) for row in item.rows]
    mend = _word_mender(
        [paragraph.text for paragraph in paragraphs] + [str(cell) for row in rows for cell in row.cells]
    )
    outline = Outline()
    for number, items in pages.items():
        outline.turn_to(page=number)
        for item in items:
            if isinstance(item, Grid):
                outline.table([_mended(row, mend) for row in item.rows], item.has_header)
            elif _is_heading(item, body_size):
                outline.heading(mend(item.text), _level(item), item.boxes)
            else:
                outline.paragraph(_SYMBOL_FONT_BULLET.sub("• ", mend(item.text)), item.boxes)
    return outline


def _mended(row: Row, mend: Callable[[str, bool], str]) -> Row:
    cells = list(map(str, row.cells))
    return replace(row, cells=[mend(cell, True) for cell in cells]) if BROKEN_WORD in "".join(cells) else row


def _own(items: list[Paragraph | Grid]) -> list[Paragraph | Grid]:
    return [item for item in items if isinstance(item, Grid) or not item.is_comment]


def _with_headers_carried(pages: Pages) -> Pages:
    """A table that opens a page takes the header of the one that closed the page before, if it is the rest of it."""
    carried = {number: list(items) for number, items in pages.items()}
    for number, items in carried.items():
        before = _own(carried.get(number - 1, []))
        margins = {re.sub(r"\d+", "", item.text) for item in before if isinstance(item, Paragraph) and item.in_margin}
        last = next((item for item in reversed(before) if isinstance(item, Grid) or not item.in_margin), None)
        for index, item in enumerate(items):
            if isinstance(item, Grid) and isinstance(last, Grid) and _goes_on(last, item):
                rows = [replace(last.rows[0], box=item.rows[0].box), *item.rows]
                rows = [replace(row, number=at) for at, row in enumerate(rows, last.rows[-1].number)]
                items[index] = replace(item, rows=rows, has_header=True, starts_bold=last.starts_bold)
            if isinstance(item, Grid) or not (re.sub(r"\d+", "", item.text) in margins or _CONTINUED.search(item.text)):
                break
    return carried


def _goes_on(table: Grid, rest: Grid) -> bool:
    header, first, last = table.rows[0], rest.rows[0], table.rows[-1]
    if not table.columns or len(table.columns) != len(rest.columns) or header.cells == first.cells:
        return False
    if not all(a[0] < b[1] and b[0] < a[1] for a, b in zip(table.columns, rest.columns, strict=True)):
        return False
    if not (table.has_header or could_be_header(header.cells)):
        return False
    if not could_be_header(first.cells):
        return not rest.has_header
    # A row of words is a header if it looks like one, or stands where figures did.
    has_figures = any(is_value(a) and b and not is_value(b) for a, b in zip(last.cells, first.cells, strict=False))
    is_sure = (table.has_header or table.is_ruled) and bool(last.box and last.box[3] > _FOOT)
    return is_sure and not (rest.starts_bold or rest.has_header or has_figures)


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
        if item.in_margin or (len(items) > 1 and _PAGE_NUMBER.fullmatch(item.text) and item is _own(items)[-1])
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


def _word_mender(texts: list[str]) -> Callable[..., str]:
    """The document's own words tell "long-term" from "docu-ment".

    Where they do not, the hyphen goes from prose, and stays in a cell, as tables are seldom hyphenated.
    """
    whole = " ".join(texts)
    tokens = set(whole.lower().split()) if BROKEN_WORD in whole else ()
    words = {token.strip(".,;:!?()[]\"“”'") for token in tokens}

    def mend_word(word: str, in_cell: bool) -> str:
        start, *ends = word.split(BROKEN_WORD)
        for end in ends:
            head, tail = re.split(r"\W", start.lower())[-1], re.split(r"\W", end.lower())[0]
            both_are_words = in_cell or (min(len(head), len(tail)) > 2 and head in words and tail in words)
            is_compound = f"{head}-{tail}" in words or (head + tail not in words and both_are_words)
            start += "-" * (is_compound or not (head + tail).isalpha()) + end
        return start

    def mend(text: str, in_cell: bool = False) -> str:
        if BROKEN_WORD not in text:
            return text
        return " ".join(mend_word(word, in_cell) if BROKEN_WORD in word else word for word in text.split(" "))

    return mend
