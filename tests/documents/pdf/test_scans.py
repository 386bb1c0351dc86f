import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from h2o_pipeline.documents import read_scanned_pages
from tests.documents.making import lines_at, pdf, picture, text_of

WARRANTY = "The warranty lasts thirty months from delivery"


def mapped(drawn, meanings):
    """A page whose second line is in a font with these meanings for its codes. Code 1 draws the ligature fi."""
    pairs = " ".join(f"<{ord(code):02X}> <{ord(meaning):04X}>" for code, meaning in meanings.items())
    table = f"1 begincodespacerange <00> <FF> endcodespacerange {len(meanings)} beginbfchar {pairs} endbfchar"
    drawing = f"BT /G 12 Tf 50 700 Td (Order lI0O-17) Tj /F 12 Tf 0 -40 Td ({drawn}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 600 400 750] /Contents 4 0 R "
        "/Resources << /Font << /F 5 0 R /G << /Subtype /Type1 /BaseFont /Courier >> >> >> >>",
        f"<< /Length {len(drawing)} >> stream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 6 0 R /Encoding << /Differences [1 /fi] >> >>",
        f"<< /Length {len(table)} >> stream\n{table}\nendstream",
    ]
    body = "".join(f"{number} 0 obj {text} endobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF"


def shifted(by):
    return mapped(WARRANTY, {letter: chr(ord(letter) + by) for letter in WARRANTY if letter != " "})


GARBLED = [
    *((shifted(by), WARRANTY) for by in (-29, 1, 3, 0xA0)),
    *(
        (mapped("A net pro\\001t of 7 at \\001rst", {"\1": sign}), "A net profit of 7 at first")
        for sign in "-\ufffd\x1f"
    ),
]


@pytest.mark.parametrize("content", [content for content, _ in GARBLED], ids=range(len(GARBLED)))
def test_a_font_that_misnames_its_letters_waits_for_ocr(read, content):
    reading = read("a.pdf", content, ocr=False)
    assert (reading.blocks, reading.unread_pages) == ((), (1,))


@pytest.mark.long
@pytest.mark.parametrize(("content", "right"), GARBLED, ids=range(len(GARBLED)))
def test_ocr_replaces_only_what_is_garbled(read, content, right):
    assert text_of(read("a.pdf", content)) == f"Order lI0O-17\n\n{right}"


@pytest.mark.parametrize("font", ["Helvetica", "Times-Italic", "Courier"])
def test_code_part_numbers_and_other_languages_are_not_taken_for_garbled(read, font):
    lines = ["XKCD-77Q ZDUUDQW BRT/9 WKLUW", "x_y=f(a)&&b->c; s.t,'u' #$%&", "Þórður sá æðarfugl, l'été-ci où ça"]
    pages = [[(50, 200, line, font, 10)] for line in lines]
    assert read("a.pdf", pdf(*pages), ocr=False).unread_pages == ()


@pytest.mark.long
def test_a_page_of_control_codes_is_read_whole(read):
    codes = {letter: chr(3 + at) for at, letter in enumerate(dict.fromkeys(WARRANTY))}
    assert WARRANTY in text_of(read("a.pdf", mapped(WARRANTY, codes)))


def pasted(image, x, y, width):
    return lambda canvas: canvas.drawImage(ImageReader(image), x, y, width, width * image.height / image.width)


def test_a_pasted_scan_is_read_in_its_place_and_once_over_both_passes(read, write):
    slip = pasted(picture("Approved limit 7,800", size=(600, 130)), 50, 600, 240)
    content = pdf([(50, 100, "See the slip."), slip, (50, 300, "Signed.")])
    first = read("a.pdf", content, ocr=False)
    (later,) = read_scanned_pages(write("a.pdf", content), first.unread_pages).blocks
    assert (text_of(first), later.text) == ("See the slip.\n\nSigned.", "Approved limit 7,800")
    assert 0.18 < later.place.boxes[0][1] < 0.25


@pytest.mark.long
def test_a_pasted_scan_is_read_between_the_typed_lines(read):
    slip = pasted(picture("Approved limit 7,800", size=(600, 130)), 50, 600, 240)
    reading = read("a.pdf", pdf([(50, 100, "See the slip."), slip, (50, 300, "Signed.")]))
    assert [block.text for block in reading.blocks] == ["See the slip.", "Approved limit 7,800", "Signed."]


def test_logos_and_photographs_do_not_wait_for_ocr(read):
    logo = pasted(picture("Brindle Paper Limited", size=(500, 130)), 50, 740, 150)
    photograph = pasted(Image.linear_gradient("L"), 50, 300, 200)
    assert read("a.pdf", pdf([logo, photograph, *lines_at(50, 200, ["Dear Ada,"])]), ocr=False).unread_pages == ()
