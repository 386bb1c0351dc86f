"""One screen: documents on the left, the chat in the middle, and the passages on the right."""

from functools import partial
from html import escape

import gradio as gr

from h2o_pipeline.generation.text_model import TextModel
from h2o_pipeline.library import Library
from h2o_pipeline.settings import AnswerSettings
from h2o_pipeline.ui import markup
from h2o_pipeline.ui.chat_panel import ChatPanel
from h2o_pipeline.ui.documents_panel import DocumentsPanel


def build_page(
    library: Library, collection_name: str, model: TextModel, settings: AnswerSettings, about_model: str
) -> gr.Blocks:
    # Looked up at each use, since the command line may rename or delete it meanwhile.
    collection = partial(library.collection, collection_name, create=True)
    with gr.Blocks(title="h2o-pipeline", analytics_enabled=False, fill_width=True) as page:
        with gr.Row():
            with gr.Column(scale=2, min_width=260):
                gr.HTML("<h2>Documents</h2>")
                documents = DocumentsPanel(library, collection)
            with gr.Column(scale=5, min_width=320):
                gr.HTML("<h2>Chat</h2>")
                chat = ChatPanel(collection, model, settings)
                gr.HTML(f'<p class="quiet">{escape(about_model)}</p>')
            with gr.Column(scale=3, min_width=260):
                gr.HTML("<h2>Passages found</h2>")
                passages = gr.HTML(markup.NO_PASSAGES, elem_id="passages")
        documents.connect(page)
        chat.connect(documents.ticked, passages)
    return page
