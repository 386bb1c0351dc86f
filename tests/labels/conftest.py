import tempfile
from pathlib import Path

import pytest

from h2o_pipeline.library.encoders import embedder
from h2o_pipeline.library.encoders.loading import once
from h2o_pipeline.settings import ModelSettings
from tests.labels.samples import open_taxonomy, write_esco


@pytest.fixture(scope="module", autouse=True)
def embedders_loaded_once(shared_embedders):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedder, "Embedder", shared_embedders)
        yield


@pytest.fixture(scope="session")
def shared_embedders():
    load = once(embedder.Embedder)
    return lambda name, settings=None: load(name, ModelSettings())


@pytest.fixture(scope="module")
def esco(tmp_path_factory):
    return write_esco(tmp_path_factory.mktemp("esco"))


@pytest.fixture(scope="module")
def taxonomy(tmp_path_factory, esco):
    with open_taxonomy(tmp_path_factory.mktemp("home")) as taxonomy:
        taxonomy.load(esco)
        yield taxonomy


@pytest.fixture
def embedded(shared_embedders, monkeypatch):
    """Each text that the real embedder is given."""
    texts, real = [], shared_embedders("sentence-transformers/all-MiniLM-L6-v2")
    embed = real.passage_vectors
    monkeypatch.setattr(real, "passage_vectors", lambda some: texts.extend(some) or embed(some))
    return texts


@pytest.fixture
def redis_folder():
    """Not `tmp_path`, which can be longer than a socket's path may be."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
