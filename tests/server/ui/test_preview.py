from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.tables.frames import frames_of
from h2o_pipeline.documents import Block, Place
from h2o_pipeline.documents.locating import locate
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.types import Table
from h2o_pipeline.server.ui.preview import LENGTH, Rows, lean, start_for, stretch


def test_reading_on_goes_through_a_paragraph_that_is_longer_than_a_stretch_once():
    blocks, start, read = [Block("".join(f"{number} " for number in range(LENGTH)))], 0, ""
    while start is not None:
        shown = stretch(blocks, start, None)
        read, start = read + "".join(part.before for part in shown.parts), shown.later
    assert read == blocks[0].text


def test_a_row_far_down_a_table_is_marked_below_its_header():
    text = "\n".join(["Item | Price", *(f"Item {number} | {number}" for number in range(2000))])
    blocks = [Block(text, table=Table(("Item", "Price"), ()))]
    span = locate(blocks, "Item 1500 | 1500", Place())
    (rows,) = stretch(blocks, start_for(span), span).parts
    assert isinstance(rows, Rows) and rows.header == ("Item", "Price")
    assert [cells for cells, quoted in rows.rows if quoted] == [["Item 1500", "1500"]]


@given(st.lists(st.lists(st.text("a| ", max_size=5).map(str.strip), min_size=2, max_size=2), min_size=1, max_size=5))
def test_a_bar_inside_a_cell_does_not_shift_its_row(cells):
    written = [[" ".join(first.split()), "12%", " ".join(second.split()), "z"] for first, second in cells]
    outline = Outline()
    outline.grid([["A | B", "Rate", "C", "D"], *written], has_header=True)
    (rows,) = stretch([lean(block) for block in outline.blocks], 0, None).parts
    ((_, lines),) = frames_of("a.csv", outline.blocks)
    assert [shown for shown, _ in rows.rows] == [line.written for line in lines] == written
