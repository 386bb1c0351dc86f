"""The list of documents: filtering, ticking and deleting."""

import gradio as gr

from h2o_pipeline.library import DocumentInfo
from h2o_pipeline.server.ui.screen import Screen
from h2o_pipeline.server.ui.session import Context
from h2o_pipeline.server.ui.templates import render

_MOST_ROWS = 200


def add(screen: Screen) -> None:
    box = gr.Textbox(
        label="Filter by name", placeholder="Filter by name", container=False, max_lines=1, elem_id="filter"
    )
    screen.shows(box, lambda context: {"visible": len(context.documents) > 1 or bool(context.visit.filter)})
    screen.on(box.change, set_filter, [box], trigger_mode="always_last")
    screen.html("documents", _documents)
    screen.offers(tick, tick_all, remove, remove_ticked)


def _matching(context: Context) -> list[DocumentInfo]:
    words = context.visit.filter.casefold().split()
    return [document for document in context.documents if all(word in document.name.casefold() for word in words)]


def _documents(context: Context) -> str:
    matching, opened = _matching(context), context.visit.opened
    return render(
        "documents",
        collection=context.collection,
        total=len(context.documents),
        importing=context.importing,
        ticked=len(context.ticked),
        matching=len(matching),
        matching_ticked=sum(document.name not in context.unticked for document in matching),
        documents=matching[:_MOST_ROWS],
        unticked=context.unticked,
        opened=opened.document if opened and opened.collection == context.collection.id else None,
        form=context.visit.form,
    )


def set_filter(context: Context, text: str | None) -> None:
    context.visit.filter = (text or "")[:200]


def tick(context: Context, name: str, ticked: bool) -> None:
    _set_ticks(context, {document.name for document in context.documents if document.name == name}, ticked)


def tick_all(context: Context, ticked: bool) -> None:
    """All that the filter lets through."""
    _set_ticks(context, {document.name for document in _matching(context)}, ticked)


def remove(context: Context, *names: str) -> None:
    context.visit.form = None
    context.user.remove(context.collection.name, *names)
    _set_ticks(context, set(names), True)


def remove_ticked(context: Context, count: int) -> None:
    """Only if they are still as many as were confirmed: a document that arrives meanwhile arrives ticked."""
    if len(names := [each.name for each in _matching(context) if each.name not in context.unticked]) == count:
        remove(context, *names)


def _set_ticks(context: Context, names: set[str], ticked: bool) -> None:
    context.visit.unticked[context.collection.id] = context.unticked - names if ticked else context.unticked | names
