import pytest

from h2o_pipeline.answer.rag.claims import invented

MANUAL = """To lock a vault, run:
$ vaultic lock --all /srv/vault
Keys are listed with `vaultic key list`. An update takes 1,200 seconds. Ida Marsh of Germany wrote this."""


def found(claim, question=""):
    return invented(claim, MANUAL, question, is_known=lambda name: name in MANUAL)


@pytest.mark.parametrize(
    ("claim", "literal"),
    [
        ("Run `vaultic lock --force`.", "--force"),
        ("Add -p to it.", "-p"),
        ("```\nvaultic key rotate\n```", "rotate"),
        ("```\nvaultic update\n```", "vaultic update"),
        ("An update takes 90 seconds.", "90"),
        ("It was written by Tom Marsh.", "Tom"),
    ],
)
def test_a_command_option_number_or_name_that_is_in_no_passage_is_found(claim, literal):
    assert found(claim) == [literal]


@pytest.mark.parametrize(
    "claim",
    [
        "```sh\nvaultic lock --all ~/my/own/path  # yours\n```",
        "Run `vaultic lock <folder>`.",
        "An update takes 1200 seconds.",
        "Its author is German.",
    ],
)
def test_paths_placeholders_and_other_spellings_are_not_inventions(claim):
    assert found(claim) == []


def test_the_askers_number_may_be_repeated_but_not_their_option_or_an_unknown_name():
    assert found("It takes longer than 45 seconds.", "Does it take 45 seconds?") == []
    assert found("Yes, use --quiet.", "Can I use --quiet?") == ["--quiet"]
    assert found("It is locked in Lisbon.", "Is it locked in Lisbon?") == ["Lisbon"]
