import base64
import struct
from email.message import EmailMessage

import pytest

from h2o_pipeline.errors import DocumentError, PasswordError
from h2o_pipeline.settings import Limits
from tests.documents.making import ole, pdf, text_of, zipped


def parts_of(reading):
    return [(block.place.part, block.text) for block in reading.blocks]


def message(subject, body):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = subject, "Büro <office@example.com>"
    mail.set_content(body, charset="latin-1", cte="base64")
    return mail


def test_mail_gives_its_headers_one_body_and_its_attachments(read):
    mail = message("Größe", "Plain twin")
    mail.add_alternative("<p>See the <b>offer</b>.</p>", subtype="html")
    mail.add_attachment(pdf([(50, 200, "Ten crates.")]), "application", "octet-stream", filename="offer.pdf")
    mail.add_attachment(b"\0\1\2\3" * 9, "application", "octet-stream", filename="tool.bin")
    mail.add_attachment(message("Earlier", "Grüße"))
    reading = read("mail", mail.as_bytes())
    assert (reading.format, reading.title) == ("eml", "Größe")
    assert "From: Büro <office@example.com>" in reading.blocks[0].text
    assert parts_of(reading)[1:3] == [(None, "See the offer."), ("offer.pdf", "Ten crates.")]
    assert parts_of(reading)[-1] == ("attachment-3.eml", "Grüße")
    assert len(reading.warnings) == 1 and "mail/tool.bin" in reading.warnings[0]


def test_outlook_mail_gives_its_headers_body_attachments_and_attached_mail(read):
    def text(key, value):
        return {f"__substg1.0_{key}001F": value.encode("utf-16-le")}

    def listed(header, streams, more=b""):
        """Each stream has an entry among the properties: its type, and then its number."""
        names = [name for name in streams if name.startswith("__substg")]
        entries = b"".join(struct.pack("<HHIQ", int(name[-4:], 16), int(name[-8:-4], 16), 0, 0) for name in names)
        return streams | {"__properties_version1.0": bytes(header) + entries + more}

    sent = struct.pack("<HHIQ", 0x40, 0x39, 0, 133_485_408_000_000_000)
    inner = listed(24, {**text("0037", "Earlier"), "__substg1.0_1000001E": b"Caf\xe9"})
    parts = {
        **text("0037", "Größe") | text("0C1A", "Sales, North") | text("1000", "See the list."),
        "__attach_version1.0_#00000000": listed(
            8, {**text("3707", "list.txt"), "__substg1.0_37010102": b"Ten crates."}
        ),
        "__attach_version1.0_#00000001": listed(8, {**text("3001", "Earlier"), "__substg1.0_3701000D": inner}),
    }
    content = ole(listed(32, parts, sent))
    reading = read("a.msg", content)
    assert reading.blocks[0].text.startswith("Subject: Größe\nFrom: Sales, North\nDate: Mon, 01 Jan 2024")
    assert parts_of(reading)[1:] == [
        *((None, "See the list."), ("list.txt", "Ten crates.")),
        *(("Earlier.eml", "Subject: Earlier"), ("Earlier.eml", "Café")),
    ]


def test_an_archive_keeps_its_good_members_and_names_the_bad(read):
    members = {
        "a/ö.txt": "One.",
        "bad.pdf": "%PDF-1.4 cut",
        "__MACOSX/._a": b"\0\5",
        "in.zip": zipped({"b.md": "Two."}),
    }
    reading = read("a.zip", zipped(members))
    assert parts_of(reading) == [("a/ö.txt", "One."), ("in.zip/b.md", "Two.")]
    assert len(reading.warnings) == 1 and reading.warnings[0].startswith("a.zip/bad.pdf cannot be read")


def test_members_are_never_written_wherever_their_names_point(read, tmp_path):
    reading = read("a.zip", zipped({f"{tmp_path}/out.txt": "One.", f"../../../../..{tmp_path}/up.txt": "Two."}))
    assert text_of(reading) == "One.\n\nTwo."
    assert not any(block.place.part.startswith(("/", "..")) for block in reading.blocks)
    assert list(tmp_path.iterdir()) == []


def test_an_archive_of_one_locked_file_asks_for_the_password(read):
    content = zipped({"a.pdf": pdf([(50, 200, "Secret.")], encrypt="sesame")})
    with pytest.raises(PasswordError, match=r"a\.zip/a\.pdf is locked"):
        read("a.zip", content)
    assert text_of(read("a.zip", content, password="sesame")) == "Secret."


@pytest.mark.parametrize(
    ("setting", "too_low"), [("max_archive_depth", 1), ("max_archive_members", 5), ("max_expanded_mb", 1)]
)
def test_the_limits_count_everything_inside_an_archive_together(read, setting, too_low):
    inner = zipped({"a.txt": "word " * 140_000, "b.txt": "More."})
    content = zipped({"one.zip": inner, "two.zip": inner})
    with pytest.raises(DocumentError, match="--" + setting.replace("_", "-")):
        read("a.zip", content, limits=Limits(**{setting: too_low}))
    assert len(read("a.zip", content, limits=Limits(**{setting: too_low + 1})).blocks) == 4


def test_a_locked_archive_opens_with_its_password_alone(read):
    content = base64.b64decode(  # from `zip -P pw`, as Python cannot write one
        "UEsDBAoACQAAAIBJmV10nwgVGQAAAA0AAAAFABwAcy50eHRVVAkAA2AzLmtgMy5rdXgLAAEEAAAAAAQAAAAAXckhXoQ1QAdVe4rM"
        "Y0WhH4IOIRjodkY/81BLBwh0nwgVGQAAAA0AAABQSwECHgMKAAkAAACASZlddJ8IFRkAAAANAAAABQAYAAAAAAABAAAApIEAAAAA"
        "cy50eHRVVAUAA2AzLmt1eAsAAQQAAAAABAAAAABQSwUGAAAAAAEAAQBLAAAAaAAAAAAA"
    )
    with pytest.raises(PasswordError, match="is wrong"):
        read("a.zip", content, password="no")
    assert text_of(read("a.zip", content, password="pw")) == "secret words"
