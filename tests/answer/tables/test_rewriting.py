from datetime import date

import pytest

from h2o_pipeline.answer.tables.rewriting import period


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("2023", "2023-01-01", "2023-12-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("2024-Q4", "2024-10-01", "2024-12-31"),
        ("yesterday", "2024-01-30", "2024-01-30"),
        ("this week", "2024-01-29", "2024-02-04"),
        ("last month", "2023-12-01", "2023-12-31"),
        ("next month", "2024-02-01", "2024-02-29"),
        ("last quarter", "2023-10-01", "2023-12-31"),
        ("last 7 days", "2024-01-25", "2024-01-31"),
        ("next 2 months", "2024-01-31", "2024-03-31"),
    ],
)
def test_a_period_has_its_first_and_last_day(words, first, last):
    assert tuple(map(str, period(words, date(2024, 1, 31)))) == (first, last)
