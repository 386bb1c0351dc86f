"""Refuses requests that another web site makes through the user's browser.

A site can name a loopback port in a request, or point its own name at 127.0.0.1. The first shows in `Origin`, and the
second in `Host`.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from h2o_pipeline.ui.address import is_loopback


def is_own(host: str, origin: str | None) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname) and (origin is None or urlsplit(origin).netloc == host)
    except ValueError:
        return False


class OwnRequestsOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if not is_own(headers.get("host", ""), headers.get("origin")):
                refusal = PlainTextResponse("This page answers only at its own loopback address.", 403)
                return await refusal(scope, receive, send)
        return await self._app(scope, receive, send)
