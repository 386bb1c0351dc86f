"""Tables that stand together are told apart, and one table with a gap in it stays one."""

import pytest

from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.spreadsheets.sheets import add_sheet
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.tables import Row
from tests.documents.making import tables_of

STAFF = "Name,Role/Ana Roy,Cook/Tom Bell,Porter/"


def headers(lines):
    reading = read_source(Source(lines.replace("/", "\n").encode(), "a.csv"))
    return [",".join(table.header) for table in tables_of(reading)]


@pytest.mark.parametrize(
    ("lines", "second"),
    [
        ("Employee,Pay,,Van,Miles/Ana,410,,Van 1,880/Tom,380,,Van 2,125", "Van,Miles"),
        ("Staff,,,Vans/Employee,Pay,,Van,Miles/Ana,410,,Red,880/Tom,380,,Blue,125", "Van,Miles"),
        ("Name,Role,,Firm,Town/Ana,Cook,,Oakum,Hull/Tom,Porter,,Tern,York", "Firm,Town"),
        ("Name,Pay,,Band,Tax/Ana,410,,1000,5/,,,2000,7/,,,3000,9", "Band,Tax"),
        ("Year,Pay,,Year,Rent/2023,410,,2021,5/2024,420,,2022,7", "Year,Rent"),
        (STAFF + "/Supplier,Town/Brindle,Leeds/Oakum,Hull", "Supplier,Town"),
        (STAFF + "//Tier,Heimat/Otter,Fluss/Dachs,Wald", "Tier,Heimat"),
        (STAFF + "/Pets/Animal,Home,Food/Otter,River,Fish", "Animal,Home,Food"),
        (STAFF + "/Author,Genre/Iris Lund,Crime/Per Ek,Verse", "Author,Genre"),
        (STAFF + "/Van,Miles/Red,880/Blue,125", "Van,Miles"),
    ],
)
def test_tables_side_by_side_or_stacked_are_separate(lines, second):
    assert headers(lines)[1:] == [second]


@pytest.mark.parametrize(
    "lines",
    [
        "Item,Jan,Feb,,Total,Share/Tea,1,2,,3,30%/Rice,3,4,,7,70%",
        "Item,2021,2022,,2023,2024/Tea,1,2,,3,4/Rice,3,4,,7,8",
        "Item,Cost,,Note/Tea,1,,Loose/Rice,3,,Brown",
        "Name,,Role,Town/Ana,,Cook,Hull/Tom,,Porter,York",
        "Bill,Sum,,State,Paid/A,1,,open,0/B,2,,paid,2/C,3,,open,0",
        STAFF + "/Eve Nash,Clerk/Ida Moss,Driver",
        STAFF + "//Eve,Cook/Ida,Driver",
        STAFF + "/Night shift/Eve Nash,Clerk/Ida Moss,Driver",
        "Fruit,Colour/Apple,Red/Lime,Green//Plum,Purple/Lemon,Yellow",
    ],
)
def test_a_spacer_column_or_an_empty_row_leaves_a_table_whole(lines):
    assert len(headers(lines)) == 1


def test_a_bold_row_after_an_empty_one_is_a_header():
    lines = {1: ["Fruit", "Colour"], 2: ["Lime", "Green"], 4: ["Animal", "Home"], 5: ["Otter", "River"]}
    add_sheet(outline := Outline(), [Row(at, cells, is_bold=at in (1, 4)) for at, cells in lines.items()])
    assert [block.table.header for block in outline.blocks] == [("Fruit", "Colour"), ("Animal", "Home")]
