from datetime import date

import pytest
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer

from h2o_pipeline.answer.rag.calculator import _grammar, checked
from h2o_pipeline.answer.rag.cells import Cell, figures_of, misread
from h2o_pipeline.answer.rag.citations import quotes_in
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.documents import Place, Table
from h2o_pipeline.library import Passage
from tests.models import small_tokenizer

TERMS = "Data is deleted 60 days after you cancel. Seats cost $1,200.50 a year, less 15% for schools."
ACCOUNTS = """| Home | | Abroad |
€ thousand | 2012 €m | 2011 €m | 2012 €m | 2011 €m
Costs:
Rent | 1,250 | 1,100 | 3 | —
Wages | 830 | (20) | 4 | 5
| 2,080 | 1,080 | 7 | 5"""
PASSAGES = (Passage("terms.md", TERMS, 1.0, Place()), Passage("accounts.md", ACCOUNTS, 1.0, Place(rows=(2, 6))))
ROWS = {each.text: each for each in quotes_in(PASSAGES)}
CELLS = [Cell(*named, ROWS[line]) for line, *named in figures_of(ACCOUNTS)]
OPERANDS = """a = table["Rent"]["Home 2011 €m"]
b = number("rent in 2012", 1250)
c = table["Wages"]["Home 2011 €m"]
seats = number("seats", 8)
price = number("price of a seat", 1200.50)
off = number("discount", 15)
day = date("day of cancelling", "03-31")
wait = number("days until deletion", 60)
tax = number("tax", 19)
"""


def worked(formula):
    brief = Brief("We are 8 and cancel on 31 March.", PASSAGES)
    return checked(f"{OPERANDS}answer = {formula}\n", brief, CELLS, date(2024, 6, 1))


def test_a_cell_is_named_by_its_row_and_by_as_many_lines_of_the_header_as_tell_it_apart():
    named = {(each.row, each.column): each.value for each in CELLS}
    assert len(named) == 12
    assert (named["Wages", "Home 2011 €m"], named["Rent", "Abroad 2011 €m"]) == (-20, 0)
    assert named["Costs: total", "Abroad 2012 €m"] == 7


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        ("(b - a) / a * 100  # %", "13.64%"),
        ("a - b  # € thousand", "€150 thousand"),
        ("a - c  # furlongs", "1,120"),
        ("seats * price * (1 - off / 100)  # $", "$8,163.40"),
        ("min(seats * price, b)", "1,250"),
        ("day + days(wait)", "30 May 2025"),
        ("day - months(1) + days(wait)", "29 April 2025"),
        ("day + business_days(wait)", "23 June 2025"),
        ("day - today  # days", "303 days"),
        ("day - today", "303 days"),
        ("day - today  # year", "303 days"),
        ("day - (today + days(3))", "300 days"),
        ("day - min(today, day)", "303 days"),
    ],
)
def test_code_evaluates_the_formula(formula, result):
    sentences = worked(formula).sentences
    assert sentences[0].text == f"{result}." and all(each.supported for each in sentences)


def test_each_operand_is_cited_to_its_cell_its_sentence_or_the_question():
    sentences = worked("(b - price) / seats").sentences
    assert [each.text for each in sentences[1:]] == [
        "Computed as (1,250 − 1,200.5) ÷ 8.",
        "Rent, Home 2012 €m: 1,250.",
        "Seats: 8, from the question.",
        "Price of a seat: 1,200.5.",
    ]
    assert [each.quote[:10] for each in sentences[0].citations] == ["Rent | 1,2", "Seats cost"]


@pytest.mark.parametrize(
    ("asked", "day", "is_allowed"),
    [
        ("1 March 2031", "2031-03-01", True),
        ("1 March 2031", "03-01", False),
        ("1 March", "03-01", True),
        ("1 March", "2024-03-01", False),
        ("1 March", "05-01", False),
    ],
)
def test_a_date_has_the_year_and_the_month_that_were_given(asked, day, is_allowed):
    index, brief = from_tokenizer(small_tokenizer()), Brief(f"We cancel on {asked}. When is it gone?", PASSAGES[:1])
    matcher = LLMatcher(index, LLMatcher.grammar_from_lark(_grammar(brief, [])), log_level=0)
    assert matcher.consume_tokens(index.tokenize_str(f'a = date("day", "{day}")\n')) == is_allowed


def test_a_number_of_a_sentence_is_not_credited_to_a_cell_that_equals_it():
    passages = (PASSAGES[1], Passage("terms.md", "The first 830 miles are free.", 1.0, Place()))
    text = 'a = number("miles", 900)\nb = number("allowance", 830)\nanswer = a - b\n'
    found = checked(text, Brief("I drive 900 miles", passages), CELLS, date(2024, 6, 1))
    assert [each.document for each in found.sentences[0].citations] == ["terms.md"]


@pytest.mark.parametrize(("formula", "is_given"), [("a * 60", False), ("a * b", True)])
def test_a_number_that_an_unrelated_sentence_has_by_chance_backs_nothing(formula, is_given):
    passage = Passage("fair.md", "The crossing takes 40 minutes. Six swans nest behind the old mill.", 1.0, Place())
    text = f'a = number("crossings", 6)\nb = number("minutes for a crossing", 40)\nanswer = {formula}\n'
    found = checked(text, Brief("How long do all of the crossings take?", (passage,)), [], date(2024, 6, 1))
    assert bool(found) == is_given
    assert not found or (not found.sentences[0].supported and "swans" not in str(found.sentences))


def test_two_periods_run_from_the_same_day_and_the_other_reading_is_told():
    found = worked("day + days(off) + days(wait)")
    assert found.sentences[0].text == "30 May 2025." and "14 June 2025" in found.notes[0]


def test_a_unit_comes_from_the_documents_of_the_operands():
    assert worked("price - off  # thousand").sentences[0].text == "1,185.5."


@pytest.mark.parametrize("formula", ["price * tax", "price * 1.19"])
def test_a_number_from_nowhere_leaves_the_result_unsupported(formula):
    assert not worked(formula).sentences[0].supported


@pytest.mark.parametrize(
    "formula", ["a", "8 * 8", "a / 0", "a ** b", "__import__('os').getpid() + a", "day * 2", "(a", "z + a"]
)
def test_what_is_no_formula_over_the_operands_gives_nothing(formula):
    assert worked(formula) is None


@pytest.mark.parametrize(
    ("question", "draft", "expected"),
    [
        ("What were wages at home in 2012?", "They were 1,250.", "Wages, Home 2012 €m: 830."),
        ("What were wages at home in 2012?", "They were 830.", None),
        ("Why did wages at home in 2012 lag behind?", "Rent took 1,250.", None),
    ],
)
def test_a_figure_from_the_wrong_cell_gives_way_to_the_one_that_was_asked_for(question, draft, expected):
    cell = misread(draft, question, CELLS)
    assert (cell and cell.sentence.text) == expected


def test_a_bar_inside_a_cell_does_not_move_the_figures_beside_it():
    table = Table(("Plan", "Seats", "Price"), (("Pro | yearly", 5, 120),))
    figures = figures_of("Plan | Seats | Price\nPro | yearly | 5 | 120", table)
    assert [each[1:4] for each in figures] == [("Pro | yearly", "Seats", 5), ("Pro | yearly", "Price", 120)]
