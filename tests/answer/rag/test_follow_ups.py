import pytest

from h2o_pipeline.answer.rag.follow_ups import changes_the_subject


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Does Fernhollow keep the stuff we upload?", True),
        ("Does it keep the stuff that visitors upload?", False),
        ("Must every password have digits or capital letters?", False),
        ("how much notice?", False),
    ],
)
def test_only_a_whole_question_about_something_else_is_left_as_it_was_typed(text, expected):
    assert changes_the_subject(text, "how do I change the password? Run `vault key rewrap`.") == expected
