"""The tab that labels an advert or a CV. Its texts stay in the browser, which sends them to `label_routes.py`."""

import gradio as gr

from h2o_pipeline.resources import ASSETS
from h2o_pipeline.server.ui.templates import render


def add() -> None:
    script = (ASSETS / "labels.js").read_text(encoding="utf-8")
    gr.HTML(render("labels"), elem_id="labels", js_on_load=script, apply_default_css=False)
