import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.answer.tables.frames import frames_of
from h2o_pipeline.documents import Place
from h2o_pipeline.documents.tables import Row, table_block


def block(text, **place):
    rows = [Row(number, line.split(";")) for number, line in enumerate(text.split("\n"), 1)]
    return table_block(rows, Place(**place), True, False)


def frame(text, name="table.csv"):
    """With the values of its columns."""
    ((found, lines),) = frames_of(name, [block(text)])
    cells, written = (
        zip(*rows, strict=True) for rows in zip(*((each.cells, each.written) for each in lines), strict=True)
    )
    found.values = [column.read(*given) for column, *given in zip(found.columns, cells, written, strict=True)]
    return found


@pytest.mark.parametrize("last", ["Total;;30", "GRAND TOTAL:;;30", ";Sum;30", ";;30", "Total for May;;30"])
def test_a_row_of_totals_is_not_data(last):
    assert frame(f"Item;Shop;Cost\nTea;A;10\nRice;B;20\n{last}").values[2] == [10, 20]


def test_a_film_called_total_recall_is_data():
    assert frame("Film;Genre;Minutes\nAlien;Horror;117\nHeat;Crime;170\nTotal Recall;Action;113").rows == 3


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("$1,200.50 ($3) n/a", ["1200.5", "-3", None], "$"),
        ("12kg 3.5kg -", ["12", "3.5", None], "kg"),
        ("7% 12.5%", ["7", "12.5"], "%"),
        ("1.2k 300", ["1200", "300"], ""),
    ],
)
def test_signs_units_and_blanks_are_read(cells, values, unit):
    found = frame("Name;Size\n" + "\n".join(f"x;{cell}" for cell in cells.split()))
    assert (found.values[1], found.columns[1].unit) == ([each and float(each) for each in values], unit)


def test_mixed_currencies_and_unreadable_cells_are_doubted():
    assert "mixes units" in frame("Name;Cost\na;$1\nb;€2").columns[1].doubt
    assert "“ask Bo”" in frame("Name;Cost\na;1\nb;7\nc;3\nd;4\ne;9\nf;6\ng;ask Bo").columns[1].doubt


def test_codes_are_not_numbers():
    assert [each.kind for each in frame("Zip;Seat;Count\n01234;4B;1\n56789;12C;2").columns] == [
        "text",
        "text",
        "number",
    ]


def test_a_table_that_runs_over_pages_is_one():
    blocks = [block("Item;Cost\nTea;1", page=page) for page in (1, 2, 5)]
    assert [each.source for each, _ in frames_of("a.pdf", blocks)] == ["a.pdf, pages 1 to 2", "a.pdf, page 5"]


def test_a_financial_statement_is_told_from_a_list():
    assert frame("Line;2023\nUmsatz;90\nAufwand;40\nGewinn;50").is_statement
    assert frame("Item;2023\nTea;9\nRice;4", "report.pdf").is_statement
    assert not frame("Item;2023\nTea;9\nRice;4").is_statement


@settings(max_examples=50)
@given(st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=8))
def test_amounts_keep_every_cent(amounts):
    text = "Name;Cost\n" + "\n".join(f"x;{'-' * (each < 0)}${abs(each):,}" for each in amounts)
    assert frame(text).values[1] == list(map(float, amounts))
