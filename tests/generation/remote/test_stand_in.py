import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.decoding.tokens import Encoder
from h2o_pipeline.generation.prompting.prompter import Prompter
from h2o_pipeline.generation.remote.connecting import TURN, stand_in_tokenizer
from h2o_pipeline.generation.remote.engine import PromptReader, messages_in
from tests.models import REAL_TEXT, small_tokenizer

TEXTS = st.lists(st.text() | st.sampled_from([TURN, "user:", " the", " ,"]), max_size=4).map("".join)


@pytest.fixture(scope="module")
def encoder():
    return Encoder(stand_in_tokenizer())


def sent(encoder, messages):
    prompter = Prompter("template", tokenizer=encoder.tokenizer)
    ids = encoder.encode(lambda quote: prompter.render(messages, quote), add_start=False).ids
    return messages_in(PromptReader(encoder, is_the_models_own=False).text(ids))


@given(system=TEXTS, question=TEXTS)
def test_any_chat_is_read_back_as_it_was(encoder, system, question):
    got = sent(encoder, [{"role": "system", "content": system}, {"role": "user", "content": question}])
    assert [(each["role"], each["content"].replace("\u2060", "")) for each in got] == [
        ("system", system.replace("\u2060", "")),
        ("user", question.replace("\u2060", "")),
    ]


def test_a_begun_answer_is_refused(encoder):
    with pytest.raises(OptionError, match="needs the model's tokenizer"):
        sent(encoder, [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Well"}])


def test_it_counts_more_tokens_in_prose_than_a_real_tokenizer_but_not_twice_as_many(encoder):
    real = len(small_tokenizer().encode(REAL_TEXT))
    assert real < len(encoder.tokenizer.encode(REAL_TEXT)) < 2 * real
