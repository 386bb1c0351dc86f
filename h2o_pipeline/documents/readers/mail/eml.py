"""Mail in the Internet's format: its headers, one body, and its attachments."""

import mimetypes
import re
from dataclasses import replace
from email.message import Message
from functools import partial
from urllib.parse import unquote

from h2o_pipeline.documents.encoding import decode, tidy_line
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.mail.mime import addresses, content, header, leaves, parse_message
from h2o_pipeline.documents.readers.members import Member, with_members
from h2o_pipeline.documents.readers.web.tree import Parts
from h2o_pipeline.documents.readers.web.writer import add_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_HEADERS = ("Subject", "From", "To", "Cc", "Date")
_BODIES = ("text/plain", "text/html", "text/rtf")
_MACHINERY = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature", "text/css")
_CARDS = ("vcard", "x-vcard", "directory", "calendar")  # text, with a portrait or a logo in base64
_SMALL_PICTURE = 20_000  # bytes; made for a body that does not show it, such a picture is a logo or an icon
_ENCODED = re.compile(r"(?:^[> ]*(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{60,}\n){4,}(?:[> ]*[\w+/]+=*$)?", re.MULTILINE)


def read(source: Source) -> Reading:
    message = parse_message(source.read())
    parts = [part for part in leaves(message) if part.get_content_type() not in _MACHINERY]
    bodies = [part for part in parts if _is_body(part)]
    pictures = {key: part for part in parts if part.get_content_maintype() == "image" for key in addresses(part)}
    shown: set[Message] = set()

    def load(address: str) -> bytes | None:
        if (part := pictures.get(unquote(address))) is None:
            return None
        shown.add(part)
        return content(part)

    outline = Outline()
    for part in bodies:
        _add_body(outline, source, part, load)
    attached = [part for part in parts if part not in bodies and part not in shown and not _is_logo(part)]
    members = [_member(part, number) for number, part in enumerate(attached, 1)]
    lines = {name: header(message, name) for name in _HEADERS}
    lines["Attachments"] = ", ".join(member.name for member in members)
    head = Outline()
    head.paragraph("\n".join(f"{name}: {tidy_line(value)}" for name, value in lines.items() if value.strip()))
    outline.title, outline.blocks[:0] = lines["Subject"], head.blocks
    return with_members(outline.reading(), members, source)


def _is_body(part: Message) -> bool:
    inline = part.get_content_disposition() != "attachment"
    return part.get_content_type() in _BODIES and inline and not part.get_filename()


def _is_logo(part: Message) -> bool:
    is_inline = part.get_content_disposition() != "attachment" and part["Content-ID"]
    return bool(is_inline) and part.get_content_maintype() == "image" and len(content(part)) < _SMALL_PICTURE


def _add_body(outline: Outline, source: Source, part: Message, pictures: Parts) -> None:
    if part.get_content_type() == "text/rtf":
        from h2o_pipeline.documents.readers.office import rtf

        reading = rtf.read(replace(source, content=content(part)))
        outline.blocks += reading.blocks
        outline.warnings += reading.warnings
        outline.unread_pages.update(reading.unread_pages)
        return
    text = decode(content(part), part.get_content_charset())
    if part.get_content_type() == "text/html":
        add_html(outline, source, text, pictures)
        return
    text, encoded = _ENCODED.subn("", text)
    outline.paragraphs(text)
    if encoded:
        outline.warnings.append(
            f"{source.name} has encoded or encrypted data in its text, which was left out. "
            "If a mail program can open it, save it from there."
        )


def _member(part: Message, number: int) -> Member:
    data = content(part)
    if part.get_content_subtype() in _CARDS:
        data = _ENCODED.sub("", decode(data, part.get_content_charset())).encode()
    name = part.get_filename() or f"attachment-{number}{mimetypes.guess_extension(part.get_content_type()) or ''}"
    return Member(name, len(data), partial(bytes, data))
