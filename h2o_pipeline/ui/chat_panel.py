"""The conversation: a question goes in, the passages appear, and the answer streams after them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import gradio as gr

from h2o_pipeline.answer import Answer, Draft, Event, Evidence, Question, stream_answer, stream_chat
from h2o_pipeline.errors import H2OError
from h2o_pipeline.generation.text_model import Message, TextModel
from h2o_pipeline.library import Collection
from h2o_pipeline.settings import AnswerSettings
from h2o_pipeline.ui import markup

_WELCOME = "<h2>Ask your documents</h2><p>Add files, then ask. Everything stays on this machine.</p>"


@dataclass
class Conversation:
    history: list[Message] = field(default_factory=list)  # what the model is told
    shown: list[dict[str, str]] = field(default_factory=list)  # the same, as HTML
    cleared: bool = False  # tells an answer that is still streaming to stop


class ChatPanel:
    def __init__(self, collection: Callable[[], Collection], model: TextModel, settings: AnswerSettings) -> None:
        self._collection, self._model, self._settings = collection, model, settings
        self._conversation = gr.State(Conversation())
        self._chat = gr.Chatbot(
            elem_id="chat",
            label="Conversation",
            show_label=False,
            height="70vh",
            placeholder=_WELCOME,
            render_markdown=False,
            latex_delimiters=[],
            buttons=[],
        )
        self._question = gr.Textbox(
            elem_id="question",
            label="Question",
            show_label=False,
            placeholder="Ask a question",
            submit_btn="Ask",
            autofocus=True,
        )

    def connect(self, ticked: gr.CheckboxGroup, passages: gr.HTML) -> None:
        quiet: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
        inputs, outputs = [self._question, ticked, self._conversation], [self._question, self._chat, passages]
        # The pipeline has a queue of its own.
        self._question.submit(self._answer, inputs, outputs, concurrency_limit=8, **quiet)
        self._chat.clear(self._clear, self._conversation, [self._conversation, self._chat, passages], **quiet)

    def _clear(self, conversation: Conversation) -> tuple[Conversation, list[Any], str]:
        conversation.cleared = True
        return Conversation(), [], markup.NO_PASSAGES

    def _events(self, question: Question) -> Generator[Event, None, None]:
        if not question.documents:
            return stream_chat(question, self._model, self._settings)
        collection = self._collection()
        if {document.name for document in collection.documents()} <= set(question.documents):
            question = replace(question, documents=None)  # only a search of everything can use the vector index
        return stream_answer(question, collection, self._model, self._settings)

    def _answer(self, text: str, documents: list[str], conversation: Conversation) -> Iterator[tuple[Any, Any, Any]]:
        if not text.strip():
            yield gr.skip(), gr.skip(), gr.skip()
            return
        question = Question(text, tuple(conversation.history), documents)
        conversation.shown += [{"role": "user", "content": markup.plain(text)}, {"role": "assistant", "content": ""}]

        def replying(html: str) -> list[dict[str, str]]:
            conversation.shown[-1] = {"role": "assistant", "content": html}
            return list(conversation.shown)

        waiting = "Reading the documents" if documents else "Writing, without documents"
        yield "", replying(f'<p class="quiet">{waiting} …</p>'), markup.NO_PASSAGES
        draft = ""
        try:
            with closing(self._events(question)) as events:
                for event in events:
                    if conversation.cleared:
                        yield gr.skip(), [], markup.NO_PASSAGES  # in case a piece was on its way
                        return
                    if isinstance(event, Evidence):
                        yield gr.skip(), gr.skip(), markup.passages(event.passages)
                    elif isinstance(event, Draft):
                        draft += event.text
                        yield gr.skip(), replying((markup.plain if documents else markup.formatted)(draft)), gr.skip()
                    elif isinstance(event, Answer):
                        conversation.history += [
                            {"role": "user", "content": text},
                            {"role": "assistant", "content": event.answer},
                        ]
                        yield gr.skip(), replying(markup.answer(event)), gr.skip()
        except H2OError as error:
            yield text, replying(markup.problem(str(error))), gr.skip()  # the question comes back, to be edited
