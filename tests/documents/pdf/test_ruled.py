import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.platypus import Table

from h2o_pipeline.documents.pdf.geometry import Frame, Rule, Span
from h2o_pipeline.documents.pdf.layout import Grid, lay_out
from tests.documents.making import pdf, tables_of, text_of
from tests.documents.pdf.making import rule

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")
LINES = ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")


def table(rows, *style, x=50, y=600):
    def draw(canvas):
        drawn = Table(rows, style=list(style))
        drawn.wrapOn(canvas, 0, 0)
        drawn.drawOn(canvas, x, y)

    return draw


@pytest.mark.parametrize("rules", [GRID, LINES])
@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_cells_are_kept_together_by_their_rules(read, rules, align):
    rows = [["Service", "What is\nincluded", "Price"], ["Night call-\nout", "Travel,\nLabour and\nParts", "180"]]
    rows += [["Check", "Gas test and\nReport", "95"], ["New\nThermostat", "Fitting", "240"]]
    page = [(50, 60, "Before."), table(rows, rules, ("VALIGN", (0, 0), (-1, -1), align)), (50, 230, "After.")]
    assert text_of(read("a.pdf", pdf(page))).split("\n") == [
        *("Before.", "", "Service | What is included | Price", "Night call-out | Travel, Labour and Parts | 180"),
        *("Check | Gas test and Report | 95", "New Thermostat | Fitting | 240", "", "After."),
    ]


def test_a_merged_cell_gives_its_value_wherever_it_reaches(read):
    rows = [["Plan", "Support", ""], ["", "Mail", "Phone"], ["Basic", "Yes", "No"], ["Pro", "Included", ""]]
    page = [(55 + 80 * x, 214 + 20 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row)]
    page += [rule(130 if y == 220 else 50, y, 290, y) for y in range(200, 281, 20)]
    page += [*(rule(x, 200, x, 280) for x in (50, 130, 290)), rule(210, 220, 210, 260)]
    (found,) = tables_of(read("a.pdf", pdf(page)))
    assert found.header == ("Plan", "Support Mail", "Support Phone")
    assert found.rows == (("Basic", "Yes", "No"), ("Pro", "Included", "Included"))


def test_rows_without_rules_between_them_stay_apart(read):
    rows = [["Item", "Cost"], ["Desk", "210"], ["Chair", "85"], ["Lamp", "30"]]
    style = [("BOX", *GRID[1:]), ("LINEAFTER", *GRID[1:]), ("LINEBELOW", (0, 0), (-1, 0), 1, "black")]
    assert text_of(read("a.pdf", pdf([table(rows, *style)]))).split("\n") == [" | ".join(row) for row in rows]


@pytest.mark.parametrize("style", [[GRID], []])
def test_tables_side_by_side_are_separate(read, style):
    staff, vans = [["Name", "Pay"], ["Ana", "410"], ["Bo", "390"]], [["Van", "Miles"], ["Red", "880"], ["Blue", "120"]]
    found = tables_of(read("a.pdf", pdf([table(staff, *style), table(vans, *style, x=200)])))
    assert [each.rows for each in found] == [(("Ana", 410), ("Bo", 390)), (("Red", 880), ("Blue", 120))]


@pytest.mark.parametrize("style", [[GRID], []])
def test_a_header_is_carried_on_to_the_rest_of_its_table_alone(read, style):
    parts = [[["Item", "Cost"], ["Desk", "210"]], [["Sofa", "850"], ["Lamp", "30"]], [["Town", "Size"], ["Hull", "7"]]]
    found = tables_of(read("a.pdf", pdf(*([table(rows, *style, y=60)] for rows in parts))))
    assert [(each.header, len(each.rows)) for each in found] == [
        (("Item", "Cost"), 1),
        (("Item", "Cost"), 2),
        (("Town", "Size"), 1),
    ]


def rules(step):
    ends = st.tuples(st.integers(0, 5), st.integers(0, 2), st.integers(3, 5))
    return st.lists(ends.map(lambda at: Rule(at[0] * step[0], at[1] * step[1], at[2] * step[1])), max_size=10).map(
        sorted
    )


WORDS = st.tuples(st.sampled_from(["12", "Total", "and on", "Cut-", "אבג"]), st.integers(0, 9), st.integers(0, 9))


@settings(max_examples=200)
@given(st.lists(WORDS, min_size=1, max_size=40), rules((26, 90)), rules((90, 26)))
def test_no_arrangement_of_rules_loses_text(placed, levels, uprights):
    spans = [
        Span(text, 45 * x + 2, 13 * y + 1, 45 * x + 2 + 5 * len(text), 13 * y + 12, 10, order=order)
        for order, (text, x, y) in enumerate(placed)
    ]
    found = "".join(
        "".join(cell for row in item.rows for cell in row.cells) if isinstance(item, Grid) else item.text
        for item in lay_out([(Frame(600, 800, levels=tuple(levels), uprights=tuple(uprights)), spans)])
    )
    given_text = "".join(span.text for span in spans)
    assert all(found.count(letter) >= given_text.count(letter) for letter in set(given_text) if letter.isalnum())
