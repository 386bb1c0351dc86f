from datetime import date

import pptx
import pytest
from lxml import etree
from pptx.chart.data import BubbleChartData, CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from tests.documents.making import saved
from tests.documents.readers.office.making import LINKS, lines, reading

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


@pytest.fixture
def deck():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1])
    return deck


def chart_of(deck, kind, categories, values, **options):
    data = CategoryChartData(**options)
    data.categories = categories
    data.add_series("Full", values)
    return deck.slides[0].shapes.add_chart(kind, 0, 0, 99, 99, data).chart


def test_slides_leave_out_struck_text_and_raise_powers(deck):
    paragraph = deck.slides[0].placeholders[1].text_frame.paragraphs[0]
    for text, looks in (("30", {"strike": "sngStrike"}), ("60 of 10", {}), ("5", {"baseline": "30000"})):
        (run := paragraph.add_run()).text = text
        run._r.get_or_add_rPr().attrib.update(looks)
    assert lines(saved(deck)) == ["60 of 10⁵"]


def test_bullets_are_numbered_as_the_layout_says(deck):
    style = deck.slide_layouts[1].placeholders[1]._element.find(f".//{DRAWING}lstStyle")
    for name, kind, start in (("lvl1pPr", "arabicPeriod", "3"), ("lvl2pPr", "alphaLcParenR", "1")):
        etree.SubElement(etree.SubElement(style, DRAWING + name), DRAWING + "buAutoNum", type=kind, startAt=start)
    for level in (0, 1, 1, 0, 1):
        paragraph = deck.slides[0].placeholders[1].text_frame.add_paragraph()
        paragraph.text, paragraph.level = "x", level
    assert lines(saved(deck)) == ["3. x", "a) x", "b) x", "4. x", "a) x"]


def test_a_merged_cell_of_a_slide_is_in_each_column(deck):
    table = deck.slides[0].shapes.add_table(2, 3, 0, 0, 99, 99).table
    for index, text in enumerate(["Plan", "Mail", "Phone", "Pro", "Yes"]):
        table.cell(*divmod(index, 3)).text = text
    table.cell(1, 1).merge(table.cell(1, 2))
    assert lines(saved(deck)) == ["Plan | Mail | Phone", "Pro | Yes | Yes"]


def test_a_chart_has_its_dates_and_percentages(deck):
    chart_of(deck, XL_CHART_TYPE.LINE, [date(2026, 1, 1), date(2026, 2, 1)], (0.62, 0.71), number_format="0%")
    assert lines(saved(deck)) == ["| Full", "2026-01-01 | 62%", "2026-02-01 | 71%"]


def test_an_axis_gives_its_unit_but_does_not_round(deck):
    chart = chart_of(deck, XL_CHART_TYPE.LINE, ["May", "June"], (0.625, 0.7))
    chart.value_axis.tick_labels.number_format = "0%"
    assert lines(saved(deck))[1:] == ["May | 62.5%", "June | 70%"]


def test_a_pie_has_the_shares_that_it_shows(deck):
    chart_of(deck, XL_CHART_TYPE.PIE, ["Rent", "Wages"], (10, 30)).plots[0].series[0].data_labels.show_percentage = True
    assert lines(saved(deck))[1:] == ["Rent | 10 | 25%", "Wages | 30 | 75%"]


def test_bubbles_have_their_places_and_sizes(deck):
    data = BubbleChartData()
    data.add_series("Shops").add_data_point(260, 7150, 3)
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.BUBBLE, 0, 0, 99, 99, data)
    assert lines(saved(deck)) == ["X | Shops | Size", "260 | 7150 | 3"]


def test_comments_of_both_kinds_stand_on_their_slide(deck):
    def attach(owner, kind, xml):
        part = Part(PackURI(f"/ppt/{kind}.xml"), "application/xml", deck.part.package, xml.encode())
        owner.part.relate_to(part, f"{LINKS}/{kind}")

    reply = '<reply authorId="0"><txBody><p><r><t>Yes.</t></r></p></txBody></reply>'
    attach(deck, "commentAuthors", '<x><cmAuthor id="0" name="Ida"/></x>')
    attach(deck.slides[0], "comments", f"<x><cm><text>Sure?</text>{reply}</cm></x>")
    found = [(block.place.slide, block.text) for block in reading(saved(deck)).blocks]
    assert found == [(1, "Comment: Sure?"), (1, "Comment by Ida: Yes.")]
