import pytest

from h2o_pipeline.errors import LibraryError
from tests.library.helpers import names, write


def test_an_upload_with_a_taken_name_is_kept_beside_the_old_one_until_it_is_told_to_replace_it(
    library, collection, tmp_path
):
    def uploaded(text):
        (tmp_path / "upload").write_text(text)
        return library.imports.wait(library.imports.submit(collection, tmp_path / "upload", name="menu.txt"))

    first, second = uploaded("The soup is leek."), uploaded("The soup is pumpkin.")
    assert (first.namesake, second.namesake) == (None, "menu.txt")
    assert len(collection.documents()) == 2

    library.imports.replace_namesake(second.id)
    assert [(hit.document, hit.text) for hit in collection.search("soup", 5)] == [("menu.txt", "The soup is pumpkin.")]
    with pytest.raises(LibraryError, match="no older document"):
        library.imports.replace_namesake(second.id)


def test_an_older_upload_is_never_offered_in_place_of_a_newer(library, collection, tmp_path):
    _, older, newer = (
        library.imports.wait(library.imports.submit(collection, write(tmp_path / "upload", text), name="menu.txt"))
        for text in ("Leek.", "Pumpkin.", "Onion.")
    )
    assert older.namesake == newer.namesake == "menu.txt"
    library.imports.replace_namesake(newer.id)
    with pytest.raises(LibraryError, match="no older document"):
        library.imports.replace_namesake(older.id)
    assert [collection.blocks(name)[0].text for name in names(collection)] == ["Pumpkin.", "Onion."]
