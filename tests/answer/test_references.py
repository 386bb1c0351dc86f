from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.references import documents_called, documents_named
from h2o_pipeline.library import DocumentInfo


def info(name, title=""):
    return DocumentInfo(name, None, 1, title, "text", 1, datetime.now(UTC), (), True)


LEASE, OLD, NEW = "Flat lease signed.pdf", "annual-report-2022.pdf", "annual-report-2023.pdf"
DOCUMENTS = [
    *map(info, [LEASE, OLD, NEW, "notes.txt", "a.txt", "company_handbook.docx", "Übergabe.md", "租赁合同.pdf"]),
    *map(info, ["bills/invoice-0017.pdf", "bills/invoice-0018.pdf", "home/plan.md", "work/plan.md"]),
    info("2304.01234.pdf", "Sparse Kernels for Small Machines"),
]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("What does NOTES.TXT say?", ["notes.txt"]),
        ("When does the lease end?", [LEASE]),
        ("Compare the 2023 report with the lease", [NEW, LEASE]),
        ("What changed between the 2022 and 2023 reports?", [OLD, NEW]),
        ("Who signed the report for 2022?", [OLD]),
        ("compare invoice 18 and 17", ["bills/invoice-0018.pdf", "bills/invoice-0017.pdf"]),
        ("What is due in the bills folder?", ["bills/invoice-0017.pdf", "bills/invoice-0018.pdf"]),
        ("Is work/plan.md done?", ["work/plan.md"]),
        ("Is plan.md done?", ["home/plan.md", "work/plan.md"]),
        ("Who wrote sparse kernels for small machines?", ["2304.01234.pdf"]),
        ("What is in my notes, and in a.txt?", ["notes.txt", "a.txt"]),
        ("Was steht in der Ubergabe?", ["Übergabe.md"]),
        ("租赁合同什么时候到期？", ["租赁合同.pdf"]),
        ("What does the handbook say of leave?", ["company_handbook.docx"]),
        ("What does the report say?", []),
        ("What does the annual report for 2019 say?", []),
        ("What does the company sell?", []),
        ("Who notes that a flat was signed for in 2023?", []),
        ("Can I lease small machines?", []),
    ],
)
def test_documents_are_named_in_order_and_only_beyond_doubt(text, named):
    assert documents_named(text, DOCUMENTS) == named


def test_one_of_thousands_of_near_identical_names_is_found():
    invoices = [info(f"invoice-{number:04}.pdf") for number in range(5000)]
    assert documents_named("What is the total of invoice 4242?", invoices) == ["invoice-4242.pdf"]
    assert documents_named("What is the total of the invoice?", invoices) == []


def test_a_phrase_that_means_documents_may_mean_several():
    assert documents_called("the annual reports", DOCUMENTS) == [OLD, NEW]
    assert documents_called("the", DOCUMENTS) == []


@given(st.text(max_size=40), st.lists(st.text(min_size=1, max_size=12), max_size=4, unique=True))
def test_any_text_names_only_documents_that_exist_and_each_once(text, names):
    named = documents_named(" ".join([text, *names]), [info(name) for name in names])
    assert len(set(named)) == len(named) and set(named) <= set(names)
