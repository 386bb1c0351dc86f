"""The table of formats, and the one way into their readers. A reader is `read(source) -> Reading`."""

from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath

from h2o_pipeline.documents.detection import detect_format
from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.readers.decryption import decrypted
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import NoTextError, Reading, damaged
from h2o_pipeline.errors import DocumentError, H2OError, first_line

READERS = {
    "pdf": "pdf",
    "image": "image",
    "recording": "recording",
    "doc": "office.legacy",
    "ppt": "office.legacy",
    "docx": "office.docx",
    "pptx": "office.pptx",
    "odt": "office.opendocument",
    "odp": "office.opendocument",
    "xlsx": "spreadsheets.workbook",
    "xls": "spreadsheets.workbook",
    "ods": "spreadsheets.workbook",
    "csv": "spreadsheets.delimited",
    "rtf": "office.rtf",
    "epub": "web.epub",
    "html": "web.html",
    "markdown": "markdown",
    "rst": "rst",
    "text": "text",
    "json": "json",
    "xml": "xml",
    "notebook": "notebook",
    "eml": "mail.eml",
    "mbox": "mail.mbox",
    "mhtml": "web.mhtml",
    "msg": "mail.msg",
    "zip": "archive",
}
"""Each format's module in `readers/`, which is imported when a file needs it."""


def read_source(source: Source, known_format: str = "") -> Reading:
    """Reads in this process. Every failure is an `H2OError`."""
    try:
        source = decrypted(source)
        found = known_format or detect_format(source)
        if source.only_pages is not None and found != "pdf":
            raise DocumentError(f"{source.name} is no PDF, so its pages cannot be read singly. Read the whole file.")
        reading: Reading = import_module(f"h2o_pipeline.documents.readers.{READERS[found]}").read(source)
    except H2OError:
        raise
    except MemoryError as error:
        raise DocumentError(f"{source.name} needs more memory than is free. Split it, or free some.") from error
    except ImportError as error:
        raise DocumentError(f"{source.name} needs a missing package ({first_line(error)}). Install again.") from error
    except Exception as error:
        raise damaged(source.name, first_line(error)) from error
    if not reading.blocks and not reading.unread_pages and source.only_pages is None:
        if reading.warnings:
            raise DocumentError(f"{source.name} holds no text that can be read. {reading.warnings[0]}")
        raise NoTextError(f"{source.name} holds no text that can be read. Check that it is the right file.")
    name = tidy_line(PurePosixPath(source.name).stem)
    return replace(reading, title=reading.title or name, format=found, name=name)
