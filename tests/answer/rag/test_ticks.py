import pytest

from h2o_pipeline.answer.rag.ticks import as_answered, in_words
from h2o_pipeline.documents.sentences import split_sentences


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_forms_question_is_quoted_together_with_its_boxes(gap):
    question = gap.join(["Was it towed?", "☐ Yes", "☒ No"])
    assert split_sentences(f"Fill it in. {question}\n\nSign here.") == ["Fill it in.", question, "Sign here."]


@pytest.mark.parametrize(
    ("form", "answered"),
    [
        ("Was it towed? ☐ Yes ☒ No", "Was it towed? No"),
        ("Cover: ☒ Third party ☐ Fully comprehensive", "Cover: Third party"),
        ("☐ I agree to the terms", in_words("☐ I agree to the terms")),
    ],
)
def test_a_claim_is_judged_by_the_options_that_were_chosen(form, answered):
    assert as_answered(form) == answered and not set("☐☒") & set(in_words(form))
