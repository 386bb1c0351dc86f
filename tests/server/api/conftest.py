import httpx
import openai
import pytest

from tests.library.helpers import eventually
from tests.server.api.serving import LEASE, Script, started


@pytest.fixture(scope="module")
def shared_script():
    return Script()


@pytest.fixture(scope="module")
def server(request, shared_script, tmp_path_factory):
    """A module may give the model another chat template, as its `TEMPLATE`."""
    with started(
        tmp_path_factory.mktemp("api"), shared_script.loader(getattr(request.module, "TEMPLATE", None))
    ) as server:
        server.library.collection().add_text(LEASE, "lease.txt")
        yield server


@pytest.fixture
def script(shared_script, server):
    shared_script.reset()
    yield shared_script
    shared_script.reset()
    eventually(lambda: not server.models.queue.length)


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}v1", api_key="any", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http:
        yield http
