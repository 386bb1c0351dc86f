import json

from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.summaries.extraction import strings_of


@given(st.lists(st.text('ab",[]\\\n é', max_size=5), max_size=4), st.sampled_from([None, 1]), st.integers(0, 60))
def test_a_list_that_is_cut_anywhere_gives_its_first_strings(strings, indent, cut):
    written = json.dumps(strings, indent=indent)
    first = list(strings_of(written[:cut]))
    assert first == strings[: len(first)]
    assert list(strings_of(written)) == strings
