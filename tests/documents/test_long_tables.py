"""A table that is read in parts gives what it would give whole."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents import tables as long_tables
from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.readers.spreadsheets import delimited
from h2o_pipeline.documents.source import Source

COLUMNS = [
    ["01/02/2024", "03/04/2024", "25/04/2024"],
    ["12", "7", "007"],
    ["1.234", "5.678", "9,5"],
    ["", "", "late"],
    ["tea", "rice", ""],
]


def read(text, long):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "LONG", long)
        patch.setattr(long_tables, "_PART", 4)
        (path := Path(folder, "rows.tsv")).write_text(text)
        return list(read_source(Source(path, path.name)).blocks)


def rows_of(blocks):
    tables = [(each.table, each.text.split("\n")[1:]) for each in blocks if each.table]
    return [
        (table.header, *row)
        for table, lines in tables
        for row in zip(table.rows, table.row_numbers, lines, strict=True)
    ]


@settings(max_examples=40)
@given(
    st.lists(st.tuples(*(st.sampled_from([*cells[:2] * 9, cells[2]]) for cells in COLUMNS)), min_size=16, max_size=30)
)
def test_one_cell_anywhere_decides_how_its_whole_column_is_typed(rows):
    text = "Day\tCode\tWeight\tNote\tItem\n" + "\n".join(map("\t".join, rows))
    in_parts, whole = read(text, 5), read(text, 1000)
    assert len(in_parts) > len(whole) == 1
    assert rows_of(in_parts) == rows_of(whole)


def test_titles_above_and_notes_below_are_no_rows():
    text = "Harvest 2024\n\nField\tTonnes\n" + "".join(f"F{n}\t{n}\n" for n in range(30)) + "\nWeighed wet.\n"
    title, *parts, note = read(text, 5)
    assert (title.text, note.text, len(rows_of(parts))) == ("Harvest 2024", "Weighed wet.", 30)
    assert {each.place.headings for each in parts} == {("Harvest 2024",)}
