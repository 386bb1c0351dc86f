from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.answer.prompts import WORDING
from h2o_pipeline.answer.summaries.extraction import items_in, kinds_called
from h2o_pipeline.answer.summaries.sections import lines_of
from h2o_pipeline.documents.types import Place
from h2o_pipeline.library import Passage


def found(what, text):
    lines = lines_of([Passage("a.txt", text, 0, Place())])
    return [item.text for line in lines for item in items_in(line, kinds_called(what))]


@pytest.mark.parametrize(
    ("what", "text", "items"),
    [
        (
            "dates",
            "On Friday, 3rd of May 2024 or Jan 5, or in March 2020.",
            ["Friday, 3rd of May 2024", "Jan 5", "March 2020"],
        ),
        ("dates", "2024-02-29, 1/2/2024 and 31.12.1999", ["2024-02-29", "1/2/2024", "31.12.1999"]),
        (
            "dates",
            "Es war am 3. März 2021, el 5 de mayo de 2020, 2024年5月1日",
            ["3. März 2021", "5 de mayo de 2020", "2024年5月1日"],
        ),
        ("dates", "All 5 may come to version 1.2.3 of the 3 markets.", []),
        (
            "deadlines",
            "Reply no later than next Monday, or within ten (10) days.",
            ["no later than next Monday", "within ten (10) days"],
        ),
        ("deadlines", "It opened on 1 May and the offer expires on 2 June.", ["2 June"]),
        ("deadlines", "Instalments are due on 1 May and 2 June.", ["1 May", "2 June"]),
        ("deadlines", "30 May is the deadline. Give two weeks' notice.", ["30 May", "two weeks' notice"]),
        ("deadlines", "It was written by Ann on 4 July and took 3 days.", []),
        (
            "dates",
            "Shut 3–5 May 2025, March 3-7, 2026 and from 28 July to 2 August.",
            ["3–5 May 2025", "March 3-7, 2026", "28 July to 2 August"],
        ),
        ("dates", "Zu ist vom 3. bis 5. März und 01.03.–15.03.2025", ["3. bis 5. März", "01.03.–15.03.2025"]),
        ("dates", "See clause 3.2. of the lease. It runs on May 3 until 5 pm.", ["May 3"]),
        ("Fristen", "Die Kündigungsfrist beträgt drei Monate.", ["Kündigungsfrist beträgt drei Monate"]),
        (
            "Fristen",
            "Die Miete ist bis zum dritten Werktag eines Monats zu zahlen.",
            ["bis zum dritten Werktag eines Monats"],
        ),
        ("deadlines", "Abzugeben bis 31.03. oder vierzehn Tage vorher.", ["bis 31.03.", "vierzehn Tage vorher"]),
        ("deadlines", "Der Betrag ist 30 Tage nach Erhalt fällig.", ["30 Tage nach"]),
        ("Fristen", "Zahlbar innerhalb von 14 Tagen.", ["innerhalb von 14 Tagen"]),
        (
            "amounts",
            "From $1,200.50 to EUR 3 million, 1.200,50 € or 20 euros.",
            ["$1,200.50", "EUR 3 million", "1.200,50 €", "20 euros"],
        ),
        ("amounts", "Total: 450\nHours: 3\nIt weighs 30 pounds.", ["450"]),
        (
            "prices",
            "Soup costs 12.50 a bowl. The price is 49. Kuchen kostet 4,- €. It is 1.25 m long.",
            ["12.50", "49", "4,- €"],
        ),
        ("times", "From 09:30 to 7 pm, at a scale of 1:100, or at noon.", ["09:30", "7 pm", "noon"]),
        ("percentages", "Up 3.5% and then 7 per cent, from 2-4 %.", ["3.5%", "7 per cent", "4 %"]),
        ("email addresses", "Write to a.b+c@mail.example.org.", ["a.b+c@mail.example.org"]),
        ("phone numbers", "Call 020 7946 0000 or +44 20 7946 0001.", ["020 7946 0000", "+44 20 7946 0001"]),
        ("phone numbers", "Account 77302954 ran in 2019-2021. Call on 2024-05-01.", []),
        (
            "links",
            "See (https://example.org/a?b=1), or www.example.com.",
            ["https://example.org/a?b=1", "www.example.com"],
        ),
    ],
)
def test_things_are_found_by_their_form(what, text, items):
    assert found(what, text) == items


def test_a_narrowed_or_unknown_kind_is_left_to_the_model():
    assert kinds_called("key dates, prices and links") == ["date", "amount", "link"]
    assert kinds_called("payment dates") == kinds_called("dates and people") == kinds_called("") == []


@given(st.dates(date(1901, 1, 1), date(2099, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]))
def test_any_date_is_found_whole(day, form):
    assert found("dates", f"We met on {day:{form}} at home.") == [f"{day:{form}}"]


@given(st.lists(st.sampled_from([*"$%@.,:-|/\n ", "May", "due ", "by ", "12", "2025", "days", "tel "])).map("".join))
def test_every_item_is_a_part_of_its_text(text):
    lines = lines_of([Passage("a.csv", text, 0, Place(rows=(1, 2))), Passage("a.txt", text, 0, Place())])
    assert all(item.text and item.text in text for line in lines for item in items_in(line, list(WORDING["kinds"])))
