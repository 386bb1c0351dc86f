import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.documents.making import pdf, text_of
from tests.documents.pdf.making import annotation, rule

PLAIN, RAISED, LOWERED = (10, 0), (6, 4), (6, -2)


def line(*pieces):
    """Each piece is a text, or a text with its size and rise."""
    items, x = [], 50
    for piece in pieces:
        text, (size, rise) = (piece, PLAIN) if isinstance(piece, str) else piece
        items.append((x, 200 - rise, text, "Helvetica", size))
        x += stringWidth(text, "Helvetica", size)
    return items


def after(text):
    return 50 + stringWidth(text, "Helvetica", 10)


@pytest.mark.parametrize(
    ("pieces", "right"),
    [
        (["At most 10", ("5", RAISED), " cells"], "At most 10⁵ cells"),
        (["At most 10", ("5", (10, 4)), ", or so"], "At most 10⁵, or so"),
        (["Pure H", ("2", LOWERED), "O here"], "Pure H₂O here"),
        ([("2", RAISED), "2019 is restated"], "²2019 is restated"),
        (["On the 1", ("st", RAISED), " of May"], "On the 1st of May"),
        (["Add 2", ("1", RAISED), "/", ("4", (6, 0)), " cups"], "Add 2 1/4 cups"),
        (["Room 4", ("12", (8, 0)), " is free"], "Room 412 is free"),
    ],
)
def test_raised_and_lowered_figures_never_join_a_number(read, pieces, right):
    assert text_of(read("a.pdf", pdf(line(*pieces)))) == right


def test_a_mark_that_is_drawn_last_is_still_a_mark(read):
    number, mark = line("The fine is 420", ("2", RAISED))
    assert text_of(read("a.pdf", pdf([number, (50, 400, "Later."), mark]))).startswith("The fine is 420²")


@pytest.mark.parametrize(("size", "above", "below"), [(7, 196, 204), (10, 193, 207)])
def test_a_stacked_fraction_is_written_with_a_slash(read, size, above, below):
    x, digit = after("Use 2") + 1, stringWidth("1", "Helvetica", size)
    page = [(50, 200, "Use 2"), (x + digit / 2, above, "3", "Helvetica", size), (x, below, "16", "Helvetica", size)]
    page += [rule(x, 197.5, x + 2 * digit, 197.5), (x + 2 * digit + 3, 200, "inch bolts")]
    assert text_of(read("a.pdf", pdf(page))) == "Use 2 3/16 inch bolts"


@pytest.mark.parametrize("is_drawn", [True, False])
def test_struck_text_is_left_out_with_a_warning(read, is_drawn):
    left, right = after("Notice is "), after("Notice is 30")
    quad = [left, 608, right, 608, left, 598, right, 598]
    strike = (
        rule(left, 197, right, 197) if is_drawn else annotation("StrikeOut", quad[4:6] + quad[2:4], QuadPoints=quad)
    )
    reading = read("a.pdf", pdf([(50, 200, "Notice is 3060 days."), strike]))
    assert (text_of(reading), reading.warnings) == ("Notice is 60 days.", ("Struck-out text was left out: “30”.",))


def test_a_page_that_is_all_struck_out_is_not_taken_for_a_scan(read):
    struck = [item for y in range(200, 500, 20) for item in [(50, y, "Void"), rule(50, y - 3, after("Void"), y - 3)]]
    reading = read("a.pdf", pdf([(50, 200, "Kept.")], struck), ocr=False)
    assert (text_of(reading), reading.unread_pages) == ("Kept.", ())


def test_underlines_sums_and_grid_lines_change_nothing(read):
    page = [(50, 200, "120"), rule(50, 202, after("120"), 202), (50, 212, "450")]
    page += [(100, 300, "Target 80"), rule(50, 297, 400, 297)]
    reading = read("a.pdf", pdf(page))
    assert (text_of(reading).split(), reading.warnings) == (["120", "450", "Target", "80"], ())


@pytest.mark.parametrize(
    ("start", "foot", "right"),
    [
        ("It rose by 10", "3 Estimate.", "It rose by 10 [3] in the year that ended in May.\n\n[3] Estimate."),
        ("It rose by 10", "4 Estimate.", "It rose by 10³ in"),
        ("It rose by 10", "3 Annual report", "It rose by 10³ in"),
        ("It rose by 5 m", "3 Estimate.", "It rose by 5 m³ in"),
        ("It rose by 2 × 10", "3 Estimate.", "It rose by 2 × 10³ in"),
    ],
)
def test_a_raised_figure_is_a_footnote_mark_if_a_note_begins_with_it(read, start, foot, right):
    page = line(start, ("3", RAISED), " in the year that ended in May.")
    assert text_of(read("a.pdf", pdf([*page, (50, 700, foot, "Helvetica", 8)]))).startswith(right)
