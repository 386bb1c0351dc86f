"""Mailboxes, as Gmail, Thunderbird and Apple Mail export them. One message is in memory at a time.

The standard library's `mailbox` needs a file that it may write to, and cuts a message at any line that starts "From ".
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from textwrap import shorten

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.readers.mail.mime import BYTE_ORDER_MARKS
from h2o_pipeline.documents.readers.members import inside
from h2o_pipeline.documents.source import Source, Unpacked
from h2o_pipeline.documents.types import Block, Reading
from h2o_pipeline.errors import DocumentError

_SEPARATOR = re.compile(rb"From \S* +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .*\d:\d\d")
_MAIL_HEADER = re.compile(
    rb"(?i:x-[\w-]+|return-path|received|delivered-to|message-id|mime-version|from|date|subject):"
)
_ESCAPED = re.compile(rb">+From ")
_DELETED = re.compile(rb"(?:.+\n)*?X-Mozilla-Status: [0-9a-f]{3}[89a-f]\b")  # Thunderbird keeps it until it compacts
_MOST_WARNINGS = 20


def read(source: Source) -> Reading:
    if source.read(3).startswith(BYTE_ORDER_MARKS):  # saved again by an editor
        source = replace(source, content=decode(source.read()).encode())
    total = sum(1 for _ in _messages(source))
    if total == 1:
        return read_source(replace(source, content=next(_messages(source))), "eml")
    blocks: list[Block] = []
    warnings: list[str] = []
    unread: set[int] = set()
    for number, data in enumerate(_messages(source), 1):
        # Years of mail are one ordinary file, so the limit on the number of files is each message's own.
        unpacked = Unpacked()
        name, progress = f"{source.name}/message {number}", partial(_report, source, number - 1, total)
        try:
            reading = read_source(replace(source, content=data, name=name, progress=progress, unpacked=unpacked), "eml")
        except DocumentError as error:
            warnings.append(str(error))
        else:
            subject = "" if reading.title == reading.name else shorten(reading.title, 60, placeholder="…")
            label = f"message {number}: {subject}" if subject else f"message {number}"
            blocks += (inside(block, label) for block in reading.blocks)
            warnings += reading.warnings
            unread.update(reading.unread_pages)
            source.count_unpacked(0, unpacked.size)
        source.progress(number, total)
    warnings = list(dict.fromkeys(warnings))
    if more := len(warnings[_MOST_WARNINGS:]):
        warnings[_MOST_WARNINGS:] = [f"{source.name} has {more:,} more warnings. To see a message's, add it by itself."]
    return Reading("", tuple(blocks), unread_pages=tuple(sorted(unread)), warnings=tuple(warnings))


def _report(source: Source, done: int, total: int, *_: int) -> None:
    source.progress(done, total)


def _messages(source: Source) -> Iterator[bytes]:
    return (data for data in _split(source) if data.strip() and not _DELETED.match(data[:2000].replace(b"\r", b"")))


def _split(source: Source) -> Iterator[bytes]:
    message = io.BytesIO()
    with source.open() as stream:
        for line, following in pairwise(chain(stream, [b""])):
            if line.startswith(b"From ") and (_SEPARATOR.match(line) or _MAIL_HEADER.match(following)):
                yield message.getvalue()
                message = io.BytesIO()
            else:
                message.write(line[1:] if _ESCAPED.match(line) else line)
    yield message.getvalue()
