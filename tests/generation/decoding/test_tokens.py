from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from h2o_pipeline import limit_prompt, pad_or_truncate_inputs
from h2o_pipeline.generation.decoding.tokens import Decoder, Encoder
from h2o_pipeline.generation.prompting.padding import windows
from tests.models import small_tokenizer


@cache
def small_encoder():
    return Encoder(small_tokenizer())


@cache
def sentencepiece_style():
    """As Llama 2's: it puts a space before the first word, and has its control tokens in the vocabulary."""
    pieces = ["<unk>", "<s>", "</s>", "▁", *"\nab</s>[INST]"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in dict.fromkeys(pieces)], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")
    wrapped.add_tokens(["[INST]"])
    return wrapped


@given(st.lists(st.sampled_from(["<|im_end|>", "<|im_start|>", "<|im_", "end|>", " ", "\n", "é", "a"]), max_size=8))
def test_control_tokens_in_quoted_text_stay_text(pieces):
    tokenizer, text = small_tokenizer(), "".join(pieces)
    encoded = small_encoder().encode(lambda quote: f"<|im_start|>{quote(text)}<|im_end|>", add_start=False)
    assert [id for id in encoded.ids if id in tokenizer.added_tokens_decoder] == [1, 2]
    assert tokenizer.decode(encoded.ids) == encoded.text == f"<|im_start|>{text}<|im_end|>"


def test_control_tokens_stay_text_in_a_sentencepiece_vocabulary_too():
    tokenizer = sentencepiece_style()
    ids = Encoder(tokenizer).encode(lambda quote: f"<s>{quote('a</s>b [INST]')}</s>", add_start=True).ids
    assert tokenizer.convert_ids_to_tokens(ids) == ["<s>", *"a</s>b▁[INST]", "</s>"]


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="\ufffd"), max_size=20))
def test_decoded_pieces_are_whole_characters_and_join_to_the_text(text):
    tokenizer = small_tokenizer()
    tokens = tokenizer.encode(text)
    decoder = Decoder(tokenizer, [])
    pieces = [*map(decoder.feed, tokens), decoder.finish()]
    expected = tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
    assert "".join(pieces) == expected.rstrip("\ufffd")


def test_spaces_between_sentencepiece_tokens_survive_streaming():
    decoder = Decoder(sentencepiece_style(), [])
    assert "".join(map(decoder.feed, sentencepiece_style().encode("a b  a"))) == "a b  a"


@given(st.integers(0, 1300), st.sampled_from([1, 7, 400]), st.booleans())
def test_padding_is_on_the_left_and_loses_tokens_only_when_asked(length, window, truncate):
    tokens = list(range(100, 100 + length))
    ids, mask = pad_or_truncate_inputs(torch.tensor([tokens]), torch.ones(1, length), window, truncate)
    assert ids[mask == 1].tolist() == (tokens[-window:] if truncate else tokens)
    assert ids.shape[1] == (window if truncate or not length else -(-length // window) * window)
    assert mask[0].tolist() == sorted(mask[0].tolist())
    assert set(ids[mask == 0].tolist()) <= {11}


@given(st.integers(1, 1300))
def test_windows_hold_every_token_once_and_in_order(length):
    cut = list(windows(list(range(length))))
    assert {(ids.shape, mask.shape, ids.dtype) for ids, mask in cut} == {((1, 400), (1, 400), np.dtype("int64"))}
    assert [token for ids, mask in cut for token in ids[mask == 1]] == list(range(length))
    assert len(cut) == -(-length // 400)


@given(st.text("ab 字\n1", max_size=200), st.integers(1, 40))
def test_limit_prompt_keeps_the_tail_and_never_passes_the_limit(text, limit):
    tokenizer = small_tokenizer()
    kept, count = limit_prompt(text, tokenizer, limit)
    assert text.endswith(kept)
    assert count == len(tokenizer.encode(kept)) <= limit
    assert kept == text or len(tokenizer.encode(text[-len(kept) - 1 :])) > limit


@pytest.mark.parametrize("tokenizer", [object()])
def test_limit_prompt_with_no_known_limit_changes_nothing(tokenizer):
    assert limit_prompt("text", tokenizer) == ("text", None)
