"""Downloads one document from a URL that the owner gives, within the limits on size and time."""

import codecs
import mimetypes
import re
import time
from dataclasses import dataclass
from email.message import Message
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from h2o_pipeline.documents.encoding import decode, tidy_line
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import LimitError
from h2o_pipeline.errors import DocumentError, first_line
from h2o_pipeline.settings import Limits

if TYPE_CHECKING:
    import httpx

_SILENCE_SECONDS = 30
_MOST_REDIRECTS = 10
_LONGEST_NAME = 150


@dataclass(frozen=True)
class Download:
    name: str  # a file name, with no folders in it
    data: bytes
    url: str  # after redirects, and without a login


def download(url: str, limits: Limits) -> Download:
    import httpx

    url = url.strip()
    shown = tidy_line(without_login(url))
    if not re.match(r"https?://[^/]", url, re.IGNORECASE):
        raise DocumentError(f"{shown} is not a web address. Give one that starts with http:// or https://.")
    timeout = min(_SILENCE_SECONDS, limits.max_read_seconds)
    deadline = time.monotonic() + limits.max_read_seconds
    try:
        with httpx.Client(timeout=timeout, headers={"User-Agent": "h2o-pipeline"}) as client:
            request = client.build_request("GET", url)
            for _ in range(_MOST_REDIRECTS):  # followed here, as the client would read their bodies without a limit
                response = client.send(request, stream=True)
                if response.next_request is None:
                    return _receive(response, Source(b"", shown, limits=limits), deadline)
                response.close()
                request = response.next_request
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = f"no answer in {timeout} s" if isinstance(error, httpx.TimeoutException) else first_line(error)
        raise DocumentError(f"{shown} cannot be downloaded: {cause}. Check the address and the network.") from error
    raise DocumentError(f"{shown} redirects without end. Save the page from a browser, and add the file.")


def _receive(response: "httpx.Response", source: Source, deadline: float) -> Download:
    if not response.is_success:
        status = f"{response.status_code} {response.reason_phrase}".strip()
        raise DocumentError(f"{source.name} answered {status}. Check the address, or save the page and add the file.")
    if (length := response.headers.get("content-length", "")).isdecimal():
        source.check_size(int(length))
    received = bytearray()
    for piece in response.iter_bytes():
        received += piece
        source.check_size(len(received))
        if time.monotonic() > deadline:
            seconds = source.limits.max_read_seconds
            raise LimitError(f"{source.name} takes more than {seconds} s to download", "max_read_seconds")
    headers = Message()
    for key in ("content-type", "content-disposition"):
        headers[key] = response.headers.get(key, "")
    data, url = bytes(received), without_login(str(response.url))
    charset = headers.get_content_charset()
    if charset not in (None, "utf-8") and headers.get_content_type().startswith("text/"):
        data = codecs.BOM_UTF8 + decode(data, charset).encode()  # the header is gone by the time the file is read
    return Download(_file_name(url, headers), data, url)


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


def _file_name(url: str, headers: Message) -> str:
    address = urlsplit(url)
    given = headers.get_filename() or unquote(address.path)
    name = re.sub(r'[<>:"|?*]', "_", tidy_line(PurePosixPath(given.replace("\\", "/")).name)).strip(". ")
    name = (name or address.hostname or "download")[-_LONGEST_NAME:]
    media_type = headers.get_content_type()
    if media_type in ("text/plain", "application/octet-stream") or mimetypes.guess_type(name)[0] == media_type:
        return name
    return name + (mimetypes.guess_extension(media_type) or "")
