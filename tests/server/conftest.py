from contextlib import ExitStack

import httpx
import pytest

from tests.accounts.conftest import accounts, cheap_hashes, home, library, member, owner, tiny  # noqa: F401


@pytest.fixture
def stack(library):  # noqa: F811
    """Closes servers and clients before the library."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def client_of(stack):
    def client_of(url, **login):
        client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=False, timeout=90))
        if login:
            assert client.post("login", data=login).status_code == 303
        return client

    return client_of
