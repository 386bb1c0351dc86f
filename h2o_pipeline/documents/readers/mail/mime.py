"""Takes a MIME message apart, with the standard library, forgiving what real mail gets wrong."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator
from email.message import Message
from typing import cast
from urllib.parse import unquote

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.readers.web.tree import parse_html

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FIRST_BOUNDARY = re.compile(rb"^--([\w'()+,./:=?-]+)[ \t]*\r?\n(?i:content-)", re.MULTILINE)


def parse_message(data: bytes) -> Message:
    if data.startswith(BYTE_ORDER_MARKS):  # saved again by an editor
        data = decode(data).encode()
    return email.message_from_bytes(data.lstrip(), policy=email.policy.default)


def header(message: Message, name: str) -> str:
    """From the raw value, as the strict parsers lose an odd address or date, and bytes that no charset names."""
    values = [str(value) for key, value in message.raw_items() if key.lower() == name.lower()]
    text = decode(", ".join(values).encode("utf-8", "surrogateescape")) if values else ""
    return str(email.policy.default.header_factory("Subject", " ".join(text.split())))


def addresses(part: Message) -> list[str]:
    """What HTML in the same message may call it."""
    identifier, location = (header(part, name).replace(" ", "") for name in ("Content-ID", "Content-Location"))
    return [unquote(each) for each in (identifier and f"cid:{identifier.strip('<>')}", location) if each]


def leaves(part: Message) -> Iterator[Message]:
    """Of alternatives, HTML is taken, which keeps tables and is often the only full one."""
    if part.get_content_maintype() != "multipart":
        yield part
    elif part.is_multipart():
        branches = [list(leaves(child)) for child in cast(list[Message], part.get_payload())]
        if part.get_content_subtype() == "alternative" and (rich := list(filter(_has_html, branches))):
            # An invitation's time and place may be in its calendar part alone.
            others = [each for branch in branches for each in branch if each.get_content_type() == "text/calendar"]
            branches = [rich[-1], others]
        for branch in branches:
            yield from branch
    elif (found := _FIRST_BOUNDARY.search(content(part))) and found[1].decode() != part.get_boundary():
        yield from leaves(parse_message(b'Content-Type: multipart/mixed; boundary="%s"\n\n' % found[1] + content(part)))
    else:  # it has no boundary at all
        part.set_type("text/plain")
        yield part


def content(part: Message) -> bytes:
    if part.is_multipart():  # a forwarded message
        return b"".join(child.as_bytes() for child in cast(list[Message], part.get_payload()))
    return cast(bytes, part.get_payload(decode=True) or b"")


def _has_html(branch: list[Message]) -> bool:
    pages = [content(part) for part in branch if part.get_content_type() == "text/html"]
    return any(len(branch) > 1 or parse_html(page.decode("latin-1")).root.length for page in pages)
