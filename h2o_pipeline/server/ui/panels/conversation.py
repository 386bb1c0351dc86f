"""The chat. The saved turns and the one being written are two views, so that a new word redraws only the second."""

from urllib.parse import urlencode

import gradio as gr

from h2o_pipeline.server.ui.panels.uploads import SAMPLE, SAMPLE_QUESTIONS
from h2o_pipeline.server.ui.screen import Screen
from h2o_pipeline.server.ui.session import Context
from h2o_pipeline.server.ui.templates import render


def add(screen: Screen) -> None:
    screen.html("heading", _heading)
    with gr.Column(elem_id="chat"), gr.Column(elem_id="turns"):
        screen.html("saved", _saved)
        screen.html("running", _running, live=True)
    screen.offers(show_version)


def _heading(context: Context) -> str:
    chat = next((chat for chat in context.user.chats.list() if chat.id == context.visit.chat), None)
    address = urlencode({"collection": context.collection.id} | ({"chat": chat.id} if chat else {}))
    return render("heading", chat=chat, address=address)


def _saved(context: Context) -> str:
    visit = context.visit
    if context.run or context.exchanges:
        exchanges = context.exchanges[: context.run.plan.at] if context.run else context.exchanges
        busy = context.busy and context.run is not None
        return render("turns", exchanges=exchanges, chat=visit.chat, form=visit.form, busy=busy, opened=visit.opened)
    names = [document.name for document in context.documents]
    return render(
        "welcome",
        collection=context.collection,
        documents=len(names),
        questions=SAMPLE_QUESTIONS if not names or SAMPLE.name in names else (),
        recent=context.user.chats.list()[:3],
    )


def _running(context: Context) -> str:
    return render("running", run=context.run, busy=context.busy) if context.run else ""


def show_version(context: Context, turn: int, version: int) -> None:
    if context.visit.chat and not context.busy:
        context.user.chats.show_version(context.visit.chat, turn, version)
        context.visit.opened = context.visit.form = None
