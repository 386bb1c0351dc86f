import pytest

from h2o_pipeline.answer.prompts import pattern
from h2o_pipeline.answer.terms import keys_of


@pytest.mark.parametrize(
    ("text", "absent", "present"),
    [("10⁵ cells", "105", "10"), ("a fee of 420²", "4202", "420"), ("2¼ hours", "21", "2"), ("¹250", "1250", "250")],
)
def test_a_raised_digit_or_a_fraction_never_joins_a_number(text, absent, present):
    assert absent not in keys_of(text) and present in keys_of(text)


def test_words_that_decide_a_clause_count_and_other_stop_words_do_not():
    assert keys_of("It's before the second of them") == keys_of("before 2") != keys_of("after 2")


@pytest.mark.parametrize(
    "period", ["forty-five days", "eighty days", "einundzwanzig Tagen", "veinte días", "huit jours"]
)
def test_a_period_is_found_with_any_spelt_number(period):
    assert pattern("{period}").search(f"within {period} of it")[0] == period
    assert not pattern("{period}").search("on canteen days")
