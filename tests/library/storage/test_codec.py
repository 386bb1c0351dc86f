from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.documents import Block, Place, Table
from h2o_pipeline.library.storage import codec


def tuples(items):
    return st.lists(items, max_size=3).map(tuple)


cells = st.one_of(
    st.none(),
    st.text(),
    st.integers(),
    st.floats(allow_nan=False),
    st.booleans(),
    st.datetimes(),
    st.dates(),
    st.times(),
    st.timedeltas(),
)
places = st.builds(
    Place,
    page=st.none() | st.integers(1),
    rows=st.none() | st.tuples(st.integers(1), st.integers(1)),
    headings=tuples(st.text()),
    boxes=tuples(st.tuples(*[st.floats(0, 1)] * 4)),
)
tables = st.builds(Table, tuples(st.text()), tuples(tuples(cells)), tuples(st.integers(1)))


@given(st.builds(Block, st.text(), places, st.none() | tables, st.booleans()))
def test_any_block_comes_back_with_the_same_values_and_types(block):
    stored = codec.load_block(codec.dump_block(block))
    assert stored == block
    if block.table:
        assert [list(map(type, row)) for row in stored.table.rows] == [list(map(type, row)) for row in block.table.rows]
