import pytest

from tests.generation.scripting import make_pipeline


@pytest.fixture(scope="session")
def pipe():
    return make_pipeline()
