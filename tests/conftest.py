import os

import pytest
from hypothesis import HealthCheck, settings

from tests.installing import ROOT, install


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the long suites whole, not a seeded sample")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --full")
    examples = 100 if config.getoption("--full") else 40
    # These checks judge the drawing and not the code, and turn on the machine's speed and on what is imported.
    unsteady = [HealthCheck.too_slow, HealthCheck.filter_too_much]
    settings.register_profile(
        "seeded", derandomize=True, deadline=None, database=None, max_examples=examples, suppress_health_check=unsteady
    )
    settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session", autouse=True)
def apart_from_the_users_data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("H2O_")]:
            patch.delenv(name)
        patch.setenv("H2O_HOME", str(tmp_path_factory.mktemp("home")))
        # The workers of one run share what they compile.
        folder = tmp_path_factory.getbasetemp()
        patch.setenv("H2O_CACHE", str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "compiled"))
        yield


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The project's wheel, built now, in an environment of its own."""
    return install(ROOT, tmp_path_factory.mktemp("installed"))
