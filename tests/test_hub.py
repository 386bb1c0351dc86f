import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from h2o_pipeline import hub
from tests.models import use_hub

HELD, NEWER = "a" * 40, "b" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights"}


class LaggingMirror(BaseHTTPRequestHandler):
    """It names the newest commit as `main`, and holds the files of an older one."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if path.endswith(f"/tree/{HELD}"):
            body = json.dumps([{"type": "file", "path": each, "size": len(FILES[each]), "oid": each} for each in FILES])
        elif path.startswith("/api/") and "/tree/" not in path:
            body = json.dumps({"id": "some/model", "sha": NEWER})
        elif name in FILES and NEWER not in path:
            body = FILES[name].decode()
        else:
            return self.send_error(404)
        self.send_response(200)
        for header in {
            "X-Repo-Commit": HELD,
            "ETag": sha1(body.encode()).hexdigest(),
            "Content-Length": len(body),
        }.items():
            self.send_header(*header)
        self.end_headers()
        return self.command == "GET" and self.wfile.write(body.encode())

    do_HEAD = do_GET


def test_a_mirror_that_lags_gives_the_files_that_it_holds_and_they_are_found_offline(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), LaggingMirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        use_hub(monkeypatch, f"http://127.0.0.1:{server.server_port}", tmp_path)
        folder = hub.fetch("some/model")
        server.shutdown()
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == FILES
    assert hub.find("some/model") == folder
