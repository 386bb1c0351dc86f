"""Outlook messages, read with python-oxmsg. The numbers are those of Microsoft's MS-OXPROPS."""

import mimetypes
from dataclasses import replace
from email.message import EmailMessage
from email.utils import format_datetime

import compressed_rtf
import olefile
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.readers.mail import eml
from h2o_pipeline.documents.readers.mail.outlook_rtf import unwrapped_html
from h2o_pipeline.documents.readers.web.html import decode_markup
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_SUBJECT, _SENT, _SENDER, _SENDER_ADDRESS, _TO, _CC = 0x0037, 0x0039, 0x0C1A, 0x0C1F, 0x0E04, 0x0E03
_BODY, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_NAME, _DATA, _SHORT_FILE_NAME, _FILE_NAME, _CONTENT_ID = 0x3001, 0x3701, 0x3704, 0x3707, 0x3712
_ATTACHED_MESSAGE = "__substg1.0_3701000D"
_TOP, _ATTACHED, _ATTACHMENT = 32, 24, 8  # bytes before the properties of each


def read(source: Source) -> Reading:
    """By way of the Internet's format, so that both kinds of mail read alike."""
    with source.open() as stream, olefile.OleFileIO(stream) as file:
        return eml.read(replace(source, content=_as_eml(Storage.from_ole(file), _TOP)))


def _as_eml(storage: Storage, offset: int) -> bytes:
    message, found = EmailMessage(), Properties(storage, offset)
    address = _text(found, _SENDER_ADDRESS)
    headers = {"Subject": _text(found, _SUBJECT), "From": _text(found, _SENDER) + f" <{address}>" * ("@" in address)}
    headers |= {"To": _text(found, _TO), "Cc": _text(found, _CC)}
    if sent := found.date_prop_value(_SENT):
        headers["Date"] = format_datetime(sent)
    _set_body(message, found)
    for attachment in storage.iter_attachment_storages():
        attached = Properties(attachment, _ATTACHMENT)
        name, data = (
            tidy_line(_text(attached, _FILE_NAME, _SHORT_FILE_NAME, _NAME)),
            attached.binary_prop_value(_DATA) or b"",
        )
        for inner in (each for each in attachment.storages if each.name == _ATTACHED_MESSAGE):
            name, data = f"{name or 'message'}.eml", _as_eml(inner, _ATTACHED)
        kind, identifier = mimetypes.guess_type(name)[0] or "", tidy_line(_text(attached, _CONTENT_ID))
        if identifier and kind.startswith("image/"):
            message.add_attachment(data, *kind.split("/"), filename=name, disposition="inline", cid=f"<{identifier}>")
        else:
            message.add_attachment(data, "application", "octet-stream", filename=name or None)
    # Written as they are, as Outlook's display names are no valid addresses.
    return "".join(f"{name}: {tidy_line(value)}\n" for name, value in headers.items()).encode() + message.as_bytes()


def _set_body(message: EmailMessage, properties: Properties) -> None:
    """The plain body comes last, as it has lost its tables, and shows struck-out text like any other."""
    html = decode_markup(properties.binary_prop_value(_HTML) or b"") or _text(properties, _HTML)
    rtf = b""
    if not html and (packed := properties.binary_prop_value(_RTF)):
        try:
            rtf = compressed_rtf.decompress(packed).rstrip(b"\0")
            html = unwrapped_html(rtf) or ""
        except Exception:  # the library raises nothing narrower
            if not _text(properties, _BODY):
                raise
    if html:
        message.set_content(html, subtype="html", cte="base64")
    elif rtf and not (b"\\fromtext" in rtf[:200] and _text(properties, _BODY)):
        message.set_content(rtf, "text", "rtf")
    else:
        message.set_content(_text(properties, _BODY), cte="base64")


def _text(properties: Properties, *keys: int) -> str:
    return next(filter(None, map(properties.str_prop_value, keys)), "").rstrip("\0")
