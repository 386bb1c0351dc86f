"""Finds a file's format from its content. The suffix only chooses among kinds of plain text, which have no mark."""

import codecs
import json
import re
import zipfile

from h2o_pipeline.documents.encoding import decode, is_binary
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import NoTextError, UnsupportedFormatError, damaged, office_password

_HEAD_BYTES = 65_536
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0|\0\0\0\x0cjP  "
    rb"|\0...ftyp(?:avi[fs]|hei[cxms]|hev[cx]|m[is]f1)",
    re.DOTALL,
)
_RECORDING = re.compile(
    rb"(?:RIFF|RF64)....(?:WAVE|AVI )|FORM....AIF[FC]|OggS\0|fLaC[\0\x80]|caff\0|#!AMR(?:-WB)?\n"
    rb"|ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]"  # a tag, or a frame of MP3 or AAC
    rb"|\0...(?:ftyp(?!crx)|moov|mdat|wide)|\x1a\x45\xdf\xa3"  # MP4, M4A and MOV; Matroska and WebM
    rb"|\x30\x26\xb2\x75|\0\0\x01\xba",  # Windows Media; MPEG
    re.DOTALL,
)
_ZIP_MEDIA_TYPES = {
    b"application/epub+zip": "epub",
    b"application/vnd.oasis.opendocument.text": "odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "ods",
    b"application/vnd.oasis.opendocument.presentation": "odp",
}
_ZIP_PARTS = {"word/document": "docx", "ppt/presentation": "pptx", "xl/workbook": "xlsx"}
_OLE_STREAMS = {
    "worddocument": "doc",
    "powerpoint document": "ppt",
    "workbook": "xls",
    "book": "xls",
    "__properties_version1.0": "msg",
}
_TEXT_SUFFIXES = {
    "markdown": ".md .markdown .mdown .mdx .qmd .rmd",
    "rst": ".rst .rest",
    "csv": ".csv .tsv .tab .psv",
    "html": ".html .htm .xhtml",
    "eml": ".eml .mht .mhtml",
    "mbox": ".mbox .mbx",
    "json": ".json .jsonl .ndjson",
    "xml": ".xml",
    "text": ".py .js .jsx .ts .tsx .c .h .cpp .hpp .cs .java .kt .go .rs .rb .php .swift .sh .sql .r .css .vue "
    ".yaml .yml .toml .ini .cfg .conf .tex .log",
}
_BY_SUFFIX = {suffix: found for found, suffixes in _TEXT_SUFFIXES.items() for suffix in suffixes.split()}
_BINARY_SUFFIXES = {".pdf", ".docx", ".pptx", ".xlsx", ".odt", ".ods", ".epub", ".zip", ".png", ".jpg", ".jpeg"}
_SHORTEST_MISNAMED = 200
_PROLOGUE = r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
_HTML_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE | re.DOTALL)
_HTML_FRAGMENT = re.compile(
    _PROLOGUE + r"<(?:div|p|h[1-6]|table|meta|article|main|ul|ol|font)[\s>]", re.IGNORECASE | re.DOTALL
)
_MAIL_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+\n")
_MAIL_ONLY_HEADER = re.compile(r"^(?:mime-version|message-id|received|return-path):|^from:.*@", re.I | re.MULTILINE)
_MAILBOX = re.compile(r"From .*\n(?:[\w-]+:.*\n(?:[ \t].*\n)*){2}")
_SAVED_PAGE_HEADER = re.compile(r"^(?:content-type:\s*multipart/related|(?:snapshot-)?content-location:)", re.I | re.M)
_SENT_HEADER = re.compile(r"^(?:to|received):|^from:(?:.|\n[ \t])*@", re.IGNORECASE | re.MULTILINE)
_LITTER = re.compile(
    r"(?:^|/)(?:(?:__MACOSX|\.DS_Store|(?:eh)?Thumbs\.db|desktop\.ini)(?:/|$)|(?:~\$|\._|\.~lock\.)[^/]*$)",
    re.IGNORECASE,
)


def detect_format(source: Source) -> str:
    head = source.read(_HEAD_BYTES)
    if not head:
        raise NoTextError(f"{source.name} is empty. Check that it was saved or copied whole.")
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return _zip_format(source)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return _ole_format(source)
    if _IMAGE.match(head):
        return "image"
    if _RECORDING.match(head):
        return "recording"
    if _is_pdf(head, source.suffix):
        return "pdf"
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{\\rtf"):
        return "rtf"
    binary = is_binary(head) and not _MAILBOX.match(head.decode("latin-1"))  # an attachment may be sent as it is
    found = None if binary else _text_format(decode(head), source)
    # A few words under such a name are what a failed download or a Git LFS pointer leaves, and not the document.
    if source.suffix in _BINARY_SUFFIXES and (binary or (found == "text" and len(head) < _SHORTEST_MISNAMED)):
        raise damaged(source.name, f"its content is not {source.suffix[1:].upper()}")
    if found is None:
        raise _unsupported(source)
    return found


def is_litter(name: str) -> bool:
    """Whether a path, relative to its folder or archive, is something that a system or an office program left there."""
    return bool(_LITTER.search(name.replace("\\", "/")))


def _unsupported(source: Source) -> UnsupportedFormatError:
    return UnsupportedFormatError(f"{source.name} is not in a format that can be read. Save it as PDF, DOCX or text.")


def _is_pdf(head: bytes, suffix: str) -> bool:
    """Viewers allow a kilobyte of other bytes before the mark, but a note about PDFs can hold it too."""
    start = head.find(b"%PDF-", 0, 1024)
    return start == 0 or (start > 0 and (suffix == ".pdf" or (suffix not in _BY_SUFFIX and b"endobj" in head)))


def _zip_format(source: Source) -> str:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        if "mimetype" in names:
            with archive.open("mimetype") as member:
                media_type = member.read(100).strip().removesuffix(b"-template")
            if media_type in _ZIP_MEDIA_TYPES:
                return _ZIP_MEDIA_TYPES[media_type]
    if "[Content_Types].xml" in names:
        for part, found in _ZIP_PARTS.items():
            if any(name.lower().startswith(part) for name in names):
                return found
    return "epub" if "META-INF/container.xml" in names else "zip"


def _ole_format(source: Source) -> str:
    import olefile

    with source.open() as stream, olefile.OleFileIO(stream) as storage:
        streams = {path[0].lower() for path in storage.listdir()}
    if "encryptedpackage" in streams:
        raise office_password(source.name)
    for name, found in _OLE_STREAMS.items():
        if name in streams:
            return found
    raise _unsupported(source)


def _text_format(head: str, source: Source) -> str:
    hinted = _BY_SUFFIX.get(source.suffix)
    if hinted in ("text", "markdown", "rst"):  # these can start with anything
        return hinted
    if _HTML_PAGE.match(head):
        return "html"
    if head.lstrip().startswith(("{", "[")) and (found := _json_format(decode(source.read()))):
        return found
    if hinted in (None, "eml") and (found := _mail_format(head.lstrip())):
        return found
    if hinted:
        return hinted
    if _HTML_FRAGMENT.match(head):
        return "html"
    if head.lstrip().startswith("<?xml") or re.match(r"\s*<([\w:.-]+)[^<>]*>\s*<.*</", head, re.DOTALL):
        return "xml"
    if re.search(r"^#{1,6} \S.*\n\n", head, re.MULTILINE) and not head.startswith("#!"):
        return "markdown"
    from h2o_pipeline.documents.readers.spreadsheets.delimited import looks_delimited

    return "csv" if looks_delimited(head) else "text"


def _mail_format(head: str) -> str | None:
    headers = found[0] if (found := _MAIL_HEADERS.match(head)) else ""
    if _MAILBOX.match(head) and _MAIL_ONLY_HEADER.search(head):
        return "mbox"
    if _SAVED_PAGE_HEADER.search(headers) and not _SENT_HEADER.search(headers):
        return "mhtml"
    return "eml" if _MAIL_ONLY_HEADER.search(headers) else None


def _json_format(text: str) -> str | None:
    text = text.lstrip()
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text)
    except ValueError:
        return None
    if not re.match(r"\s*\Z|[ \t]*\n\s*[{\[]", text[end : end + 1000]):
        return None
    return "notebook" if isinstance(value, dict) and {"cells", "nbformat"} <= value.keys() else "json"
