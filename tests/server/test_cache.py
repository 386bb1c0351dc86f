"""The model's cache, as the people on one server meet it."""

import httpx
import pytest

from h2o_pipeline import Library
from h2o_pipeline.server.background import in_the_background
from h2o_pipeline.settings import LibrarySettings
from tests.library.helpers import eventually
from tests.server.ui.serving import Script, started

ASKED = {"messages": [{"role": "user", "content": "The code of the safe is 4 1 7 9 2."}], "max_tokens": 1}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with started(tmp_path_factory.mktemp("home"), Script().load) as server, in_the_background(server.models, []):
        yield server


def cached(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    reply = httpx.post(f"{server.url}v1/chat/completions", json=ASKED, headers=headers, trust_env=False, timeout=120)
    return reply.raise_for_status().json()["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_it_serves_only_its_own_person_and_goes_when_any_process_erases_a_document(server):
    accounts = server.accounts
    ann, bob = (accounts.keys.create(accounts.add(name, "a long password")) for name in ("ann", "bob"))
    server.library.collection().add_text("The walrus sleeps.", "walrus.txt")
    server.models.forget_removed_text()  # a new collection empties the cache too: now, and not between two requests
    assert [cached(server, key) > 0 for key in (ann, ann, bob, bob)] == [False, True, False, True]
    with Library(LibrarySettings(server.library.home)) as elsewhere:
        elsewhere.collection().remove("walrus.txt")
    eventually(lambda: not cached(server, bob))
