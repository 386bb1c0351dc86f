"""A spreadsheet reads as its author sees it, and its sums use the exact values."""

import io
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from h2o_pipeline.answer.tables.columns import number_in
from h2o_pipeline.answer.tables.frames import frames_of
from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.readers.number_formats import shown
from h2o_pipeline.documents.source import Source
from tests.documents.making import picture, saved, tables_of, text_of, zipped

FORMATS = [
    (0.125, "0.0%", "12.5%", 0.125),
    (12.5, '0.0"%"', "12.5%", 0.125),
    (18400.504, '"£"#,##0.00', "£18,400.50", 18400.504),
    (-5.5, "#,##0.00\\ [$€-407];[Red]#,##0.00\\ [$€-407]", "-5.50 €", -5.5),
    (1.005, "0.00", "1.01", 1.005),
    (1999, '0,"k"', "2k", 1999),
    (2.25, "# ?/?", "2 1/4", 2.25),
    (2139, "00000", "02139", "02139"),
    (417, '"AC-"000000', "AC-000417", "AC-000417"),
    (41.75 / 24, "[h]:mm", "41:45", timedelta(hours=41.75)),
    (0.6, "h:mm AM/PM", "2:24 PM", time(14, 24)),
    (45415, "dd/mm/yyyy", "03/05/2024 (2024-05-03)", date(2024, 5, 3)),
    (45415, "d mmmm yyyy", "3 May 2024", date(2024, 5, 3)),
    (3, ";;;", "3", 3),
]


def read(data, **options):
    return read_source(Source(data, "book", **options))


def xlsx(fill, **options):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        fill(book.add_worksheet("S"), book.add_format)
    return buffer.getvalue()


def xls(fill):
    fill((book := xlwt.Workbook()).add_sheet("S"))
    return saved(book)


def ods(rows, styles=""):
    names = ("office", "table", "text", "style", "drawing")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    body = f'<office:spreadsheet><table:table table:name="S">{"".join(rows)}</table:table></office:spreadsheet>'
    content = f"<office:document-content {spaces}>{styles}{body}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def row(*cells, attributes=""):
    """A cell of an ODS row is its text, or its attributes and its content."""
    pairs = [("", f"<text:p>{cell}</text:p>") if isinstance(cell, str) else cell for cell in cells]
    inner = "".join(f"<table:table-cell {given}>{content}</table:table-cell>" for given, content in pairs)
    return f"<table:table-row {attributes}>{inner}</table:table-row>"


def of_rows(rows, merges=(), formats=None):
    book = openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    for cells in merges:
        book.active.merge_cells(cells)
    for column, code in (formats or {}).items():
        for cell in book.active[column]:
            cell.number_format = code
    return saved(book)


def with_parts(data, parts):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped(members | {name: change(members.get(name)) for name, change in parts.items()})


def columns_of(reading):
    """As a question's query sees them."""
    ((frame, lines),) = frames_of("book.xlsx", reading.blocks)
    cells, texts = (
        zip(*(line.cells for line in lines), strict=True),
        zip(*(line.written for line in lines), strict=True),
    )
    return [column.read(*given) for column, *given in zip(frame.columns, cells, texts, strict=True)]


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_number_reads_as_its_format_shows_it_with_its_value_beside_it(suffix):
    def fill(sheet, style=lambda code: xlwt.easyxf(num_format_str=code["num_format"])):
        for column, (number, code, *_) in enumerate(FORMATS):
            sheet.write(0, column, f"Column {column}")
            sheet.write(1, column, number, style({"num_format": code}))

    (block,) = read(xlsx(fill) if suffix == "xlsx" else xls(fill)).blocks
    assert block.text.split("\n")[1].split(" | ") == [text for *_, text, _ in FORMATS]
    assert block.table.rows == (tuple(value for *_, value in FORMATS),)


@settings(max_examples=50)
@given(st.floats(), st.text('0#?.,%";[]\\_*hmsdyE+-/@$ ', max_size=12))
def test_any_number_in_any_code_shows_something(number, code):
    assert shown(number, code)


def test_days_are_counted_from_1904_where_the_workbook_says_so():
    data = xlsx(lambda sheet, style: sheet.write(0, 0, date(2024, 5, 3), style({"num_format": 14})), date_1904=True)
    assert "2024-05-03" in text_of(read(data))


def test_a_query_sees_exact_amounts_whole_durations_and_codes():
    rows = [["Who", "Fee", "Rate", "Hours", "Zip"], ["A", 1.4, 0.121, 41.75 / 24, 2139], ["B", 1.2, 0.124, 0.5, 10001]]
    reading = read(of_rows(rows, formats={"B": '"£"0', "C": "0%", "D": "[h]:mm", "E": "00000"}))
    _, fees, rates, hours, zips = columns_of(reading)
    assert text_of(reading).endswith("A | £1 | 12% | 41:45 | 02139\nB | £1 | 12% | 12:00 | 10001")
    assert (fees, rates, zips) == ([1.4, 1.2], [12.1, 12.4], ["02139", "10001"])
    assert sum(map(number_in, hours)) == 53.75 * 3600


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter", "xlwt"])
def test_formulas_with_no_saved_value_are_worked_out(writer):
    rows = [["Item", "Qty", "Cost"], ["Desk", 3, "=B2*210"], ["Chair", 7, "=B3*85"], ["Both", "=1/0", "=SUM(C2:C3)"]]

    def fill(sheet, style=None):
        for top, cells in enumerate(rows):
            for left, cell in enumerate(cells):
                sheet.write(top, left, xlwt.Formula(cell[1:]) if str(cell)[0] == "=" and not style else cell)

    reading = read(of_rows(rows) if writer == "openpyxl" else xls(fill) if writer == "xlwt" else xlsx(fill))
    assert text_of(reading).endswith("Desk | 3 | 630\nChair | 7 | 595\nBoth | #DIV/0! | 1225")
    assert not reading.warnings


def test_a_formula_that_cannot_be_worked_out_warns_and_is_no_zero():
    def fill(sheet, style):
        sheet.write_column(0, 0, ["Fee", 5, "=UNKNOWN(1)", "=A3+1"])

    reading = read(xlsx(fill))
    assert tables_of(reading)[0].rows == ((5,), ("=UNKNOWN(1)",), ("=A3+1",))
    assert "S!A3, S!A4" in reading.warnings[0]


def test_a_zero_that_excel_saved_is_kept():
    def fill(sheet, style):
        sheet.write_formula(0, 0, "=[1]Other!A1", None, 0)
        sheet.write_formula(0, 1, "=[1]Other!A2", None, 4)

    reading = read(with_parts(xlsx(fill), {"xl/workbook.xml": lambda xml: xml.replace('fullCalcOnLoad="1"', "")}))
    assert (text_of(reading), reading.warnings) == ("0 | 4", ())


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter", "xlwt", "ods"])
def test_raised_and_struck_text_makes_no_new_number(writer):
    def shared(sheet, style):
        sheet.write_rich_string(0, 0, "10", style({"font_script": 1}), "5", " in ", style(struck), "30", "60 days")
        sheet.write(0, 1, 75, style(struck))

    def binary(sheet):
        raised, out = xlwt.easyfont("escapement superscript"), xlwt.easyfont("struck_out on")
        sheet.write_rich_text(0, 0, ["10", ("5", raised), " in ", ("30", out), "60 days"])
        sheet.write(0, 1, 75, xlwt.easyxf("font: struck_out on"))

    def inline():
        raised, out = TextBlock(InlineFont(vertAlign="superscript"), "5"), TextBlock(InlineFont(strike=True), "30")
        book = openpyxl.Workbook()
        book.active.append([CellRichText("10", raised, " in ", out, "60 days"), 75])
        book.active["B1"].font = openpyxl.styles.Font(strike=True)
        return saved(book)

    def opendocument():
        looks = {"up": 'text-position="super 58%"', "out": 'text-line-through-style="solid"'}
        style = '<style:style style:name="{}"><style:text-properties style:{}/></style:style>'
        span = '<text:span text:style-name="{}">{}</text:span>'
        text = f"10{span.format('up', 5)} in {span.format('out', 30)}60 days"
        number = ('table:style-name="out" office:value-type="float" office:value="75"', "<text:p>75</text:p>")
        return ods([row(text, number)], "".join(style.format(*each) for each in looks.items()))

    struck = {"font_strikeout": True}
    makers = {"openpyxl": inline, "xlsxwriter": lambda: xlsx(shared), "xlwt": lambda: xls(binary), "ods": opendocument}
    reading = read(makers[writer]())
    assert text_of(reading) == "10⁵ in 60 days"
    assert "“30”" in reading.warnings[0] and "“75”" in reading.warnings[0]


def test_a_merged_value_is_in_each_column_and_an_amount_counts_once():
    rows = [["Plans"], ["Plan", "Mail", "Phone", "Jan", "Feb"], ["Plus", "Yes", "No", 5, 6], ["Pro", "Both", None, 90]]
    reading = read(of_rows(rows, ["A1:E1", "B4:C4", "D4:E4"]))
    assert (reading.title, text_of(reading).split("\n")[-1]) == ("Plans", "Pro | Both | Both | 90 | 90")
    assert columns_of(reading)[2:] == [["No", "Both"], [5, 90], [6, None]]


def test_columns_that_are_merged_in_every_row_are_one():
    rows = [["Name", None, "Fee", "Item", "Kind"], ["Ana", None, 5, "Tea", "Hot"], ["Bo", None, 6, "Ice", "Cold"]]
    (table,) = tables_of(read(of_rows(rows, ["A1:B1", "A2:B2", "A3:B3"])))
    assert table.header == ("Name", "Fee", "Item", "Kind")


def test_comments_text_boxes_and_tick_boxes_follow_the_table_with_their_cells():
    def fill(sheet, style):
        sheet.write_column(0, 0, ["Invoice", "INV-31", "INV-32"])
        sheet.write_comment("B2", "Ida:\nDo not pay", {"author": "Ida"})
        sheet.write_comment("B3", "[Threaded comment] Your version of Excel allows you to read this")
        sheet.insert_textbox("D5", "Terms: 30\n60 for schools")

    link = '<Relationship Id="t" Type="x/threadedComment" Target="../thread.xml"/></Relationships>'
    thread = '<all><one ref="B3"><text>Paid?</text></one><one ref="B3" parentId="1"><text>On Monday</text></one></all>'
    box = (
        '<v:shape><v:textbox><div>Approved<br></br></div></v:textbox><x:ClientData ObjectType="Checkbox">'
        "<x:Anchor>0, 0, 6, 0</x:Anchor><x:Checked>1</x:Checked></x:ClientData></v:shape></xml>"
    )
    parts = {
        "xl/worksheets/_rels/sheet1.xml.rels": lambda xml: xml.replace("</Relationships>", link),
        "xl/thread.xml": lambda _: thread,
        "xl/drawings/vmlDrawing1.vml": lambda xml: xml.replace("</xml>", box),
    }
    _, *notes = read(with_parts(xlsx(fill), parts)).blocks
    assert {note.place.sheet for note in notes} == {"S"}
    assert [note.text for note in notes] == [
        "Comment by Ida at B2 (INV-31): Do not pay",
        "Comment at B3 (INV-32): Paid?",
        "Reply at B3 (INV-32): On Monday",
        "Text box at D5: Terms: 30\n60 for schools",
        "Tick box at A7: ☒ Approved",
    ]


@pytest.mark.long
@pytest.mark.parametrize("put", ["insert_image", "embed_image"])
def test_a_picture_of_text_over_or_in_a_cell_is_read(put):
    image = {"image_data": io.BytesIO(saved(picture("Account 55821"), format="PNG"))}
    data = xlsx(lambda sheet, style: getattr(sheet, put)("C4", "slip.png", image))
    assert read(data, ocr=False).unread_pages == (1,)
    assert text_of(read(data)) == "Picture at C4: Account 55821"


def test_an_opendocument_sheet_has_its_formats_merges_comments_and_unsaved_formulas():
    rate = ('office:value-type="percentage" office:value="0.1254"', "<text:p>12,5 %</text:p>")
    hours = ('office:value-type="time" office:time-value="PT41H45M00S"', "<text:p>41:45</text:p>")
    note = ("", "<office:annotation><text:p>Left in May</text:p></office:annotation><text:p>Ana</text:p>")
    merged = ('table:number-columns-spanned="2"', "<text:p>None</text:p>")
    unsaved = ('table:formula="of:=[.B2]*2"', "")
    reading = read(ods([row("Who", "Rate", "Hours"), row(note, rate, hours), row("Bo", merged), row("Cy", unsaved)]))
    assert tables_of(reading)[0].rows[0] == ("Ana", 0.1254, timedelta(hours=41.75))
    assert text_of(reading).split("\n")[1:3] == ["Ana | 12,5 % | 41:45", "Bo | None | None"]
    assert reading.blocks[-1].text == "Comment at A2 (Ana): Left in May"
    assert "S!B4" in reading.warnings[0]


def test_a_stray_cell_far_away_costs_nothing():
    book = openpyxl.Workbook()
    for cell, value in {"A1": "Name", "B1": "Fee", "A2": "Ana", "B2": 5, "XFD1048576": "stray"}.items():
        book.active[cell] = value
    assert text_of(read(saved(book))) == "Name | Fee\nAna | 5\n\nstray"
    far = [row(("", ""), attributes='table:number-rows-repeated="1048000"')]
    far += [row(('table:number-columns-repeated="16000"', ""), "stray")]
    assert text_of(read(ods([row("Name", "Fee"), row("Ana", "5"), *far]))) == "Name | Fee\nAna | 5\n\nstray"


def test_a_cell_that_is_repeated_over_the_whole_sheet_warns():
    cell = ('table:number-columns-repeated="1000"', "<text:p>x</text:p>")
    reading = read(ods([row(cell, attributes='table:number-rows-repeated="1048576"')]))
    assert len(text_of(reading)) < 10_000 and "repeats a cell" in reading.warnings[0]


@pytest.mark.long
def test_scattered_cells_are_all_read_without_a_huge_grid():
    reading = read(of_rows([{at: f"w{at}"} for at in range(1, 5001)]))
    assert text_of(reading).count("w") == 5000 and len(text_of(reading)) < 1_000_000
    assert "scattered" in reading.warnings[0]


def test_a_header_of_merged_years_starts_a_table_below_two_that_stand_side_by_side():
    def fill(sheet, _):
        above = [["Source", "EUR", None, "Kind", "EUR"], ["Pay", 30, None, "Rent", 9], ["Tips", 2, None, "Food", 4]]
        for at, row in enumerate(
            [
                *above,
                [None, None, None, "Car", 1],
                [],
                ["Region"],
                [None, "H1", "H2", "H1", "H2"],
                ["North", 1, 2, 3, 4],
            ]
        ):
            sheet.write_row(at, 0, row)
        sheet.merge_range("B6:C6", "2023")
        sheet.merge_range("D6:E6", "2024")

    headers = [table.header for table in tables_of(read(xlsx(fill)))]
    assert headers == [("Source", "EUR"), ("Kind", "EUR"), ("Region", "2023 H1", "2023 H2", "2024 H1", "2024 H2")]


def test_a_printed_header_is_read_and_a_rule_that_strikes_cells_out_is_warned_of():
    def fill(sheet, format):
        sheet.write_row(0, 0, ["Paint", 400])
        sheet.set_header('&L&"Arial,Bold"&12R&&D, in thousands&RPage &P of &N')
        sheet.conditional_format("A1", {"type": "no_blanks", "format": format({"font_strikeout": True})})

    reading = read(xlsx(fill))
    assert reading.blocks[-1].text == "Page header: R&D, in thousands" and "strikes out" in reading.warnings[0]
