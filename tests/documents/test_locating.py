from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.documents import Block, Place
from h2o_pipeline.documents.locating import boxes_of, locate, marked
from h2o_pipeline.documents.types import Table


def found(blocks, quote, place=None):
    span = locate(blocks, quote, place or Place())
    return span and [(part.block, blocks[part.block].text[part.start : part.end]) for part in marked(blocks, span)]


@given(st.lists(st.text("ab é\n", max_size=12), min_size=1, max_size=5), st.data())
def test_any_stretch_of_the_text_is_found_again_whatever_its_white_space(texts, data):
    whole = "\n".join(texts)
    start = data.draw(st.integers(0, len(whole)))
    words = whole[start : data.draw(st.integers(start, len(whole)))].split()
    span = locate([Block(text) for text in texts], "  ".join(words), Place())
    assert ("".join(whole[slice(*span)].split()) if span else "") == "".join(words)


def test_of_words_that_stand_twice_those_at_the_cited_place_win():
    blocks = [Block("Pay within 30 days.", Place(page)) for page in (1, 2, 3)]
    assert found(blocks, "within 30 days", Place(2)) == [(1, "within 30 days")]


def test_words_that_are_not_there_are_not_found():
    assert found([Block("Pay within 30 days.")], "within 60 days") is None


def test_a_later_row_is_found_without_its_repeated_header_and_has_its_own_box():
    boxes = tuple((0, line / 10, 1, line / 10 + 0.1) for line in range(3))
    table = Block("Fruit | Price\nPear | 3\nPlum | 4", Place(1, boxes=boxes), Table(("Fruit", "Price"), ()))
    (part,) = marked([table], locate([table], "Fruit | Price\nPlum | 4", Place(1)))
    assert boxes_of(table, part) == boxes[2:]
