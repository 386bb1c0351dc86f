import csv
import io
from datetime import date

import openpyxl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents.tables import typed_column
from tests.documents.making import saved, tables_of, text_of, zipped

HEADER = ("Customer", "Units", "Price")
ROWS = (("Café Müller", 12, 2.5), ("Smith, Jones; Co", 3, 19.99), ("Acme", 45, -7.25))


def as_csv(rows, separator=",", line_end="\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=line_end).writerows(rows)
    return buffer.getvalue()


@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    st.sampled_from([[], [["Sales"]], [["Sales", "", ""], []], [["Sales, first half"], ["Exported", "3 May"], []]]),
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from([[], ["", "", ""]])), max_size=3),
    st.sampled_from(["a.csv", "A.CSV", "a.tsv"]),
)
def test_an_untidy_file_gives_the_same_table_as_a_clean_one(read, separator, line_end, encoding, title, gaps, name):
    rows = [HEADER, *ROWS]
    for index, empty in gaps:
        rows.insert(index, empty)
    (table,) = tables_of(read(name, as_csv(title + rows, separator, line_end).encode(encoding)))
    assert (table.header, table.rows) == (HEADER, ROWS)


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.text('ab ,;"\n', min_size=1).map(lambda text: f"x{text}y"), st.integers(0, 999)), min_size=1)
)
def test_quoted_cells_come_back_whole(read, rows):
    (table,) = tables_of(read("a.csv", as_csv([("Name", "Count"), *rows])))
    assert table.rows == tuple((" ".join(name.split()), count) for name, count in rows)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (["1,234.50", "(75)", "$3", "12%", "１２"], [1234.5, -75, 3, 0.12, 12]),
        (["1.234,50", "1.234", "2,5 €"], [1234.5, 1234, 2.5]),
        (["02134", "10001"], ["02134", "10001"]),
        (["4111111111111111", "1.2.3", "n/a", ""], ["4111111111111111", "1.2.3", "n/a", None]),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        (["01/02/2024", "13/04/2024"], [date(2024, 2, 1), date(2024, 4, 13)]),
        (["01/02/2024", "04/13/2024"], [date(2024, 1, 2), date(2024, 4, 13)]),
        (["3 May 2024", "2024-02-30", "TRUE"], [date(2024, 5, 3), "2024-02-30", True]),
    ],
)
def test_a_column_is_typed_as_a_whole_and_what_is_ambiguous_stays_text(written, typed):
    assert typed_column(written, decimal_comma=False) == typed


def test_the_text_keeps_values_as_written_and_rows_keep_their_numbers(read):
    (block,) = read("a.csv", "Item;Cost\n\nTea;2,50\n\nCake;1.200,00\n").blocks
    assert block.text == "Item | Cost\nTea | 2,50\nCake | 1.200,00"
    assert (block.table.rows, block.table.row_numbers) == ((("Tea", 2.5), ("Cake", 1200)), (3, 5))


def test_a_row_of_units_joins_the_header(read):
    (table,) = tables_of(read("a.csv", "Item,Mass\n,kg\nFlour,2\nSalt,1\n"))
    assert (table.header, table.rows) == (("Item", "Mass kg"), (("Flour", 2), ("Salt", 1)))


def test_a_missing_value_in_the_first_row_is_no_unit(read):
    (table,) = tables_of(read("a.csv", "Item,Mass\nRye,n/a\nFlour,2\nSalt,1\n"))
    assert (table.header, len(table.rows)) == (("Item", "Mass"), 3)


def test_a_file_without_a_header_keeps_its_first_row(read):
    (table,) = tables_of(read("a.csv", as_csv(ROWS)))
    assert (table.header, table.rows) == ((), ROWS)


def test_an_open_quote_does_not_swallow_the_later_rows(read):
    reading = read("a.csv", 'Item,Count\n"Nail,1\nBolt,2\n')
    assert tables_of(reading)[0].rows[-1] == ("Bolt", 2)
    assert "never closed" in reading.warnings[0]


def test_a_workbook_gives_each_table_of_each_sheet_under_its_title(read):
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    sheet = book.create_sheet("Sales")
    for row in [[], ["Spring"], HEADER, *ROWS, [], ["Deliveries"], ["Van", "Day"], ["Red", date(2024, 5, 3)]]:
        sheet.append([None, *row])
    first, second = (block for block in read("a.xlsx", saved(book)).blocks if block.table)
    assert (first.table.header, first.table.rows) == (HEADER, ROWS)
    assert (first.place.sheet, first.place.rows, first.place.headings) == ("Sales", (4, 6), ("Spring",))
    assert (second.text, second.place.headings) == ("Van | Day\nRed | 2024-05-03", ("Deliveries",))


def test_merged_headers_and_labels_reach_every_cell_that_they_cover(read):
    book = openpyxl.Workbook()
    for row in [["Region", "Sales", None], [None, "Units", "Value"], ["North", 1, 10], [None, 2, 20]]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "A3:A4"):
        book.active.merge_cells(cells)
    assert text_of(read("a.xlsx", saved(book))) == "Region | Sales Units | Sales Value\nNorth | 1 | 10\nNorth | 2 | 20"


def test_an_old_excel_file_is_read(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sales")
    for top, row in enumerate([HEADER, *ROWS]):
        for left, value in enumerate(row):
            sheet.write(top, left, value)
    reading = read("misnamed.xlsx", saved(book))
    assert (reading.format, tables_of(reading)[0].rows) == ("xls", ROWS)


def test_an_opendocument_spreadsheet_is_read(read):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [HEADER, *ROWS])
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<table:table table:name="Sales">{rows}</table:table>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:spreadsheet {names}>{table}</office:spreadsheet>",
    }
    assert tables_of(read("a.ods", zipped(members)))[0].rows == ROWS
