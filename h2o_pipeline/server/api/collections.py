"""Collections, and what is in them. The `UserSession` decides who may do what."""

from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from starlette.responses import FileResponse, JSONResponse, Response

from h2o_pipeline.accounts import UserSession, permissions
from h2o_pipeline.server.api import schemas
from h2o_pipeline.server.api.dependencies import Caller
from h2o_pipeline.server.api.schemas import Body, Listing

router = APIRouter(prefix="/v1/collections", tags=["Collections"])


class NewCollection(Body):
    name: str
    private: bool = Field(True, description="Otherwise every account sees it.")


class CollectionChange(Body):
    name: str | None = None
    private: bool | None = None
    open_to_visitors: bool | None = None


DryRun = Annotated[bool, Query(description="Only say what would be erased.")]


@router.get("", summary="List your collections")
def list_collections(user: Caller) -> Listing[schemas.Collection]:
    return Listing(data=[schemas.Collection.of(view) for view in user.collections()])


@router.post("", status_code=201, summary="Create a collection")
def create_collection(request: NewCollection, user: Caller) -> schemas.Collection:
    user.create_collection(request.name, request.private)
    return _described(user, request.name)


@router.get("/{collection}", summary="Describe a collection")
def get_collection(collection: str, user: Caller) -> schemas.Collection:
    return _described(user, collection)


@router.patch("/{collection}", summary="Rename a collection, or change who sees it")
def change_collection(collection: str, request: CollectionChange, user: Caller) -> schemas.Collection:
    id = user.read(collection).id

    def name() -> str:  # a change can alter the name under which it is shown
        return next((view.name for view in user.collections() if view.id == id), collection)

    if request.name not in (None, collection):
        user.rename_collection(collection, request.name or "")
    user.set_visibility(name(), request.private, request.open_to_visitors)
    return _described(user, name())


@router.delete(
    "/{collection}",
    status_code=204,
    responses={200: {"model": schemas.AtStake}},
    summary="Erase a collection and its documents",
)
def delete_collection(collection: str, user: Caller, dry_run: DryRun = False) -> Response:
    if dry_run:
        stake = schemas.AtStake(
            documents=_described(user, collection).documents, saved_answers=user.answers_quoting(collection)
        )
        return JSONResponse(stake.model_dump())
    user.delete_collection(collection)
    return Response(status_code=204)


@router.get("/{collection}/documents", summary="List the documents")
def list_documents(collection: str, user: Caller) -> Listing[schemas.Document]:
    return Listing(data=[schemas.Document.of(info) for info in user.read(collection).documents()])


@router.get("/{collection}/documents/{name:path}", summary="Read a document as text")
def get_document(collection: str, name: str, user: Caller) -> schemas.DocumentText:
    held = user.read(collection)
    blocks = [schemas.Block(text=block.text, page=block.place.page) for block in held.blocks(name)]
    return schemas.DocumentText(**dict(schemas.Document.of(held.document(name))), blocks=blocks)


@router.delete("/{collection}/documents/{name:path}", response_model_exclude_none=True, summary="Erase a document")
def remove_document(collection: str, name: str, user: Caller, dry_run: DryRun = False) -> schemas.Removal:
    erased = user.answers_quoting(collection, name)
    if dry_run:
        return schemas.Removal(document=name, status="unchanged", saved_answers=erased)
    return schemas.Removal(document=user.remove(collection, name)[0].name, saved_answers=erased or None)


@router.get("/{collection}/originals/{name:path}", response_class=FileResponse, summary="Download a document's file")
def get_original(collection: str, name: str, user: Caller) -> FileResponse:
    # Always a download: shown in our origin, an HTML file could act as its reader.
    path, shown = user.read(collection).original(name), PurePosixPath(name).name or "document"
    return FileResponse(path, media_type="application/octet-stream", filename=shown)


def _described(user: UserSession, name: str) -> schemas.Collection:
    return schemas.Collection.of(permissions.named(user.collections(), name))
