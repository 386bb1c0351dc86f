import pytest

from h2o_pipeline.errors import LibraryError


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
