import pytest

from h2o_pipeline.documents.preview import Picture, draw
from h2o_pipeline.errors import DocumentError
from tests.documents.highlights import highlight_in
from tests.documents.making import pdf, picture, saved

TWICE = pdf([(60, 100, "Pay in ten days. Thank you."), (60, 500, "Pay in ten days. Thank you.")])
BOX = (0.05, 0.6, 0.9, 0.65)


def highlight(tmp_path, content, *about):
    (tmp_path / "file").write_bytes(content)
    return highlight_in(draw(Picture(tmp_path / "file", *about)))


def test_only_the_quoted_words_are_highlighted_where_they_were_read(tmp_path):
    box = highlight(tmp_path, TWICE, "pdf", 1, "Pay in  ten days", (BOX,))
    assert box == pytest.approx((0.1, 0.613, 0.22, 0.628), abs=0.01)


@pytest.mark.parametrize(
    ("format", "content"),
    [("pdf", pdf([picture("Pay")])), ("image", saved(picture("Pay"), format="PNG"))],
    ids=["pdf", "png"],
)
def test_a_scan_has_no_text_of_its_own_so_the_box_that_was_read_is_highlighted(tmp_path, format, content):
    assert highlight(tmp_path, content, format, 1, "Pay", (BOX,)) == pytest.approx(BOX, abs=0.015)


def test_a_page_that_is_not_there_is_a_clear_error(tmp_path):
    with pytest.raises(DocumentError, match="Page 2 is locked, damaged or not there"):
        highlight(tmp_path, TWICE, "pdf", 2)
