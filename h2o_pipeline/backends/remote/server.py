"""One engine: finds out what it is and what it serves, and streams its replies. Every failure is a `ServerFault`.

It is reached directly, through no proxy and no redirect, so that the text and the key go only where the user said.
"""

import json
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx

from h2o_pipeline.backends.remote.dialects import (
    BY_OWNER,
    LLAMA_SERVER,
    OLLAMA,
    OTHER,
    Dialect,
    Request,
    route_and_body,
)
from h2o_pipeline.errors import SettingError, first_line

_LONGEST_LINE = 8 << 20
_NOT_DATA = (b":", b"event:", b"id:", b"retry:")
_CONNECT_SECONDS = 5
_LOOK_SECONDS = 15
_LONGEST_MESSAGE = 300


class ServerFault(Exception):
    """`cause` is fit for a log. `said` is the server's own message, which may quote the prompt."""

    def __init__(self, cause: str, said: str = "", status: int = 0, passing: bool = True) -> None:
        super().__init__(cause)
        self.cause, self.said, self.status = cause, said, status
        self.passing = passing  # whether the same server is worth another try at once


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0


@dataclass(frozen=True)
class Frame:
    text: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None


async def frames_of(chunks: AsyncIterable[bytes]) -> AsyncIterator[Frame]:
    """Raises `ServerFault` unless the reply says that it is whole."""
    rest, finished = b"", False
    async for chunk in chunks:
        # As bytes: splitting text would also split at a line separator inside a JSON string.
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _LONGEST_LINE:
            raise _not_a_reply()
        for frame in filter(None, map(parse_line, lines)):
            finished = finished or frame.finish_reason is not None
            yield frame
    if not finished:
        raise ServerFault("its reply broke off")


def parse_line(line: bytes) -> Frame | None:
    data = line.strip().removeprefix(b"data:").strip()
    if not data or data == b"[DONE]" or line.startswith(_NOT_DATA):
        return None
    try:
        fields = json.loads(data)
        if fields.get("error") or fields.get("object") == "error":
            raise error_in(fields, 0)
        frame = _from_ollama(fields) if "done" in fields else _from_openai(fields)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise _not_a_reply() from error
    if not isinstance(frame.text, str):
        raise _not_a_reply()
    if frame.finish_reason in ("error", "abort"):
        raise ServerFault("it gave the answer up", frame.text)
    return frame


def error_in(body: Any, status: int) -> ServerFault:
    """An error is flat, or under `error` as an object or a text. Within a stream, only its `code` has the status."""
    error = body.get("error") or body.get("detail") or body if isinstance(body, dict) else body
    said = error
    if isinstance(error, dict):
        said, code = error.get("message") or "", error.get("code")
        status = status or (code if isinstance(code, int) else 0)
    cause = f"it answered with status {status}" if status else "it reported an error"
    return ServerFault(cause, " ".join(str(said).split()), status, passing=status in (0, 408, 429) or status >= 500)


def _from_openai(fields: dict[str, Any]) -> Frame:
    choice = (fields.get("choices") or [{}])[0]
    text = choice.get("text") or (choice.get("delta") or {}).get("content") or ""
    usage = None
    if counts := fields.get("usage"):
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens")
        usage = Usage(int(counts["prompt_tokens"]), int(counts.get("completion_tokens") or 0), int(cached or 0))
    return Frame(text, choice.get("finish_reason") or None, usage)


def _from_ollama(fields: dict[str, Any]) -> Frame:
    text = fields.get("response") or fields.get("message", {}).get("content") or ""
    if not fields["done"]:
        return Frame(text)
    usage = Usage(int(fields.get("prompt_eval_count", 0)), int(fields.get("eval_count", 0)))
    return Frame(text, fields.get("done_reason") or "stop", usage)


def _not_a_reply() -> ServerFault:
    return ServerFault("what it sent is not an engine's reply", passing=False)


@dataclass(frozen=True)
class Served:
    dialect: Dialect
    model: str
    origin: str  # what it was loaded from, where the server says so
    context_length: int | None


@dataclass(frozen=True)
class Wanted:
    model: str
    exactly: bool  # if not, a server's only model will do


class Server:
    def __init__(self, url: str, key: str, timeout: float) -> None:
        if not re.fullmatch(r"[!-~]*", key):
            raise SettingError("The remote key holds a space or a character outside ASCII. Check H2O_REMOTE_KEY.")
        self.url, self._key, self._timeout = url, key, timeout

    async def describe(self, wanted: Wanted) -> Served:
        try:
            listed = (await self._json("/v1/models"))["data"] or ()
            # Our own server also lists its embedder and its collections, and its model before that is loaded.
            card = _chosen([card for card in listed if "max_model_len" in card] or listed, wanted)
            if card.get("owned_by") == "h2o-pipeline" and not card.get("max_model_len"):
                raise ServerFault("its model is not loaded yet")
            dialect = BY_OWNER.get(card.get("owned_by", "")) or (OLLAMA if await self._is_ollama() else OTHER)
            length = card.get("max_model_len") or await self._context_length(dialect, card["id"])
            return Served(dialect, card["id"], str(card.get("root") or card["id"]), int(length) if length else None)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ServerFault("it does not list its models as an OpenAI-style server does", passing=False) from error

    async def stream(self, served: Served, context_length: int, request: Request) -> AsyncGenerator[Frame]:
        """Closing it closes the connection, which is how every one of these servers is told to stop."""
        route, body = route_and_body(served.dialect, served.model, context_length, request)
        async with self._exchange(route, body, self._timeout) as response:
            async for frame in frames_of(response.aiter_bytes()):
                yield frame

    async def _is_ollama(self) -> bool:
        with suppress(ServerFault, ValueError, TypeError):
            return "models" in await self._json("/api/ps")
        return False

    async def _context_length(self, dialect: Dialect, model: str) -> Any:
        try:
            if dialect is LLAMA_SERVER:
                props = await self._json(f"/props?{httpx.QueryParams(model=model)}")
                return props.get("default_generation_settings", {}).get("n_ctx")
            if dialect is OLLAMA:
                about = (await self._json("/api/show", {"model": model})).get("model_info") or {}
                return about.get(f"{about.get('general.architecture')}.context_length")
        except ServerFault as fault:
            if fault.status not in (403, 404):  # a proxy may pass on only /v1
                raise
        return None

    async def _json(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        async with self._exchange(route, body, min(self._timeout, _LOOK_SECONDS)) as response:
            return json.loads(await response.aread())

    @asynccontextmanager
    async def _exchange(
        self, route: str, body: Mapping[str, Any] | None, patience: float
    ) -> AsyncIterator[httpx.Response]:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS)
        try:
            async with (
                httpx.AsyncClient(headers=headers, timeout=timeout, verify=_certificates(), trust_env=False) as client,
                client.stream("POST" if body else "GET", self.url + route, json=body) as response,
            ):
                if not response.is_success:
                    raise error_in(_decoded(await response.aread()), response.status_code)
                yield response
        except ServerFault as fault:
            said = (fault.said.replace(self._key, "…") if self._key else fault.said)[:_LONGEST_MESSAGE]
            raise ServerFault(fault.cause, said.rstrip("."), fault.status, fault.passing) from None
        except httpx.ConnectTimeout:
            raise ServerFault("it cannot be reached", passing=False) from None
        except httpx.TimeoutException:
            raise ServerFault(f"it was silent for {patience:g} s; see --remote-timeout", passing=False) from None
        except httpx.ConnectError as error:
            raise ServerFault("it cannot be reached", first_line(error)) from None
        except (httpx.HTTPError, OSError):
            raise ServerFault("the connection broke") from None


def _chosen(cards: Sequence[dict[str, Any]], wanted: Wanted) -> dict[str, Any]:
    for card in cards:
        if wanted.model.lower() in (card["id"].lower(), card["id"].lower().removesuffix(":latest")):
            return card
    if len(cards) == 1 and not wanted.exactly:
        return cards[0]
    if not cards:
        raise ServerFault("it has no model loaded")
    names = ", ".join(card["id"] for card in cards[:10])
    raise ServerFault(f"it has no model {wanted.model}; give --remote-model one of {names}", passing=False)


def _decoded(body: bytes) -> Any:
    """A proxy's page of HTML says no more than its status does."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return "" if body.lstrip().startswith(b"<") else body.decode(errors="replace")


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
