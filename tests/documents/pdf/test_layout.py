import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from h2o_pipeline.documents.pdf.fonts import bullet
from tests.documents.making import PAGE, lines_at, pdf, text_of
from tests.documents.pdf.making import rule


def lines_read(read, page):
    return [line for line in text_of(read("a.pdf", pdf(page), ocr=False)).split("\n") if line]


def cells(y, xs, texts):
    return [(x, y, text) for x, text in zip(xs, texts, strict=True)]


def statement(details):
    page = cells(100, (50, 150, 400, 500), ["Date", "Details", "Out", "Balance"])
    for day in range(1, 4):
        y = 85 + day * (12 * len(details) + 12) + 3 * len(details) ** 0.5
        page += [(50, y, f"{day} Mar"), *lines_at(150, y - 6 * (len(details) - 1), details)]
        page += cells(y, (400, 500), ["10.00", f"90{day}.00"])
    return page


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_row_is_one_row_when_its_cells_are_centred_in_its_height(read, count):
    details = ["Card payment", "Corner Shop", "High Street", "Leeds"][:count]
    assert lines_read(read, statement(details)) == [
        "Date | Details | Out | Balance",
        *(f"{day} Mar | {' '.join(details)} | 10.00 | 90{day}.00" for day in range(1, 4)),
    ]


def test_a_sparse_page_that_is_drawn_a_letter_at_a_time_has_whole_words(read):
    page = statement(["Card payment", "Corner Shop"])
    letters = [
        (x + stringWidth(text[:at], "Helvetica", 10), y, letter)
        for x, y, text in page
        for at, letter in enumerate(text)
    ]
    assert lines_read(read, letters) == lines_read(read, page)


def test_a_group_names_all_its_columns_though_their_names_wrap(read):
    xs = range(200, 500, 50)
    page = [(250, 100, "Male"), (400, 100, "Female"), *cells(112, (250, 300, 400, 450), ["Under", "Over"] * 2)]
    page += cells(124, (50, *xs), ["Offence", *["All", "age", "age"] * 2])
    page += cells(140, (50, *xs), ["Theft", *"312945"]) + cells(152, (50, *xs), ["Fraud", *"523716"])
    names = [f"{group} {name}" for group in ("Male", "Female") for name in ("All", "Under age", "Over age")]
    assert lines_read(read, page)[0].split(" | ") == ["Offence", *names]


def test_a_cell_that_runs_under_the_next_is_parted_from_it(read):
    names = ["MENA", "MOLLE", "VALSANGIO BLANCO", "PISONI", "REMON", "SPATOLA"]
    x = 47 + stringWidth(names[2], "Helvetica", 10)
    page = [cell for at, name in enumerate(names) for cell in cells(100 + 14 * at, (50, x, 300), [name, "JUAN", "25"])]
    assert lines_read(read, page) == [f"{name} | JUAN | 25" for name in names]


def test_tables_of_figures_side_by_side_are_read_one_after_the_other(read):
    page = [
        cell
        for at in range(6)
        for cell in cells(100 + at % 3 * 14, (50 + at // 3 * 250, 100 + at // 3 * 250), [f"{at}", f"10{at}"])
    ]
    assert lines_read(read, page) == [f"{at} | 10{at}" for at in range(6)]


def test_a_row_without_a_value_stays_a_row_where_all_labels_are_in_small_letters(read):
    page = [*cells(100, (50, 200), ["apples", "5"]), (50, 114, "pears"), *cells(128, (50, 200), ["plums", "7"])]
    assert lines_read(read, page + cells(142, (50, 200), ["figs", "9"])) == [
        "apples | 5",
        "pears",
        "plums | 7",
        "figs | 9",
    ]


def test_a_ruled_table_is_not_joined_to_the_rules_just_above_it(read):
    page = [rule(40, 60, 420, 60), rule(40, 97, 420, 97), rule(260, 60, 260, 97)]
    page += cells(80, (50, 110, 160, 270, 380), ["Present", "217", "40", "For", "129"])
    page += [rule(50, y, 400, y) for y in range(100, 161, 20)] + [rule(x, 100, x, 160) for x in (50, 200, 300, 400)]
    rows = [["Name", "Province", "Vote"], ["Abdala", "Salta", "Yes"], ["Arena", "Santa Fe", "No"]]
    page += [cell for at, row in enumerate(rows) for cell in cells(114 + 20 * at, (55, 205, 305), row)]
    assert lines_read(read, page)[-3:] == [" | ".join(row) for row in rows]


@pytest.mark.parametrize(("end", "right"), [(8, "☒ Gift"), (5, "Gift")])
def test_a_lone_box_counts_if_it_holds_a_tick_and_not_an_arrow(read, end, right):
    def box(canvas):
        y = PAGE[1] - 201
        canvas.rect(50, y, 10, 10, stroke=0, fill=1)
        path = canvas.beginPath()
        path.moveTo(52, y + 5)
        path.lineTo(54, y + 2)
        path.lineTo(58, y + end)
        canvas.drawPath(path)

    assert lines_read(read, [box, (65, 200, "Gift")]) == [right]


def test_a_dingbat_before_a_line_is_a_bullet_or_a_tick():
    assert [bullet(sign, b"ABCDEF+Wingdings-Regular") for sign in "\x99Øü"] == ["•", "•", "✓"]
    assert bullet("Ø", b"Arial") == "Ø"


def test_numbered_items_need_no_space_after_the_number(read):
    assert lines_read(read, lines_at(50, 200, ["4.Sign the form", "5.Pay the fee"])) == [
        "4.Sign the form",
        "5.Pay the fee",
    ]


@pytest.mark.parametrize(("title", "waits"), [("VöÅtÜt ÄtÑâxwt", (1,)), ("Cámara ÉLÈVES généré", ())])
def test_accented_capitals_inside_words_show_a_wrong_map(read, title, waits):
    assert read("a.pdf", pdf([(50, 100, title)]), ocr=False).unread_pages == waits
