"""What may reach Gradio, once the guard in `server/guard` knows who is asking.

Gradio trusts whoever knows a path or a `session_hash`, and fetches any URL that is passed as a file. So only the routes
that the page needs exist, no event takes a file, and each person's sessions have names that nobody else can give.
"""

import json
import re
from typing import TYPE_CHECKING, Any

from starlette.datastructures import MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from h2o_pipeline.errors import AccessError, RateLimitError, SettingError
from h2o_pipeline.server.auth import user_of
from h2o_pipeline.server.errors import refusal
from h2o_pipeline.server.origins import ENTRANCE, Entrance

if TYPE_CHECKING:
    import gradio as gr


_READS = re.compile(r"/(config|theme\.css|favicon\.ico|gradio_api/(info|app_id)|(assets|static|svelte)/[\w@./+-]+)?")
_EVENTS = ("/gradio_api/run/predict", "/gradio_api/queue/join", "/gradio_api/cancel")
_STREAM, _HEARTBEAT = "/gradio_api/queue/data", "/gradio_api/heartbeat/"
_FIELDS = ("data", "event_data", "fn_index", "trigger_id", "session_hash")
_MOST_UNREAD = 20  # events of one session whose results Gradio keeps for a stream to fetch
_UNKNOWN_SESSION = {"msg": "unexpected_error", "message": "No session.", "session_not_found": True, "success": False}
_SESSION = re.compile(r"[\w-]{1,64}", re.ASCII)


class PageRoutesOnly:
    def __init__(self, app: ASGIApp, blocks: "gr.Blocks") -> None:
        self._app, self._blocks = app, blocks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        # Without its query, which could name a saved state, or a page that is not there.
        scope = {**scope, "query_string": b"", "headers": _headers(scope)}
        if request.method == "POST" and path in _EVENTS:
            body = json.dumps(self._event(request, _parsed(await request.body()))).encode()
            MutableHeaders(scope=scope).update({"content-length": str(len(body)), "content-type": "application/json"})
            receive = _replaying(body, receive)
        elif request.method == "GET" and path == _STREAM:
            session = _session(request, request.query_params.get("session_hash"))
            if session not in self._blocks._queue.pending_messages_per_session:  # Gradio would also log a traceback
                unknown = Response(f"data: {json.dumps(_UNKNOWN_SESSION)}\n\n", media_type="text/event-stream")
                return await unknown(scope, receive, send)
            scope["query_string"] = str(QueryParams(session_hash=session)).encode()
        elif request.method == "GET" and path.startswith(_HEARTBEAT):
            scope["path"] = _HEARTBEAT + _session(request, path.removeprefix(_HEARTBEAT))
            scope["raw_path"] = scope["path"].encode()
        elif request.method not in ("GET", "HEAD") or not _READS.fullmatch(path):
            return await refusal(404, "There is nothing at this address.")(scope, receive, send)
        return await self._app(scope, receive, send)

    def _event(self, request: Request, body: dict[str, Any]) -> dict[str, Any]:
        event = {name: body[name] for name in _FIELDS if name in body}
        event["session_hash"] = session = _session(request, body.get("session_hash"))
        if not isinstance(index := body.get("fn_index"), int) or index not in self._blocks.fns:
            raise SettingError("The page has no such event. Reload it.")
        pending = self._blocks._queue.pending_event_ids_session.get(session, ())
        if request.scope["path"].endswith("/cancel"):  # Gradio would cancel any event, whichever session it is in
            event["event_id"] = str(body.get("event_id")) if str(body.get("event_id")) in pending else ""
        elif request.scope["path"].endswith("/join") and len(pending) >= _MOST_UNREAD:
            raise RateLimitError("This tab has too many requests waiting. Reload the page.", 60)
        elif session not in self._blocks.state_holder:  # Gradio copies the whole page for each session
            user_of(request).before_new_tab()
        return event


def _session(request: Request, session_hash: object) -> str:
    if not isinstance(session_hash, str) or not _SESSION.fullmatch(session_hash):
        raise SettingError("The request has no usable session_hash. Reload the page.")
    return f"{user_of(request).person.id}-{session_hash}"


def _parsed(body: bytes) -> dict[str, Any]:
    def no_file(thing: dict[str, Any]) -> dict[str, Any]:
        if "path" in thing and "meta" in thing:
            raise AccessError("An event cannot name a file or an address. Upload the file on the page.")
        return thing

    try:
        parsed = json.loads(body, object_hook=no_file)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise SettingError("The request's body is not a JSON object. Reload the page.")
    return parsed


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _headers(scope: Scope) -> list[tuple[bytes, bytes]]:
    """Gradio builds its links from forwarded headers, so it gets ours and never the client's. It needs no secret."""
    entrance: Entrance = scope[ENTRANCE]
    withheld = (b"x-", b"forwarded", b"cookie", b"authorization", b"origin")
    return [
        *((name, value) for name, value in scope["headers"] if not name.startswith(withheld)),
        (b"x-forwarded-host", (entrance.host + entrance.path).encode()),
        (b"x-forwarded-proto", entrance.scheme.encode()),
    ]
