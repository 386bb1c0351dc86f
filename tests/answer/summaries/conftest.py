import pytest

from tests.answer.summaries.samples import GUIDE, LEASE, MINUTES, ORDERS
from tests.library.helpers import open_library, write_pdf


@pytest.fixture(scope="package")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with open_library(folder / "home") as library:
        collection = library.collection()
        collection.add(write_pdf(folder / "kettle guide.pdf", GUIDE))
        for name, text in [("orders.csv", ORDERS), ("minutes.md", MINUTES), ("lease.txt", LEASE)]:
            collection.add_text(text, name)
        yield library


@pytest.fixture
def collection(library):
    return library.collection()
