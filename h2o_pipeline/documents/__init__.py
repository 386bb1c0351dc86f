"""Turns files into blocks of text with their places, and blocks into chunks for an embedder.

Importing this is quick: parsers load in a worker process, when a file needs them.
"""

from h2o_pipeline.documents.chunking import chunk
from h2o_pipeline.documents.fetching import Download, download, without_login
from h2o_pipeline.documents.read import check_file, read_document, read_scanned_pages
from h2o_pipeline.documents.types import (
    Block,
    Box,
    Cell,
    Chunk,
    NoTextError,
    Place,
    ReadCancelled,
    Reading,
    Table,
    UnsupportedFormatError,
    unopened,
)

READER_VERSION = 1
"""Raise it when files are read better than before, and stored documents are read again."""

__all__ = [
    "READER_VERSION",
    "Block",
    "Box",
    "Cell",
    "Chunk",
    "Download",
    "NoTextError",
    "Place",
    "ReadCancelled",
    "Reading",
    "Table",
    "UnsupportedFormatError",
    "check_file",
    "chunk",
    "download",
    "read_document",
    "read_scanned_pages",
    "unopened",
    "without_login",
]
