from itertools import count
from types import SimpleNamespace

import pytest

from h2o_pipeline.answer import Question
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables import compute, tables_in_play
from h2o_pipeline.errors import OptionError
from tests.library.helpers import make_tiny_embedder, open_library, write

_NUMBERS = count()


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    return make_tiny_embedder(tmp_path_factory.mktemp("tiny"), max_seq_length=256)


@pytest.fixture(scope="package")
def library(tiny, tmp_path_factory):
    with open_library(tmp_path_factory.mktemp("home"), tiny) as library:
        yield library


@pytest.fixture
def holding(library, tmp_path):
    """A new collection of the given files. An underscore in a name stands for its dot."""

    def collect(**texts):
        collection = library.create_collection(f"Tables {next(_NUMBERS)}")
        for name, text in texts.items():
            assert collection.add(write(tmp_path / ".".join(name.rsplit("_", 1)), text)).status == "added"
        return collection

    return collect


class Engine:
    """Stands for a remote engine, which takes no grammar, and replies with the given texts in turn."""

    context_length, parameters = 8192, None

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def count_tokens(self, _):
        return 0

    def stream(self, prompt, **options):
        if "grammar" in options:
            raise OptionError("grammar", "It cannot be passed on.")
        self.prompts.append(prompt)
        return _Reply([self.replies.pop(0) if self.replies else "NONE"])


class _Reply(list):
    report = SimpleNamespace(finish_reason="stop")

    def close(self):
        pass


def in_play(collection, question, documents=None, model=None):
    request = Request(Question(question, documents=documents), collection, model)
    return tables_in_play(question, collection.search(question, 20, documents), request, in_reports=True), request


def answer_to(collection, question, *queries, documents=None):
    """The answer when the model writes these queries."""
    return compute(*in_play(collection, question, documents, Engine(*queries)))
