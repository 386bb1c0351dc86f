"""Opens Office files that are locked with a password. The plain bytes stay in memory."""

import io
from dataclasses import replace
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
            plain = io.BytesIO()
            try:
                file.load_key(password, **({"verify_password": True} if file.format == "ooxml" else {}))
                file.decrypt(plain)
            except InvalidKeyError:
                continue
            except (DecryptionError, AttributeError) as error:  # the second is how it meets Word's XOR cipher
                raise office_password(source.name) from error
            return replace(source, content=plain.getvalue())
    raise locked(source.name, source.password)


def _encrypted_file(stream: BinaryIO) -> Any:
    import msoffcrypto

    try:
        file = msoffcrypto.OfficeFile(stream)
        return file if file.is_encrypted() else None
    except Exception:  # a message, an older version, or damage: its reader says which
        return None
