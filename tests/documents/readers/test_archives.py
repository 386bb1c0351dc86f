import io

import pytest
import pyzipper

from h2o_pipeline.errors import PasswordError
from tests.documents.making import text_of, zipped


def test_lock_files_and_thumbnails_are_passed_over_quietly(read):
    litter = dict.fromkeys(["a/~$plan.docx", "a/Thumbs.db", "Desktop.ini", "a/._plan.txt", "__MACOSX/a/b"], b"\0\5")
    reading = read("a.zip", zipped({**litter, "a/plan.txt": "One."}))
    assert (text_of(reading), reading.warnings) == ("One.", ())


def test_members_that_swell_are_not_unpacked_and_the_rest_are_read(read):
    reading = read("a.zip", zipped({"a.txt": b"a" * 26_000_000, "b.txt": b"b" * 26_000_000, "c.txt": "Kept."}))
    assert text_of(reading) == "Kept."
    assert [warning.split(" from ")[0] for warning in reading.warnings] == ["a.zip/a.txt swells", "a.zip/b.txt swells"]


def test_an_archive_encrypted_with_aes_opens_with_its_password(read):
    buffer = io.BytesIO()
    with pyzipper.AESZipFile(buffer, "w", pyzipper.ZIP_DEFLATED, encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(b"sesame")
        archive.writestr("ö.txt", "Secret.")
    for password in (None, "wrong"):
        with pytest.raises(PasswordError):
            read("a.zip", buffer.getvalue(), password=password)
    assert text_of(read("a.zip", buffer.getvalue(), password="sesame")) == "Secret."
