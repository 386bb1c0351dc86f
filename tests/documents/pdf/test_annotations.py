import pytest

from h2o_pipeline.documents import read_scanned_pages
from tests.documents.making import pdf, picture, saved, text_of
from tests.documents.pdf.making import annotation, attachment, value


def tick(x, is_ticked):
    return lambda canvas: canvas.acroForm.checkbox(is_ticked, name=f"at {x}", x=x, y=598, size=10)


def radio(x, is_chosen):
    return lambda canvas: canvas.acroForm.radio(f"at {x}", is_chosen, name="one", x=x, y=598, size=10)


def drawn(x, is_ticked):
    def draw(canvas):
        canvas.rect(x, 598, 10, 10)
        if is_ticked:
            canvas.lines([(x, 598, x + 10, 608), (x, 608, x + 10, 598)])

    return draw


@pytest.mark.parametrize("box", [tick, radio, drawn])
@pytest.mark.parametrize("offset", [-14, 21])
def test_a_tick_comes_before_its_label_on_whichever_side_it_stands(read, box, offset):
    page = [
        (50, 200, "Injured?"),
        (150, 200, "Yes"),
        (220, 200, "No"),
        box(150 + offset, False),
        box(220 + offset, True),
    ]
    assert text_of(read("a.pdf", pdf(page))) == "Injured? ☐ Yes ☒ No"


def test_every_value_stands_beside_its_label(read):
    fields = {
        "Policy number of the person insured": {"FT": "/Tx", "V": "PX-40417"},
        "Country in which the car is kept": {"FT": "/Ch", "Ff": 1 << 17, "Opt": [["no", "Norway"]], "V": "no"},
        "Extras that the policy is to cover": {"FT": "/Ch", "Ff": 1 << 21, "Opt": ["A", "B", "C"], "V": ["A", "C"]},
        "Code that only the office may see": {"FT": "/Tx", "V": "hidden", "F": 2},
    }
    page = [(50, 200 + 20 * at, label) for at, label in enumerate(fields)]
    for at, (label, keys) in enumerate(fields.items()):
        page.append(annotation("Widget", [250, 595 - 20 * at, 400, 611 - 20 * at], T=label, **keys))
    assert text_of(read("a.pdf", pdf(page))).replace("\n\n", "\n").split("\n") == [
        "Policy number of the person insured | PX-40417",
        "Country in which the car is kept | Norway",
        "Extras that the policy is to cover | A, C",
        "Code that only the office may see",
    ]


def test_text_typed_onto_a_blank_takes_its_place(read):
    page = [(50, 200, "I, ________________, agree."), annotation("FreeText", [60, 597, 140, 611], Contents="Ada Quill")]
    assert text_of(read("a.pdf", pdf(page))) == "I, Ada Quill, agree."


def test_a_comment_has_its_author_page_and_box(read):
    quad = [50, 609, 70, 609, 50, 597, 70, 597]
    note = annotation("Highlight", [50, 597, 70, 609], QuadPoints=quad, T="Ren", Contents="Now 1,325")
    *_, block = read("a.pdf", pdf([(50, 200, "One.")], [(50, 200, "Rent is 1,400."), note])).blocks
    assert (block.text, block.place.page) == ("Comment by Ren on “Rent”: Now 1,325", 2)
    assert block.place.boxes[0] == pytest.approx((50 / 600, 191 / 800, 70 / 600, 203 / 800), abs=0.001)


def test_an_xfa_form_is_warned_of(read):
    def xfa(canvas):
        canvas._doc.Catalog.AcroForm = value({"Fields": [], "XFA": []})

    assert "is an XFA form" in read("a.pdf", pdf([(50, 200, "Please wait..."), xfa])).warnings[0]


def test_attached_files_are_read_or_warned_of(read):
    page = [
        (50, 200, "Cover."),
        attachment("terms.txt", b"Pay in May."),
        attachment("a.bin", bytes(range(9)) * 9, True),
    ]
    reading = read("a.pdf", pdf(page))
    assert [(block.place.part, block.text) for block in reading.blocks] == [
        (None, "Cover."),
        ("terms.txt", "Pay in May."),
    ]
    assert "a.pdf/a.bin" in reading.warnings[0]


@pytest.mark.long
def test_an_attached_scan_is_read_once_over_both_passes(read, write):
    content = pdf([(50, 200, "Cover."), attachment("slip.png", saved(picture("Harbour dues"), format="PNG"))])
    first = read("a.pdf", content, ocr=False)
    second = read_scanned_pages(write("a.pdf", content), first.unread_pages)
    assert [block.text for block in (*first.blocks, *second.blocks)] == ["Cover.", "Harbour dues"]
