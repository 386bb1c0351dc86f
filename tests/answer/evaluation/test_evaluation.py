import json

import pytest

from h2o_pipeline import Library
from h2o_pipeline.answer.evaluation.measure import read_cases
from h2o_pipeline.answer.evaluation.questions import generated_cases
from h2o_pipeline.answer.scoring import Share, is_right
from h2o_pipeline.errors import SettingError
from h2o_pipeline.settings import LibrarySettings
from tests.generation.scripting import make_pipeline


@pytest.mark.parametrize(
    ("answer", "reference", "right"),
    [
        ("It was the Broncos!", "Broncos", True),
        ("It was in 2012.", "12", False),
        ("You owe $1,284.00.", "1,284", True),
        ("You owe $5.00.", "500", False),
        ("Broncos" + " word" * 60, "Broncos", False),
    ],
)
def test_a_right_answer_is_short_and_holds_the_reference_whole(answer, reference, right):
    assert is_right(answer, [reference]) == right


def test_a_share_has_wilsons_interval():
    assert Share(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_spreadsheets_csv_and_json_lines_give_the_same_questions(tmp_path):
    (tmp_path / "a.csv").write_bytes("Question;Answer\r\nWhich café?;Rosé\r\nWho won?;\r\n".encode("cp1252"))
    cases = read_cases(tmp_path / "a.csv")
    assert [(case.question.text, case.answers) for case in cases] == [("Which café?", ("Rosé",)), ("Who won?", ())]
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps(case.to_json()) for case in cases))
    assert [case.to_json() for case in read_cases(tmp_path / "a.jsonl")] == [case.to_json() for case in cases]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "no questions"),
        ('{"question": "a", "answers": []}\n{oops', "Line 2"),
        ("question,answer\nHow much?,1,200", "Line 2"),
        ("q,a\nWho?,Me", "columns question and answer"),
    ],
)
def test_a_bad_question_file_names_its_line_and_the_layout(tmp_path, text, error):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(SettingError, match=error):
        read_cases(tmp_path / "bad")


def test_generated_questions_are_marked_and_their_answers_stand_in_the_document(tmp_path):
    text = (
        "In 1871 the lighthouse on Gull Rock was opened. The tower of the lighthouse is made of granite. "
        "The keeper of the lighthouse is called Ida Marsh. The ferry to Gull Rock is made of oak."
    )
    with Library(LibrarySettings(home=tmp_path)) as library:
        library.collection().add_text(text, "lighthouse.txt")
        (case,) = generated_cases(library.collection(), make_pipeline(), 1)
    assert case.model_labelled and case.document == "lighthouse.txt"
    assert case.answers[0].lower() in text.lower()
