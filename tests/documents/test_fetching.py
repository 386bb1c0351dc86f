import gzip
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from h2o_pipeline.documents import download
from h2o_pipeline.errors import DocumentError
from h2o_pipeline.settings import Limits
from tests.documents.making import text_of

REPLIES = {
    "/my%20notes.md": (200, {"Content-Type": "text/plain"}, b"# Notes"),
    "/article": (200, {"Content-Type": "text/html; charset=koi8-r"}, "<p>Да</p>".encode("koi8_r")),
    "/export": (200, {"Content-Disposition": 'attachment; filename="../../sales.csv"'}, b"a,b"),
    "/moved": (302, {"Location": "/my%20notes.md"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/elsewhere": (302, {"Location": "file:///no-such-file"}, b""),
    "/gone": (404, {}, b"Sorry"),
    "/announced": (200, {"Content-Length": "2000000"}, b""),
    "/unannounced": (200, {}, b"a" * 2_000_000),
    "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 2_000_000)),
    "/cut": (200, {"Content-Length": "100"}, b"half"),
    "/drip": (200, {}, b""),
    "/silent": (200, {}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = REPLIES[self.path]
        time.sleep(2 * (self.path == "/silent"))
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)
            for _ in range(50 * (self.path == "/drip")):
                self.wfile.write(b"a")
                time.sleep(0.1)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "name"), [("/moved", "my notes.md"), ("/article", "article.html"), ("/export", "sales.csv")]
)
def test_a_download_gets_a_plain_file_name(site, path, name):
    assert download(site + path, Limits()).name == name


def test_redirects_are_followed_and_a_login_is_not_kept(site):
    fetched = download(site.replace("//", "//me:secret@") + "/moved", Limits())
    assert (fetched.data, fetched.url) == (b"# Notes", f"{site}/my%20notes.md")


def test_the_servers_charset_reaches_the_reader(site, read):
    fetched = download(f"{site}/article", Limits())
    assert text_of(read(fetched.name, fetched.data)) == "Да"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/gone", "answered 404"),
        ("/loop", "redirects without end"),
        ("/elsewhere", "cannot be downloaded"),
        ("/cut", "cannot be downloaded"),
        *((path, "--max-file-mb") for path in ("/announced", "/unannounced", "/packed")),
        ("/drip", "--max-read-seconds"),
        ("/silent", "no answer in 1 s"),
    ],
)
def test_a_failed_download_names_the_address_and_the_cause(site, path, cause):
    with pytest.raises(DocumentError, match=f"^{site}{path} .*{cause}"):
        download(site + path, Limits(max_file_mb=1, max_read_seconds=1))


@pytest.mark.parametrize("url", ["file:///no-such-file", "data:text/plain,hello", "notes.txt", "http://", ""])
def test_only_web_addresses_are_fetched(url):
    with pytest.raises(DocumentError, match="is not a web address"):
        download(url, Limits())
