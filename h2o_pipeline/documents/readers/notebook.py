"""Jupyter notebooks: Markdown, code, and the text that the code printed."""

import json

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.html import add_html, parse_html
from h2o_pipeline.documents.readers.markdown import add_markdown
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    outline = Outline()
    for cell in json.loads(decode(source.read()), strict=False)["cells"]:
        text = "".join(cell.get("source", ""))
        if cell.get("cell_type") == "markdown":
            add_markdown(outline, text)
        else:
            outline.paragraph(text)
        for output in cell.get("outputs", ()):
            forms = {kind: "".join(data) for kind, data in output.get("data", {}).items() if kind.startswith("text/")}
            if "<table" in forms.get("text/html", ""):
                add_html(outline, parse_html(forms["text/html"]))
            elif "ename" in output:
                outline.paragraph(f"{output['ename']}: {output.get('evalue', '')}")
            else:
                printed = forms.get("text/markdown") or forms.get("text/plain") or "".join(output.get("text", ""))
                outline.paragraph(printed)
    return outline.reading()
