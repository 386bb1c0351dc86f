"""Mail in the Internet's format, and web pages saved as MHTML."""

import email
import email.policy
import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from email.message import EmailMessage
from functools import partial
from typing import cast

from h2o_pipeline.documents.encoding import decode, tidy_line
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.html import add_html, parse_html
from h2o_pipeline.documents.readers.members import Member, with_members
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

HEADERS = ("Subject", "From", "To", "Cc", "Date")
SMALL_PICTURE = 20_000  # bytes; inside a message's body, such a picture is a logo or an icon
_MACHINERY = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature", "text/css")


def begin_message(headers: Mapping[str, str], attachments: Sequence[str]) -> Outline:
    outline = Outline()
    outline.title = headers.get("Subject", "")
    lines = {**headers, "Attachments": ", ".join(attachments)}
    outline.paragraph("\n".join(f"{name}: {tidy_line(value)}" for name, value in lines.items() if value.strip()))
    return outline


def read(source: Source) -> Reading:
    data = source.read()
    if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):  # saved again by an editor
        data = decode(data).encode()
    message = email.message_from_bytes(data.lstrip(), policy=email.policy.default)
    bodies: list[tuple[str, str]] = []
    attachments: list[Member] = []
    for part in _leaves(message):
        content, kind = _content(part), part.get_content_type()
        inline = part.get_content_disposition() != "attachment"
        if kind in ("text/plain", "text/html") and inline and not part.get_filename():
            bodies.append((kind, decode(content, part.get_content_charset())))
        elif kind not in _MACHINERY and not (inline and part["Content-ID"] and _is_small_picture(kind, content)):
            name = part.get_filename() or f"attachment-{len(attachments) + 1}{mimetypes.guess_extension(kind) or ''}"
            attachments.append(Member(name, len(content), partial(bytes, content)))
    outline = begin_message({name: _header(message, name) for name in HEADERS}, [each.name for each in attachments])
    for kind, text in bodies:
        if kind == "text/html":
            add_html(outline, parse_html(text))
        else:
            outline.paragraphs(text)
    return with_members(outline.reading(), attachments, source)


def _is_small_picture(kind: str, content: bytes) -> bool:
    return kind.startswith("image/") and len(content) < SMALL_PICTURE


def _header(message: EmailMessage, name: str) -> str:
    """From the raw value, as the strict parsers lose an odd address or date, and bytes that no charset names."""
    values = [str(value) for key, value in message.raw_items() if key.lower() == name.lower()]
    text = decode(", ".join(values).encode("utf-8", "surrogateescape"))
    return str(email.policy.default.header_factory("Subject", " ".join(text.split())))


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    """Of alternatives, HTML is taken, which keeps tables and is often the only full one."""
    if part.get_content_maintype() != "multipart":
        yield part
    elif not part.is_multipart():  # its boundary is missing
        part.set_type("text/plain")
        yield part
    else:
        branches = [list(_leaves(cast(EmailMessage, child))) for child in part.iter_parts()]
        if part.get_content_subtype() == "alternative":
            rich = [branch for branch in branches if any(map(_is_html_with_text, branch))]
            branches = rich[-1:] or branches
        for branch in branches:
            yield from branch


def _is_html_with_text(part: EmailMessage) -> bool:
    return part.get_content_type() == "text/html" and bool(parse_html(decode(_content(part))).text_content().strip())


def _content(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a forwarded message
        return b"".join(child.as_bytes() for child in cast(list[EmailMessage], part.get_payload()))
    return cast(bytes, part.get_payload(decode=True) or b"")
