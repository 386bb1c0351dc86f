import pytest

from h2o_pipeline.documents import read_document


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")

    def write(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture(scope="session")
def read(write):
    """Through a real worker, as the library does."""
    return lambda file_name, content, **options: read_document(write(file_name, content), **options)
