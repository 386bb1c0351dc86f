"""Opens Office files that are locked with a password. The plain bytes stay in memory."""

import io
from dataclasses import replace
from itertools import pairwise
from typing import Any, BinaryIO

from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import locked, office_password

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # a locked DOCX, XLSX or PPTX is one too
# Excel and PowerPoint encrypt with these what is only protected against changes, and open it without asking.
_BUILT_IN_PASSWORDS = ("VelvetSweatshop", "/01Hannes Ruescher/01")


def decrypted(source: Source) -> Source:
    """The source itself, unless it is an encrypted Office file."""
    if source.read(len(_COMPOUND_FILE)) != _COMPOUND_FILE:
        return source
    from msoffcrypto.exceptions import DecryptionError, InvalidKeyError

    with source.open() as stream:
        if (file := _encrypted_file(stream)) is None:
            return source
        for password in filter(None, (source.password, *_BUILT_IN_PASSWORDS)):
            try:
                file.load_key(password, **({"verify_password": True} if file.format == "ooxml" else {}))
                return replace(source, content=_plain_slides(file, source) if file.format == "ppt97" else _plain(file))
            except InvalidKeyError:
                continue
            except (DecryptionError, AttributeError) as error:  # the second is how it meets Word's XOR cipher
                raise office_password(source.name) from error
    raise locked(source.name, source.password)


def _encrypted_file(stream: BinaryIO) -> Any:
    import msoffcrypto

    try:
        file = msoffcrypto.OfficeFile(stream)
        return file if file.is_encrypted() else None
    except Exception:  # a message, an older version, or damage: its reader says which
        return None


def _plain(file: Any) -> bytes:
    file.decrypt(plain := io.BytesIO())
    return plain.getvalue()


def _plain_slides(file: Any, source: Source) -> bytes:
    """The library's own loop garbles objects that are not stored in the order of their ids. Pictures stay encrypted."""
    import olefile
    from msoffcrypto.format.ppt97 import construct_persistobjectdirectory
    from msoffcrypto.method.rc4_cryptoapi import DocumentRC4CryptoAPI

    with olefile.OleFileIO(whole := io.BytesIO(source.read()), write_mode=True) as storage:
        stream = bytearray(storage.openstream("PowerPoint Document").read())
        objects = sorted((offset, key) for key, offset in construct_persistobjectdirectory(file.data).items())
        for (start, key), (end, _) in pairwise(objects):  # the last holds the salt, and is not encrypted
            cipher = io.BytesIO(stream[start:end])
            plain = DocumentRC4CryptoAPI.decrypt(file.key, file.salt, file.keySize, cipher, end - start, key)
            stream[start:end] = plain.read()
        storage.write_stream("PowerPoint Document", bytes(stream))
        return whole.getvalue()
