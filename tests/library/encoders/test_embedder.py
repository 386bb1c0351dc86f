from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.embeddings import Embeddings
from transformers import AutoModel, AutoTokenizer

from h2o_pipeline import hub
from h2o_pipeline.errors import ModelError
from h2o_pipeline.library.encoders.embedder import Embedder
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER
from tests.library.helpers import make_tiny_embedder, write

TEXTS = ["A short one.", "A much longer sentence, " * 90, "北京"]


def reference(folder, text, pool, max_length):
    tokens = AutoTokenizer.from_pretrained(folder)(text, truncation=True, max_length=max_length, return_tensors="pt")
    with torch.no_grad():
        vector = pool(AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0])
    return (vector / vector.norm()).numpy()


def test_vectors_match_transformers_and_nothing_is_printed(capfd):
    embedder = Embedder(DEFAULT_EMBEDDER)
    vectors = embedder.embed_documents(TEXTS)
    assert capfd.readouterr() == ("", "")
    assert isinstance(embedder, Embeddings) and embedder.max_tokens == 254
    expected = [reference(hub.fetch(DEFAULT_EMBEDDER), text, lambda states: states.mean(0), 256) for text in TEXTS]
    assert np.multiply(vectors, expected).sum(axis=1).min() > 0.999


def test_e5_gets_its_prefixes():
    embedder, folder = Embedder("intfloat/e5-small-v2"), hub.fetch("intfloat/e5-small-v2")
    for vector, text in [
        (embedder.embed_query("tea"), "query: tea"),
        (*embedder.embed_documents(["tea"]), "passage: tea"),
    ]:
        right, bare = (reference(folder, each, lambda states: states.mean(0), 512) for each in (text, "tea"))
        assert vector @ right > 0.999 > vector @ bare
    assert embedder.max_tokens == 508


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ("cls_token", lambda states: states[0]),
        ("max_tokens", lambda states: states.max(0).values),
        ("lasttoken", lambda states: states[-1]),
        ("weightedmean_tokens", lambda states: torch.arange(1.0, len(states) + 1) @ states),
    ],
)
def test_the_models_pooling_is_honoured(tmp_path, pooling, pool):
    folder = make_tiny_embedder(tmp_path, pooling=pooling)
    expected = [reference(folder, text, pool, 64) for text in TEXTS]
    np.testing.assert_allclose(Embedder(str(folder)).embed_documents(TEXTS), expected, atol=1e-5)


@pytest.fixture(scope="module")
def embedder(tiny):
    return Embedder(str(tiny))


@given(st.lists(st.text(max_size=80), min_size=1, max_size=4))
def test_a_vector_does_not_depend_on_the_padding_of_its_batch(embedder, texts):
    alone = [embedder.passage_vectors([text])[0] for text in texts]
    np.testing.assert_allclose(embedder.passage_vectors(texts), alone, atol=1e-5)


def test_each_batch_runs_on_one_core_and_leaves_other_threads_theirs(tiny):
    usual, embedder, seen = torch.get_num_threads(), Embedder(str(tiny)), []
    embedder.load()
    embedder._encoder.model.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    embedder.embed_query("tea")
    embedder.embed_documents(["tea"])
    with ThreadPoolExecutor() as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == usual
    assert seen == [1, 1]


def test_a_model_that_would_give_wrong_vectors_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"needs config\.json"):
        Embedder(str(tmp_path))
    write(make_tiny_embedder(tmp_path) / "modules.json", '[{"type": "sentence_transformers.models.Dense", "path": ""}]')
    with pytest.raises(ModelError, match="Dense module is not supported"):
        Embedder(str(tmp_path))
