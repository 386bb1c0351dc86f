import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents import Block, Place, Reading, chunk
from h2o_pipeline.documents.outline import Outline

TEXT = st.lists(
    st.sampled_from(
        ["word", " ", " ", ". ", "\n", "\n\n", "港口疏浚", "。", "x" * 60, "1,200", "🙂", "A long plain sentence. " * 9]
    ),
    max_size=40,
).map("".join)


def count_tokens(text):
    """As uneven as a real tokenizer: up to four letters, or one other character, and two for the ends."""
    return 2 + len(re.findall(r"[a-zA-Z]{1,4}|\S", text))


def squeezed(text):
    return "".join(text.split())


@settings(max_examples=200)
@given(TEXT, st.lists(st.tuples(st.sampled_from(["page", "heading", "text", "text"]), TEXT)), st.integers(16, 128))
def test_prose_chunks_fit_quote_their_page_and_lose_nothing(title, steps, max_tokens):
    outline, page = Outline(), 1
    outline.turn_to(page=page)
    for kind, text in steps:
        if kind == "page":
            outline.turn_to(page=(page := page + 1))
        elif kind == "heading":
            outline.heading(text, len(text) % 3)
        else:
            outline.paragraph(text)
    chunks = chunk(Reading(title, tuple(outline.blocks)), count_tokens, max_tokens)
    for piece in chunks:
        assert count_tokens(piece.searchable_text) <= max_tokens
        assert piece.text.strip()
        assert piece.text in "\n\n".join(b.text for b in outline.blocks if b.place.page == piece.place.page)
    assert squeezed("".join(c.text for c in chunks)) == squeezed("".join(b.text for b in outline.blocks))


@settings(max_examples=150)
@given(TEXT, st.lists(TEXT, min_size=1, max_size=12), st.integers(24, 128))
def test_table_chunks_fit_and_lose_no_row_however_long_the_cells(heading, cells, max_tokens):
    outline = Outline()
    outline.grid([["Name", heading], *([f"row{index}", cell] for index, cell in enumerate(cells))], has_header=True)
    chunks = chunk(outline.reading(), count_tokens, max_tokens)
    assert all(count_tokens(piece.searchable_text) <= max_tokens for piece in chunks)
    header, *rows = outline.blocks[0].text.split("\n")
    assert squeezed(header) in squeezed("".join(piece.text for piece in chunks))
    assert squeezed("".join(piece.text.partition("\n")[2] for piece in chunks)) == squeezed("".join(rows))


def test_table_chunks_repeat_the_header_and_name_their_rows(read):
    reading = read("a.csv", "Stock\nItem,Row\n" + "".join(f"bolt,{number}\n" for number in range(3, 203)))
    chunks = chunk(reading, count_tokens, 64)
    assert len(chunks) > 10 and chunks[0].text.startswith("Stock\n\nItem | Row\n")
    for piece in chunks:
        first, last = piece.place.rows
        assert piece.text.endswith("Item | Row\n" + "\n".join(f"bolt | {n}" for n in range(first, last + 1)))


def test_small_blocks_merge_within_a_section_and_carry_its_path(read):
    reading = read("manual.md", "# Guide\n\n## Ports\n\nOne.\n\nTwo.\n\n## Disks\n\nThree.")
    assert [(piece.context, piece.text) for piece in chunk(reading, count_tokens, 100)] == [
        ("manual > Guide > Ports", "Guide\n\nPorts\n\nOne.\n\nTwo."),
        ("manual > Guide > Disks", "Disks\n\nThree."),
    ]


@pytest.mark.parametrize("sentence", ["The ferry leaves at seven. ", "渡轮早上七点离开港口。"])
def test_long_text_is_cut_between_sentences_and_keeps_its_heading(read, sentence):
    chunks = chunk(read("a.md", "# Times\n\n" + sentence * 100), count_tokens, 64)
    assert len(chunks) > 10 and chunks[0].text.startswith("Times\n\n" + sentence.strip())
    assert all(piece.text.endswith(sentence.strip()) for piece in chunks)


@pytest.mark.parametrize("field", ["page", "slide", "sheet", "part"])
def test_a_chunk_never_crosses_its_container(field):
    blocks = tuple(Block("Text.", Place(**{field: "ab"[n] if field in ("sheet", "part") else n})) for n in range(2))
    assert [piece.place for piece in chunk(Reading("", blocks), count_tokens, 100)] == [b.place for b in blocks]


def test_a_chunk_has_the_boxes_of_its_own_blocks():
    blocks = tuple(Block(f"n{n} " + "word " * 20, Place(1, boxes=((0, n / 10, 1, 1),))) for n in range(9))
    chunks = chunk(Reading("", blocks), count_tokens, 64)
    assert 1 < len(chunks) < 9
    for piece in chunks:
        assert [round(box[1] * 10) for box in piece.place.boxes] == list(map(int, re.findall(r"n(\d)", piece.text)))


def test_text_is_counted_little_more_than_once():
    text, counted = "The ferry leaves the harbour at seven. " * 80, []
    blocks = tuple(Block(text, Place(page)) for page in range(1, 21))
    chunk(Reading("Ferries", blocks), lambda piece: counted.append(len(piece)) or count_tokens(piece), 256)
    assert sum(counted) < 1.3 * 20 * len(text)
