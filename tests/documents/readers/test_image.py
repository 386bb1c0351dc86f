import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.image import add_picture
from h2o_pipeline.documents.source import Source
from h2o_pipeline.settings import Limits
from tests.documents.making import picture, saved

NOTE = saved(picture("Account LJ-55821", size=(500, 120)), format="PNG")


def speckled(side):
    return Image.fromarray(np.random.default_rng(0).integers(0, 255, (side, side, 3), np.uint8))


def outline_with(*pictures, **options):
    outline = Outline()
    outline.turn_to(slide=2)
    for data in pictures:
        add_picture(outline, Source(b"", "a.pptx", **options), data)
    return outline


def test_a_picture_is_read_once_and_labelled_and_restarts_the_clock():
    signs = []
    (block,) = outline_with(NOTE, NOTE, keep_alive=lambda: signs.append(1)).blocks
    assert (block.text, block.place.slide, block.place.boxes, signs) == ("Picture: Account LJ-55821", 2, (), [1])


def test_a_picture_makes_its_document_wait_for_ocr_and_an_icon_does_not():
    assert outline_with(NOTE, ocr=False).unread_pages == {1}
    assert outline_with(saved(speckled(64), format="PNG"), ocr=False).unread_pages == set()


@pytest.mark.long
def test_a_photograph_adds_nothing():
    outline = outline_with(saved(speckled(30).resize((600, 600), Image.Resampling.BICUBIC), format="JPEG"))
    assert (outline.blocks, outline.warnings) == ([], [])


@pytest.mark.long
def test_a_table_in_a_picture_stays_a_table():
    image = picture(size=(800, 300))
    for y, row in enumerate([("Part", "Count", "Price"), ("Bolt", "12", "340"), ("Hinge", "75", "910")]):
        for x, cell in enumerate(row):
            ImageDraw.Draw(image).text((40 + 260 * x, 40 + 70 * y), cell, "black", ImageFont.load_default(36))
    label, table = outline_with(saved(image, format="PNG")).blocks
    assert (label.text, table.table.rows, table.place.boxes) == (
        "Picture:",
        (("Bolt", 12, 340), ("Hinge", 75, 910)),
        (),
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (NOTE[: len(NOTE) // 2], "is damaged"),
        (b"\1\0\0\0" + bytes(36) + b" EMF" + bytes(900), "EMF"),
        (saved(Image.new("1", (2000, 2000)), format="PNG"), "--max-image-megapixels"),
    ],
    ids=["cut off", "drawing", "huge"],
)
def test_a_picture_that_cannot_be_read_is_a_warning(data, cause):
    (warning,) = outline_with(data, limits=Limits(max_image_megapixels=3)).warnings
    assert warning.startswith("A picture in a.pptx") and cause in warning
