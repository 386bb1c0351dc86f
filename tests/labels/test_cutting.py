from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.labels.prompts import FUNCTION_WORDS
from h2o_pipeline.labels.sentences import phrases_of, sentences_of


def test_phrases_keep_the_names_of_tools_whole_and_cross_no_punctuation():
    _, *phrases = phrases_of("Strong experience with C++, .NET or Node.js (and it is IT)", FUNCTION_WORDS)
    assert {phrase.text for phrase in phrases} == {
        *("Strong experience with C++", "experience with C++", "C++"),
        *(".NET", ".NET or Node.js", "Node.js", "IT"),
    }


def test_text_with_no_sentence_ends_is_cut_into_pieces_that_lose_nothing():
    for text in ("word " * 1000, "字" * 1700):
        pieces = [text[start:end] for start, end in sentences_of(text)]
        assert max(map(len, pieces)) <= 500 and "".join(pieces).replace(" ", "") == text.replace(" ", "")


@given(st.text(st.sampled_from("aB .\n,+1-é字\u200b")), st.booleans())
def test_every_letter_is_in_one_sentence_and_every_phrase_is_where_it_says(text, by_line):
    sentences = [text[start:end] for start, end in sentences_of(text, by_line)]
    assert list(filter(str.isalpha, "".join(sentences))) == list(filter(str.isalpha, text))
    for sentence in sentences:
        assert all(sentence[each.start : each.end] == each.text for each in phrases_of(sentence, FUNCTION_WORDS))
