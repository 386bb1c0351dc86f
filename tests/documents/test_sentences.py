import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.documents import Block, Place, Reading, chunk
from h2o_pipeline.documents.sentences import split_sentences

WHOLE = [
    "Die Kirche entstand im späten 19. Jahrhundert an dieser Stelle.",
    "Die Kirche entstand im späten 19.\nJahrhundert an dieser Stelle.",
    "Im 19. Jh. wuchs die Stadt weit über ihre Mauern hinaus.",
    "Die Stadt ehrte ihn zu seinem 100. Geburtstag mit einem Fest.",
    "Die Bauten des 18. und 19. Jahrhunderts stehen alle noch.",
    "The ferry was named by Dr. Okafor and J. Marsh at noon.",
    "See Sec. 4 and Art. 12 of the lease, signed on Jan. 5 by Capt. Reed.",
]


@pytest.mark.parametrize("sentence", WHOLE)
def test_neither_sentences_nor_passages_are_cut_at_an_ordinal_or_an_abbreviation(sentence):
    text = " ".join([sentence] * 12)
    assert split_sentences(text) == [sentence] * 12
    for most in range(20, 45):
        chunks = chunk(Reading("", (Block(text, Place()),)), lambda piece: len(piece.split()), most)
        assert all(piece.text.endswith(sentence) for piece in chunks)


@pytest.mark.parametrize("first", ["Das Haus stammt von 1871.", "Die Nummer ist 19."])
def test_a_number_can_end_a_sentence(first):
    assert split_sentences(f"{first} Es steht noch.") == [first, "Es steht noch."]


@pytest.mark.parametrize(
    "wrapped",
    [
        "Everyone is permitted to copy and distribute verbatim copies\n of this document, but not to change it.",
        "You may convey the work under the terms of this agreement with the\n      Licensor in any medium.",
        "The tenant has to give the landlord written notice of at least\n30 days before leaving.",
    ],
)
def test_a_hard_wrapped_line_is_no_sentence_end(wrapped):
    assert split_sentences(f"{wrapped} It is so.") == [wrapped, "It is so."]


@pytest.mark.parametrize("following", ["- a towel", "2. Dry it", "(b) the rent", "Phone: 555 0100", "$ make", "A | 12"])
def test_a_list_item_a_label_a_command_or_a_row_after_a_full_line_stands_alone(following):
    line = "The address of the office is 12 Harbour Road in the old town"
    assert split_sentences(f"{line}\n{following}") == [line, following]


@pytest.mark.parametrize(
    "sentences", [["नाव सात बजे चलती है।", "वह शाम को लौटती है।"], ["متى تغادر العبارة؟", "في السابعة."]]
)
def test_hindi_and_arabic_are_cut_at_their_own_marks(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.text(st.sampled_from('aB1 .?\n\r\t"(é。।\U0001f600'), max_size=60))
def test_sentences_are_exact_parts_that_leave_out_only_white_space(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
