"""Jupyter notebooks: Markdown, code, and the text that the code printed."""

import base64
import json
from functools import partial
from typing import Any
from urllib.parse import unquote

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.markdown import add_markdown
from h2o_pipeline.documents.readers.web.writer import add_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    outline = Outline()
    for cell in json.loads(decode(source.read()), strict=False)["cells"]:
        text = "".join(cell.get("source", ""))
        if cell.get("cell_type") == "markdown":
            add_markdown(outline, source, text, partial(_attachment, cell))
        else:
            outline.paragraph(text)
        for output in cell.get("outputs", ()):
            forms = {kind: "".join(data) for kind, data in output.get("data", {}).items() if kind.startswith("text/")}
            if "<table" in forms.get("text/html", ""):
                add_html(outline, source, forms["text/html"])
            elif "ename" in output:
                outline.paragraph(f"{output['ename']}: {output.get('evalue', '')}")
            else:
                printed = forms.get("text/markdown") or forms.get("text/plain") or "".join(output.get("text", ""))
                outline.paragraph(printed)
    return outline.reading()


def _attachment(cell: dict[str, Any], address: str) -> bytes | None:
    """A picture that was pasted into the cell."""
    forms = cell.get("attachments", {}).get(unquote(address).removeprefix("attachment:"), {})
    return next((base64.b64decode("".join(data)) for kind, data in forms.items() if "svg" not in kind), None)
