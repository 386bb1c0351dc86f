import posixpath
import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.errors import LibraryError
from h2o_pipeline.library import names
from h2o_pipeline.library.storage import schema

PATHS = st.lists(st.sampled_from([".", "..", "/", "\\", "%2e", "%2E", "a", "b.txt"]), max_size=8).map("".join)


@given(PATHS)
def test_no_client_shortens_an_address_that_ends_in_a_stored_name(given_name):
    name = names.document_name(given_name)
    steps = unquote(name).replace("\\", "/").split("/")
    assert not {".", ".."} & set(steps) and posixpath.normpath(f"/documents/{name}") == f"/documents/{name}"
    assert names.document_name(name) == name


def test_ordinary_names_stay_and_a_collection_is_never_only_dots(library, collection):
    assert [names.document_name(each) for each in ("a/.env", "v1..2.txt", "...")] == ["a/.env", "v1..2.txt", "..."]
    assert collection.add_text("Words.", "../../Victim").document == "__/__/Victim"
    with pytest.raises(LibraryError, match="not only dots"):
        library.create_collection("..")


def test_names_that_an_earlier_release_stored_are_mended(monkeypatch):
    with closing(sqlite3.connect(":memory:")) as db:
        with monkeypatch.context() as earlier:
            earlier.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:2])
            schema.migrate(db)
        db.execute("INSERT INTO collections (id, name, index_key) VALUES (7, '..', '')")
        for name in ("__", "..", "../../Victim"):
            db.execute("INSERT INTO documents VALUES (NULL, 7, ?1, ?1, 0, '', '', 0, '[]', 0, '', 1, NULL)", (name,))
        schema.migrate(db)
        stored = db.execute("SELECT name FROM collections UNION ALL SELECT name FROM documents").fetchall()
    assert sorted(name for (name,) in stored) == ["__", "__", "__ (2)", "__/__/Victim"]
