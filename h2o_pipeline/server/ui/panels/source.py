"""The right pane: the passages that the latest answer was given, or a document opened at a quote."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import NonNegativeInt

from h2o_pipeline.documents import Block, Place, Table
from h2o_pipeline.documents.locating import is_at, locate, marked
from h2o_pipeline.documents.preview import DRAWN_FORMATS
from h2o_pipeline.library import Collection, NotFoundError, Passage
from h2o_pipeline.server.ui import preview as excerpt
from h2o_pipeline.server.ui.screen import Screen
from h2o_pipeline.server.ui.session import Context, Opened, name_of
from h2o_pipeline.server.ui.templates import render

_NOT_DRAWN = "This page cannot be drawn, so here is its text. The password of a locked PDF is not kept."


def add(screen: Screen) -> None:
    screen.html("source", _source, live=True)
    screen.offers(open_citation, open_passage, preview, close_source, show_page, show_text, not_drawn)


def _source(context: Context) -> str:
    if (opened := context.visit.opened) and _is_still_there(context, opened):
        return render("document", opened=opened)
    context.visit.opened = None
    turn = context.run.order.at if context.run else len(context.exchanges) - 1
    return render("passages", exchange=context.exchange(turn) if turn >= 0 else None, turn=turn)


def _is_still_there(context: Context, opened: Opened) -> bool:
    try:
        collection = context.user.read(name_of(context.user, opened.collection))
        return collection.document(opened.document).added == opened.added
    except NotFoundError:
        return False


def open_citation(context: Context, turn: int, number: NonNegativeInt) -> None:
    exchange = context.exchange(turn)
    for citation in exchange.citations[number : number + 1]:
        place = replace(citation.place, page=citation.page)
        _open(context, exchange.collection, citation.document, citation.quote, place)


def open_passage(context: Context, turn: int, number: NonNegativeInt) -> None:
    exchange = context.exchange(turn)
    for passage in exchange.passages[number : number + 1]:
        _open(context, exchange.collection, passage.document, passage.text, passage.place)


def preview(context: Context, document: str) -> None:
    _open(context, context.collection.id, document, "", Place())


def close_source(context: Context) -> None:
    context.visit.opened = None


def show_page(context: Context, page: int) -> None:
    if (opened := context.visit.opened) and 1 <= page <= opened.pages:
        context.visit.opened = replace(opened, page=page, text=None)


def show_text(context: Context, start: NonNegativeInt | None = None) -> None:
    """From `start`, or else what the picture showed."""
    if opened := context.visit.opened:
        blocks = _texts(context.user.read(name_of(context.user, opened.collection)), opened.document)
        if start is None:
            start = _start(blocks, opened, Place(opened.page))
        context.visit.opened = replace(opened, text=excerpt.stretch(blocks, start, opened.span))


def not_drawn(context: Context) -> None:
    show_text(context)
    if opened := context.visit.opened:
        context.visit.opened = replace(opened, pages=0, notes=(_NOT_DRAWN,))


def _open(context: Context, collection_id: int, name: str, quote: str, place: Place) -> None:
    collection = context.user.read(name_of(context.user, collection_id))
    document, blocks = collection.document(name), _texts(collection, name)
    span, page = locate(blocks, quote, place), place.page or 1
    pages = (document.pages or 1) if document.format in DRAWN_FORMATS else 0
    where = Passage("", "", 0, place).source
    top = min((box[1] for box in excerpt.on_page(blocks, span, page)[1]), default=0)
    opened = Opened(collection_id, name, document.added, pages, page, span, quote, where, top)
    if not quote:
        opened = replace(opened, notes=document.warnings[:3])
    if not pages:
        opened = replace(opened, text=excerpt.stretch(blocks, _start(blocks, opened, place), span))
    context.visit.opened = opened


def _texts(collection: Collection, name: str) -> list[Block]:
    """Without the typed cells, which are not shown, and are most of a long table's memory."""
    return [replace(each, table=each.table and Table(each.table.header, ())) for each in collection.stream_blocks(name)]


def _start(blocks: Sequence[Block], opened: Opened, place: Place) -> int:
    """A little before the quote, if that is at `place`; else where `place` begins."""
    if opened.span and any(blocks[part.block].place.page == place.page for part in marked(blocks, opened.span)):
        return excerpt.start_for(opened.span)
    return excerpt.start_of(blocks, next((index for index, block in enumerate(blocks) if is_at(block, place)), 0))
