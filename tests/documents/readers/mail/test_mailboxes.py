import base64
import struct
from email.message import EmailMessage

import compressed_rtf
import pytest

from h2o_pipeline.settings import Limits
from tests.documents.making import ole, text_of

SEPARATOR = b"From 17@xxx Tue Mar 03 09:00:00 +0000 2026\n"


def message(subject, body, attachment=None):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "ida@example.com", subject
    mail.set_content(body, cte="base64")
    if attachment:
        mail.add_attachment(attachment, "application", "octet-stream", filename="list.txt")
    return mail.as_bytes()


def mailbox(*messages):
    return b"".join(SEPARATOR + each + b"\n" for each in messages)


@pytest.mark.parametrize(("name", "line_end"), [("a.mbox", b"\n"), ("Inbox", b"\r\n"), ("a.txt", b"\n")])
def test_a_mailbox_gives_every_message_with_its_own_place(read, name, line_end):
    plain = b"Subject: Van\n\n>From Friday.\n\nFrom then on\nNote: it is ours.\n"
    deleted = b"X-Mozilla-Status: 0009\nSubject: Gone\n\nDeleted.\n"
    content = mailbox(message("Lunch", "At noon.", b"Soup."), deleted, plain).replace(b"\n", line_end)
    assert [(block.place.part, block.text) for block in read(name, content).blocks] == [
        ("message 1: Lunch", "Subject: Lunch\nFrom: ida@example.com\nAttachments: list.txt"),
        ("message 1: Lunch", "At noon."),
        ("message 1: Lunch/list.txt", "Soup."),
        ("message 2: Van", "Subject: Van"),
        ("message 2: Van", "From Friday."),
        ("message 2: Van", "From then on\nNote: it is ours."),
    ]


def test_messages_do_not_count_as_files_and_a_bad_one_costs_only_itself(read):
    content = mailbox(*[message("Good", "Fine.", b"Soup.")] * 3, *[b"X-Nothing: 1\n"] * 25, message("Last", "End."))
    reading = read("a.mbox", content, limits=Limits(max_archive_members=1))
    assert text_of(reading).count("Soup.") == 3 and reading.blocks[-1].text == "End."
    assert reading.warnings[0].startswith("a.mbox/message 4 ") and "5 more warnings" in reading.warnings[-1]


def test_base64_never_comes_through_as_text(read):
    wrong_boundary = message("Lunch", "At noon.", b"Soup.").replace(b'boundary="=', b'boundary="x')
    assert text_of(read("a.eml", wrong_boundary)).endswith("At noon.\n\nSoup.")
    reading = read("a.eml", message("Fwd", "See:\n\n" + base64.encodebytes(bytes(range(256)) * 2).decode()))
    assert reading.blocks[-1].text == "See:" and "encoded" in reading.warnings[0]


WRAPPED = (
    rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial;}}"
    rb"{\*\htmltag64 <style>p \{color:red\}</style><p>}\htmlrtf {\b RTF only\htmlrtf0 Caf\'e9 \u8364?"
    rb"{\*\htmltag84 <s>}30{\*\htmltag92 </s>}60 \htmlrtf{\f1\htmlrtf0 \'c4\'e0\htmlrtf}\htmlrtf0\htmlrtf }\htmlrtf0 }"
)


@pytest.mark.parametrize("rtf", [WRAPPED, rb"{\rtf1\ansi\ansicpg1252 Caf\'e9 \u8364?60 \u1044?\u1072?\par}"])
def test_outlook_mail_with_only_an_rtf_body_is_read(read, rtf):
    properties = bytes(32) + struct.pack("<HHIQ", 0x0102, 0x1009, 0, 0)
    content = ole({"__properties_version1.0": properties, "__substg1.0_10090102": compressed_rtf.compress(rtf)})
    assert text_of(read("a.msg", content)) == "Café €60 Да"
