import pytest
from PIL import Image

from h2o_pipeline.documents import read_scanned_pages
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits
from tests.documents.making import pdf, picture, saved, text_of, zipped

LINES = ("The ferry leaves the harbour at seven", "and returns before the evening tide.")
SENTENCE = " ".join(LINES)


@pytest.fixture(scope="module")
def mixed():
    scan = picture(*LINES, size=(1000, 600))
    return pdf([(50, 200, "A typed page.")], [scan], [(50, 40, "Received 3 May"), scan])


def test_ocr_is_decided_page_by_page(read, mixed):
    blocks = [(block.place.page, block.text) for block in read("a.pdf", mixed).blocks]
    assert blocks == [(1, "A typed page."), (2, SENTENCE), (3, "Received 3 May"), (3, SENTENCE)]


def test_scans_can_be_left_for_later(read, write, mixed):
    first = read("a.pdf", mixed, ocr=False)
    assert (text_of(first), first.unread_pages, first.format) == ("A typed page.", (2, 3), "pdf")
    later = read_scanned_pages(write("stored", mixed), [2], name="a.pdf")
    assert [(block.place.page, block.text) for block in later.blocks] == [(2, SENTENCE)]
    with pytest.raises(DocumentError, match="has no page 9"):
        read_scanned_pages(write("a.pdf", mixed), [9])


@pytest.mark.parametrize(
    ("degrees", "corner"),
    [
        (90, (0, 1)),
        *(pytest.param(*each, marks=pytest.mark.long) for each in [(180, (1, 1)), (270, (1, 0)), (3, (0, 0))]),
    ],
)
def test_the_orientation_is_found_and_boxes_stay_where_the_text_is(read, degrees, corner):
    image = picture(*LINES, size=(1100, 400)).rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor="white")
    (block,) = read("a.png", saved(image, format="PNG")).blocks
    assert block.text == SENTENCE
    ((left, top, right, bottom),) = block.place.boxes
    assert (round((left + right) / 2), round((top + bottom) / 2)) == corner


@pytest.mark.long
def test_each_page_of_a_tiff_is_read(read):
    content = saved(picture("First sheet"), format="TIFF", save_all=True, append_images=[picture("Second sheet")])
    blocks = [(block.place.page, block.text) for block in read("fax", content).blocks]
    assert blocks == [(1, "First sheet"), (2, "Second sheet")]


@pytest.mark.long
def test_black_text_on_a_transparent_ground_is_read(read):
    image = Image.new("RGBA", (1000, 300), "black")
    image.putalpha(picture("Clear glass").convert("L").point(lambda value: 255 - value))
    assert text_of(read("a.png", saved(image, format="PNG"))) == "Clear glass"


@pytest.mark.long
def test_a_long_screenshot_is_read_in_strips_with_no_line_twice(read):
    lines = [f"Stop {number}" for number in range(10, 50)]
    assert text_of(read("a.png", saved(picture(*lines, size=(300, 2500)), format="PNG"))).split()[1::2] == [
        line[-2:] for line in lines
    ]


def test_a_picture_in_an_archive_waits_for_ocr_too(read):
    content = zipped({"note.png": saved(picture("Harbour dues"), format="PNG")})
    waiting = read("a.zip", content, ocr=False)
    assert (waiting.blocks, waiting.unread_pages) == ((), (1,))
    assert [(block.place.part, block.text) for block in read("a.zip", content).blocks] == [("note.png", "Harbour dues")]


def test_a_picture_without_text_is_reported(read):
    with pytest.raises(DocumentError, match=r"blank\.png holds no text"):
        read("blank.png", saved(picture(), format="PNG"))


@pytest.mark.parametrize("ocr", [True, False])
def test_too_many_pixels_are_refused(read, ocr):
    with pytest.raises(DocumentError, match="--max-image-megapixels"):
        read("a.png", saved(Image.new("1", (2000, 2000)), format="PNG"), limits=Limits(max_image_megapixels=3), ocr=ocr)


def test_a_scanned_page_without_text_is_named(read):
    reading = read("a.pdf", pdf([(50, 200, "Typed.")], [picture()]))
    assert reading.warnings == ("Page 2 of a.pdf is a picture in which OCR found no text.",)
