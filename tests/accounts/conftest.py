import pytest

from h2o_pipeline.accounts import Accounts, logins
from h2o_pipeline.settings import VisitorSettings
from tests.accounts.helpers import CHEAP_HASH, PASSWORD
from tests.library.conftest import embedding, home, library, tiny  # noqa: F401


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(logins, "COST", CHEAP_HASH)


@pytest.fixture
def accounts(library):  # noqa: F811
    return Accounts(library, VisitorSettings(visitor_mb=1, all_visitors_mb=2, visitor_rate=2, all_visitors_rate=3))


@pytest.fixture
def owner(accounts):
    return accounts.session_of(accounts.add("ann", PASSWORD))


@pytest.fixture
def member(accounts, owner):
    return accounts.session_of(accounts.add("bob", PASSWORD))


@pytest.fixture
def visitor(accounts):
    return accounts.session_of(accounts.visitors.arrive())
