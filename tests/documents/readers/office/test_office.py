from datetime import date

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits
from tests.documents.making import ole, saved, tables_of, text_of, zipped

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="urn:compatibility"'
OPEN = 'xmlns:office="urn:office" xmlns:text="urn:text" xmlns:table="urn:table" xmlns:draw="urn:draw"'


def links(targets):
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    entries = (f'<Relationship Id="{name}" Type="{kind}/{name}" Target="{to}"/>' for name, to in targets.items())
    return f"<Relationships>{''.join(entries)}</Relationships>"


def word_file(body, **parts):
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": links({"officeDocument": "word/document.xml"}),
            "word/_rels/document.xml.rels": links({name: f"{name}.xml" for name in parts}),
            "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
            **{f"word/{name}.xml": f"<w:{name} {WORD}>{xml}</w:{name}>" for name, xml in parts.items()},
        }
    )


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def test_word_gives_headings_lists_tables_and_its_header(read):
    document = docx.Document()
    document.add_heading("Lease", 0)
    document.add_heading("Rent", 1)
    document.add_paragraph("Pay monthly.", style="List Number")
    document.add_paragraph("Pay on time.", style="List Number")
    table = document.add_table(3, 2)
    for (row, column), text in {(0, 0): "Unit", (0, 1): "Rent", (1, 0): "Flat", (1, 1): "900", (2, 1): "950"}.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.sections[0].header.paragraphs[0].text = "Acme Lettings"
    reading = read("a.docx", saved(document))
    assert [block.text for block in reading.blocks] == [
        *("Lease", "Rent", "1. Pay monthly.", "2. Pay on time."),
        *("Unit | Rent\nFlat | 900\nFlat | 950", "Acme Lettings"),
    ]
    assert (reading.title, reading.blocks[4].place.headings) == ("Lease", ("Lease", "Rent"))
    assert tables_of(reading)[0].rows == (("Flat", 900), ("Flat", 950))


def test_tracked_changes_read_as_accepted(read):
    deleted = "<w:del><w:r><w:delText>ten</w:delText></w:r></w:del>"
    moved = f"<w:moveFrom>{run(' gone')}</w:moveFrom>"
    body = f"<w:p>{run('Pay in ')}{deleted}<w:ins>{run('thirty')}</w:ins>{moved}{run(' days.')}</w:p>"
    assert text_of(read("a.docx", word_file(body))) == "Pay in thirty days."


def test_notes_comments_and_text_boxes_follow_their_paragraph_once(read):
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    both = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    marks = f'<w:r><w:footnoteReference w:id="2"/><w:commentReference w:id="0"/>{both}</w:r>'
    content = word_file(
        f"<w:p>{run('First.')}{marks}</w:p><w:sdt><w:sdtContent><w:p>{run('Second.')}</w:p></w:sdtContent></w:sdt>",
        footnotes=f'<w:footnote w:id="2"><w:p>{run("Net of tax.")}</w:p></w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Editor"><w:p>{run("Sure?")}</w:p></w:comment>'
        f'<w:comment w:id="1"><w:p>{run("Yes.")}</w:p></w:comment>',
    )
    texts = [block.text for block in read("a.docx", content).blocks]
    assert texts == ["First.", "Footnote: Net of tax.", "Comment by Editor: Sure?", "Boxed", "Second.", "Comment: Yes."]


def test_slides_give_titles_tables_charts_and_notes(read):
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text = "Sales"
    first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame.text = "In a group"
    first.notes_slide.notes_text_frame.text = "Pause here."
    table = second.shapes.add_table(2, 2, 0, 0, 99, 99).table
    for index, text in enumerate(["Region", "Units", "North", "12"]):
        table.cell(*divmod(index, 2)).text = text
    chart = CategoryChartData()
    chart.categories = ["May", "June"]
    chart.add_series("Visits", (5, 8))
    second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, chart)
    reading = read("a.pptx", saved(deck))
    assert [(block.place.slide, block.place.headings, block.text) for block in reading.blocks] == [
        *((1, ("Sales",), text) for text in ("Sales", "In a group", "Notes: Pause here.")),
        (2, (), "Region | Units\nNorth | 12"),
        (2, (), "| Visits\nMay | 5\nJune | 8"),
    ]
    with pytest.raises(DocumentError, match="2 slides"):
        read("a.pptx", saved(deck), limits=Limits(max_pages=1))


def open_document(kind, body):
    content = f"<office:document-content {OPEN}><office:body>{body}</office:body></office:document-content>"
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def test_opendocument_text_gives_headings_notes_lists_and_tables(read):
    def row(*cells):
        inner = "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in cells)
        return f"<table:table-row>{inner}</table:table-row>"

    body = f"""<office:text><text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes>
        <text:h text:outline-level="1">Rent</text:h>
        <text:p>Due<text:s/><text:span>monthly</text:span><text:note><text:note-citation>1</text:note-citation
        ><text:note-body><text:p>In advance.</text:p></text:note-body></text:note>.</text:p>
        <text:list><text:list-item><text:p>Keys</text:p></text:list-item></text:list>
        <table:table>{row("Unit", "From")}{row("Flat", "2024-05-01")}</table:table></office:text>"""
    reading = read("a.odt", open_document("text", body))
    assert [block.text for block in reading.blocks[:4]] == ["Rent", "Due monthly.", "Footnote: In advance.", "- Keys"]
    assert tables_of(reading)[0].rows == (("Flat", date(2024, 5, 1)),)


def test_opendocument_slides_are_numbered(read):
    pages = "".join(f"<draw:page><draw:frame><text:p>{text}</text:p></draw:frame></draw:page>" for text in "AB")
    reading = read("a.odp", open_document("presentation", f"<office:presentation>{pages}</office:presentation>"))
    assert [(block.place.slide, block.text) for block in reading.blocks] == [(1, "A"), (2, "B")]


def test_rich_text_gives_its_accents_and_tables(read):
    content = (
        r"{\rtf1\ansi\ansicpg1252 Caf\'e9 a|b \u8364?5\par\trowd Item\cell Cost\cell\row\trowd Tea\cell 2\cell\row}"
    )
    assert text_of(read("letter.doc", content)) == "Café a|b €5\n\nItem | Cost\nTea | 2"


def test_a_book_is_read_in_the_order_of_its_spine(read):
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/c.opf"/></rootfiles></container>',
        "b/c.opf": '<package><metadata><title>Tides</title></metadata><manifest><item id="x" href="a%201.xhtml"/>'
        '<item id="y" href="z.xhtml"/></manifest><spine><itemref idref="y"/><itemref idref="x"/></spine></package>',
        "b/a 1.xhtml": "<html><head><title/></head><body><p>Ebb.</p></body></html>",
        "b/z.xhtml": '<?xml version="1.0" encoding="utf-8"?><html><body><h1>One</h1><p>Flood.</p></body></html>',
    }
    reading = read("a.epub", zipped(book))
    assert (reading.title, text_of(reading)) == ("Tides", "One\n\nFlood.\n\nEbb.")
    book["META-INF/encryption.xml"] = '<encryption><CipherReference URI="b/z.xhtml"/></encryption>'
    with pytest.raises(DocumentError, match="DRM"):
        read("a.epub", zipped(book))


def test_old_and_locked_office_files_say_what_to_do(read):
    with pytest.raises(DocumentError, match="may be damaged"):
        read("a.doc", ole({"WordDocument": b"x"}))
    with pytest.raises(DocumentError, match="locked with a password"):
        read("a.docx", ole({"EncryptedPackage": b"x"}))


def test_an_office_file_that_unpacks_too_far_is_refused(read):
    with pytest.raises(DocumentError, match="--max-expanded-mb"):
        read("a.docx", word_file(" " * 2_000_000), limits=Limits(max_expanded_mb=1))
