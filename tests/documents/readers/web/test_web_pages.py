import base64
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.source import Source
from h2o_pipeline.errors import DocumentError
from tests.documents.making import picture, saved, tables_of, text_of, zipped


def reading_of(content, name="a.html", **options):
    return read_source(Source(content.encode() if isinstance(content, str) else content, name, **options))


def lines_of(content, name="a.html"):
    return [block.text for block in reading_of(content, name).blocks]


def book(chapter, **parts):
    index = (
        '<package><manifest><item id="a" href="text/a.xhtml"/></manifest><spine><itemref idref="a"/></spine></package>'
    )
    container = '<container><rootfile full-path="book.opf"/></container>'
    return zipped({"META-INF/container.xml": container, "book.opf": index, "text/a.xhtml": chapter, **parts})


def mail(html):
    message = EmailMessage()
    message["From"] = "ida@example.com"
    message.set_content(html, subtype="html")
    return message


HOLDERS = {"a.html": str, "a.md": str, "a.epub": book, "a.eml": lambda html: mail(html).as_bytes()}
AS_SHOWN = {
    "<s>30</s>60 days, <del>1</del>2, <span style='text-decoration: line-through'>3</span>4": "60 days, 2, 4",
    "<style>.old{text-decoration:line-through}</style><b class=old>30</b>60": "60",
    "10<sup>5</sup> H<sub>2</sub>O 1<sup>st</sup> 2<span style='vertical-align:super'>3</span>": "10⁵ H₂O 1st 2³",
    "420<sup><a href='#n'>2</a></sup> 7<a class=footnote-ref href='#n'>3</a>": "420[2] 7[3]",
    "2<sup>2<sup>3</sup></sup>": "2^(2³)",
    "2¼, 2<sup>1</sup>/<sub>4</sub>, 2<span class=frac>1/4</span>": "2¼, 2¹/₄, 2 1/4",
    "$19<span class=cents>99</span> in 20<span>24</span>": "$19 99 in 2024",
    "<math><mn>2</mn><mfrac><mn>1</mn><mn>4</mn></mfrac><mo>+</mo><msup><mi>x</mi><mn>5</mn></msup></math>": (
        "2 1/4+x⁵"
    ),
    "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>": "(a+1)/(√(2))",
    "<input type=radio id=answer1> Yes <input type=radio checked> No": "☐ Yes ☒ No",
    "Hurt? Yes <input type=radio checked> No <input type=radio>": "Hurt? ☒ Yes ☐ No",
    "<label>Yes <input type=checkbox checked></label><label for=n>No</label><input id=n type=checkbox>": "☒ Yes ☐ No",
    "Size <select><option>S<option selected>M</select> Name <input value=Ida><input type=hidden value=x>": (
        "Size M Name Ida"
    ),
}


@pytest.mark.parametrize("name", HOLDERS)
@pytest.mark.parametrize("markup", AS_SHOWN)
def test_numbers_and_fields_read_as_they_are_shown(name, markup):
    assert lines_of(HOLDERS[name](f"<p>{markup}</p>"), name)[-1] == AS_SHOWN[markup]


def test_markdown_and_restructured_text_have_marks_of_their_own():
    reading = reading_of("~~30~~60 days\n\n- [x] paid\n- [ ] sent", "a.md")
    assert text_of(reading) == "60 days\n\n- ☒ paid\n\n- ☐ sent"
    assert "“30”" in reading.warnings[0]
    assert lines_of(r"10\ :sup:`5` in :del:`30`\ 60 ``:sub:`1` ``", "a.rst") == ["10⁵ in 60 :sub:`1`"]


@pytest.mark.parametrize(
    ("markup", "markers"),
    [
        ("<ol start=0><li>x<li value=7>x<li><p>x</ol>", "0. 7. 8."),
        ("<ol reversed><li>x<li>x<li>x</ol>", "3. 2. 1."),
        ("<ol type=I start=49><li>x<ol type=a start=26><li>x<li>x</ol><li>x</ol>", "XLIX. z. aa. L."),
        ("<style>ol{list-style:lower-roman}</style><ol><li><h2>x</h2><ul><li>x</ul></ol>", "i. -"),
        ("<ol style='list-style: none'><li>x</ol>", "-"),
        ("<style>li::before{content:counters(n,'.')}</style><ol><li>x<li>x<ol><li>x</ol></ol>", "1. 2. 2.1."),
    ],
)
def test_a_list_has_the_numbers_that_a_browser_shows(markup, markers):
    assert lines_of(markup) == [f"{marker} x" for marker in markers.split()]


def test_a_merged_cell_gives_its_value_to_each_column():
    rows = "<tr><th colspan=3>Plans<tr><th rowspan=2>Plan<th colspan=2>Help<tr><th>Mail<th>Phone"
    reading = reading_of(f"<table>{rows}<tr><td>Pro<td colspan=2>Yes<tr><td>Free<td><s>1</s>2<td>No</table>")
    assert text_of(reading) == "Plans\n\nPlan | Help Mail | Help Phone\nPro | Yes | Yes\nFree | 2 | No"
    grid = "+---+---+---+\n| a | b | c |\n+===+===+===+\n| d e   | f |\n+---+---+   +\n| g | h |   |\n+---+---+---+"
    assert tables_of(reading_of(grid, "a.rst"))[0].rows == (("d e", "d e", "f"), ("g", "h", "f"))


@pytest.mark.parametrize(
    "markup",
    [
        "<h3>Returns</h3><div hidden>21 days</div>",
        "<b role=tab id=t>Returns</b><hr><div role=tabpanel aria-labelledby=t hidden>21 days</div>",
        "<details><summary>Returns</summary>21 days</details>",
        "<button aria-controls=a>Returns</button><div id=a hidden>21 days</div>",
        "<button>Returns</button><div style='display: none'>21 days</div>",
        "<style>.c{display:none}</style><div class=faq><h3>Returns</h3><div class=c>21 days</div></div>",
        "<h3 onclick='go()'>Returns</h3><div aria-hidden=true hidden>21 days</div>",
    ],
)
def test_a_folded_answer_is_read_and_hidden_text_is_not(markup):
    around = "<div class=cookie-bar>We use cookies</div><h1>Help</h1><p hidden>Secret<p style='left:-9999px'>Far</p>"
    around += "<button>Print</button><hr>"
    menu = "<button aria-expanded=false class=menu-toggle>Menu</button><nav hidden><a href=/>Home</a></nav>"
    assert lines_of(menu + around + markup) == ["Help", "Returns", "21 days"]


def test_each_tab_is_read_under_its_own_label():
    tabs = "<ul class=nav-tabs><li><a href=#m>Monthly</a><li><a href=#y>Yearly</a></ul>"
    assert lines_of(f"{tabs}<div id=m>£9</div><div id=y hidden>£90</div>") == ["Monthly", "£9", "Yearly", "£90"]


def test_much_hidden_text_and_a_page_that_scripts_draw_are_warned_of():
    assert "hidden text" in reading_of(f"<p>{'Seen. ' * 20}</p><p hidden>{'Unseen. ' * 50}").warnings[0]
    shell = "<body><script src=a.js></script><noscript>Turn on JavaScript.</noscript><div id=root></div>"
    assert "drawn by scripts" in reading_of(f"<h1>Shop</h1>{shell}").warnings[0]
    with pytest.raises(DocumentError, match="drawn by scripts"):
        reading_of(shell)
    assert not reading_of("<script src=a.js></script><p>Closed today.").warnings


def test_text_beside_the_marked_article_is_kept():
    page = "<header><h1>Tides</h1></header><article>The tide turns twice a day.</article><div>Fee: 4</div>"
    assert lines_of(page) == ["Tides", "The tide turns twice a day.", "Fee: 4"]


@pytest.mark.parametrize(
    "tag", ["<font size=2>", *(pytest.param(tag, marks=pytest.mark.long) for tag in ("<ul><li>", "<table><tr><td>"))]
)
def test_tags_that_are_never_closed_lose_nothing(tag):
    text = text_of(reading_of("".join(f"{tag}line {n}<br>" for n in range(3000)) + "10<sup>5</sup>"))
    assert text.count("line") == 3000 and text.endswith("10⁵")


def test_a_chapter_takes_its_styles_from_the_book_and_closes_its_empty_tags():
    chapter = '<link rel="stylesheet" href="../css"/><title/><p><del/>10<span class="c1">5</span></p>'
    assert lines_of(book(chapter, css=".c1 { vertical-align: super }"), "a.epub") == ["10⁵"]


def saved_page(html):
    page = EmailMessage()
    page["From"], page["Subject"] = "<Saved by Blink>", "Pool"
    page.set_content(html, subtype="html", headers=["Content-Location: https://example.com/a/"])
    return page


def test_a_saved_page_reads_as_the_page_with_the_frames_of_its_article():
    page = saved_page("<nav><a href=/>Home</a><iframe src=cid:ad></iframe></nav><p>Opens at six.<iframe src=cid:x>")
    page.add_related("<p>Buy now", subtype="html", cid="<ad>")
    page.add_related("<p>Shut on Sundays.", subtype="html", cid="<x>")
    reading = reading_of(page.as_bytes(), "page")
    assert (reading.format, reading.title, text_of(reading)) == ("mhtml", "Pool", "Opens at six.\n\nShut on Sundays.")


def with_picture(kind):
    data = saved(picture("Door code 5518"), format="PNG")
    if kind == "html":
        return f"<p>See <img src='data:image/png;base64,{base64.b64encode(data).decode()}'>"
    if kind == "epub":
        return book("<p>See <img src='../p'/>", p=data)
    message = mail("<p>See <img src='cid:p'>") if kind == "eml" else saved_page("<p>See <img src='../p.png'>")
    message.add_related(data, "image", "png", cid="<p>", headers=["Content-Location: https://example.com/p.png"])
    return message.as_bytes()


@pytest.mark.parametrize("kind", ["html", "epub", "eml", "mhtml"])
def test_a_picture_inside_the_file_waits_for_ocr(kind):
    reading = reading_of(with_picture(kind), f"a.{kind}", ocr=False)
    assert (reading.unread_pages, reading.warnings, reading.blocks[-1].text) == ((1,), (), "See")


@pytest.mark.long
def test_the_text_of_a_picture_follows_its_paragraph(read):
    assert text_of(read("a.eml", with_picture("eml"))).endswith("See\n\nPicture: Door code 5518")


def test_a_picture_outside_the_file_is_not_opened(write):
    path = write("outside.png", saved(picture("Door code 5518"), format="PNG"))
    assert not reading_of(f"<p>See <img src='{path}'><img src='{path.as_uri()}'>", ocr=False).unread_pages


TAGS = ("p", "div", "b", "li", "ol", "table", "tr", "td", "th", "caption", "h2", "pre", "sup", "label", "details")
SOUP = st.sampled_from(
    [*(f"<{end}{tag}>" for tag in TAGS for end in ("", "/")), "<input type=radio>", "<td colspan=2>"]
)


@settings(max_examples=100)
@given(st.lists(st.lists(SOUP, max_size=4), min_size=1, max_size=12))
def test_no_word_is_lost_in_any_soup_of_tags(tags):
    text = text_of(reading_of("".join(f"{''.join(some)} w{chr(97 + at)}w " for at, some in enumerate(tags))))
    assert all(f"w{chr(97 + at)}w" in text for at in range(len(tags)))


@pytest.mark.parametrize("display", ["flex", "inline-flex", "grid"])
def test_the_children_of_a_flex_or_grid_box_never_run_together(display):
    assert lines_of(f"<div style='display: {display}'><b>Qty 2</b><b>45.00</b></div>") == ["Qty 2 45.00"]
