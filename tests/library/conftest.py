import threading

import pytest

from h2o_pipeline.library.encoders.embedder import Embedder
from tests.library.helpers import make_tiny_embedder, open_library


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return make_tiny_embedder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def library(home, tiny):
    with open_library(home, tiny) as library:
        yield library


@pytest.fixture
def collection(library):
    return library.collection()


class Embedding:
    """Records what is embedded, and can hold an import before a batch, or break it there."""

    def __init__(self):
        self.texts, self.batches = [], 0
        self.hold_at = self.break_at = None
        self.error = KeyboardInterrupt()
        self.held, self.go_on = threading.Event(), threading.Event()

    def before(self, texts):
        self.batches += 1
        if self.batches == self.break_at:
            raise self.error
        if self.batches == self.hold_at:
            self.held.set()
            assert self.go_on.wait(120)
        self.texts += texts

    def restart(self, hold_at=None, break_at=None):
        self.texts, self.batches, self.hold_at, self.break_at = [], 0, hold_at, break_at


@pytest.fixture
def embedding(monkeypatch):
    embedding, real = Embedding(), Embedder.passage_vectors

    def watched(self, texts):
        embedding.before(texts)
        return real(self, texts)

    monkeypatch.setattr(Embedder, "passage_vectors", watched)
    yield embedding
    embedding.go_on.set()
