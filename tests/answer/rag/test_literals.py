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


@pytest.mark.parametrize(
    ("claim", "evidence", "expected"),
    [
        ("It lasts 15 months.", "It ends in June. Rent is due each month to the agent in cash. 15. Default", ["15"]),
        ("It lasts 15 months.", "The tenant has fifteen days in which to pay.", ["15"]),
        ("You have 15 days.", "The tenant has fifteen (15) full calendar days in which to pay.", []),
        ("It is a 15-day period.", "The periods are 15, 20 or 30 days.", []),
        ("Clerks get 15 days.", "Grade | Leave\nClerk | 15", []),
        ("You have 15 days.", "Der Mieter hat für die Zahlung der Miete noch 15 Tage Zeit.", []),
    ],
)
def test_a_period_is_copied_only_if_its_number_has_that_unit_in_the_evidence(claim, evidence, expected):
    assert invented(claim, evidence, "", is_known=bool) == expected


def test_a_name_from_the_question_is_checked_though_it_opens_the_sentence():
    assert found("Harbor's update takes 1,200 seconds.", "How long is the update from Harbor?") == ["Harbor"]
    assert found("Marsh's update takes 1,200 seconds.", "How long is the update from Marsh?") == []
