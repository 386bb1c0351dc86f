import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.typography import Run, written


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([("10", "plain"), ("5", "raised"), (" cells", "plain")], "10⁵ cells"),
        ([("10", "plain"), ("-", "raised"), ("3", "raised")], "10⁻³"),
        ([("H", "plain"), ("2", "lowered"), ("O", "plain")], "H₂O"),
        ([("1", "plain"), ("st", "raised")], "1st"),
        ([("2", "plain"), ("n+1", "raised")], "2^(n+1)"),
        ([("is ", "plain"), ("30", "struck"), (" 60 days", "plain")], "is 60 days"),
    ],
)
def test_runs_are_written_as_they_look(runs, text):
    assert written([Run(*run) for run in runs], []) == text


@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from(["raised", "lowered", "struck"]), st.integers(0, 999))))
def test_numbers_in_different_looks_never_run_together(triples):
    for before, look, after in triples:
        text = written([Run(str(before)), Run("77", look), Run(str(after))], [])
        assert re.findall(r"\d+", text) == [str(before), str(after)]


def test_struck_text_is_named_in_a_warning():
    outline = Outline()
    outline.paragraph(written([Run("30", "struck"), Run("60 days")], outline.struck))
    assert outline.reading().warnings == ("Struck-out text was left out: “30”.",)
