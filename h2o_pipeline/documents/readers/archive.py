"""ZIP archives. Members are read in memory and never written, so their names cannot lead anywhere."""

import zipfile
from functools import partial

from h2o_pipeline.documents.readers.members import Member, with_members
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading, damaged, locked
from h2o_pipeline.errors import DocumentError, first_line

_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git"}
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_AES = 99


def read(source: Source) -> Reading:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        members = [
            Member(_name(entry), entry.file_size, partial(_unpack, archive, entry, source))
            for entry in archive.infolist()
            if not entry.is_dir() and _CLUTTER.isdisjoint(entry.filename.split("/"))
        ]
        return with_members(Reading("", ()), members, source)


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so."""
    try:
        return entry.filename if entry.flag_bits & _UTF8_NAME else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: Source) -> bytes:
    if entry.compress_type == _AES:
        raise DocumentError(f"{source.name} is encrypted with AES, which is not read. Unpack it, and add the files.")
    try:
        with archive.open(entry, pwd=(source.password or "").encode()) as member:
            return member.read(entry.file_size + 1)  # no more than was counted, whatever the data holds
    except MemoryError:
        raise
    except Exception as error:
        if entry.flag_bits & _ENCRYPTED:
            raise locked(source.name, source.password) from error
        raise damaged(f"{_name(entry)!r} in {source.name}", first_line(error)) from error
