from h2o_pipeline.documents import Block, Place
from h2o_pipeline.documents.locating import locate
from h2o_pipeline.documents.types import Table
from h2o_pipeline.server.ui.preview import LENGTH, Rows, start_for, stretch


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
