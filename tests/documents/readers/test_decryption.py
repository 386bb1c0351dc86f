import io

import docx
import openpyxl
import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from h2o_pipeline.documents.readers.decryption import decrypted
from h2o_pipeline.documents.source import Source
from h2o_pipeline.errors import PasswordError
from tests.documents.making import ole, saved, text_of


def encrypted(content, password):
    OOXMLFile(io.BytesIO(content)).encrypt(password, locked := io.BytesIO())
    return locked.getvalue()


def test_a_locked_document_opens_with_its_password_only(read):
    document = docx.Document()
    document.add_paragraph("The code is 5518.")
    content = encrypted(saved(document), "sésame")
    assert text_of(read("a.docx", content, password="sésame")) == "The code is 5518."
    with pytest.raises(PasswordError, match="locked with a password"):
        decrypted(Source(content, "a.docx"))


@pytest.mark.long
def test_a_workbook_that_excel_opens_without_asking_needs_no_password():
    plain = saved(openpyxl.Workbook())
    assert decrypted(Source(encrypted(plain, "VelvetSweatshop"), "a.xlsx")).content == plain
    with pytest.raises(PasswordError, match="is wrong"):
        decrypted(Source(encrypted(plain, "right"), "a.xlsx", "wrong"))


@pytest.mark.parametrize("content", [b"words", ole({"__properties_version1.0": b"x"}), ole({"WordDocument": b"x"})])
def test_any_other_file_is_passed_on_as_it_is(content):
    source = Source(content, "a")
    assert decrypted(source) is source
