"""Takes in a file that arrives over HTTP, for the page and the API alike. It is written and hashed once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request

from h2o_pipeline.accounts import UserSession
from h2o_pipeline.errors import DocumentError, SettingError
from h2o_pipeline.library import Library
from h2o_pipeline.library.storage.home import Incoming

LONGEST_NAME = 500
_PIECE = 1 << 20


async def upload(
    library: Library,
    user: UserSession,
    collection: str,
    name: str,
    pieces: AsyncIterator[bytes],
    password: str | None = None,
) -> str:
    """Queues the file, and gives its import's id."""
    most = await run_in_threadpool(user.largest_upload, collection)
    async with received(library, _at_most(most, name, pieces)) as file:
        return await run_in_threadpool(user.upload, collection, file, name, password=password)


@asynccontextmanager
async def received(library: Library, pieces: AsyncIterator[bytes]) -> AsyncIterator[Incoming]:
    with library.store.incoming() as file:
        async for piece in pieces:
            file.write(piece)
        yield file


async def body_of(source: Request | UploadFile) -> AsyncIterator[bytes]:
    if isinstance(source, UploadFile):
        while piece := await source.read(_PIECE):
            yield piece
        return
    try:
        async for piece in source.stream():
            yield piece
    except ClientDisconnect as error:
        raise SettingError("The file did not arrive whole. Send it again.") from error


def file_name(given: str | None) -> str:
    return (given or "").strip("/")[-LONGEST_NAME:] or "Upload"


def name_in(request: Request) -> str:
    """Of a file that is the request's whole body."""
    return file_name(request.query_params.get("name"))


async def _at_most(most: int, name: str, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """A file is measured as it arrives, so that one that is too large is never stored whole."""
    size = 0
    async for piece in pieces:
        if (size := size + len(piece)) > most:
            raise DocumentError(f"{name} is too large: there is room for {most / 1e6:,.1f} MB.")
        yield piece
