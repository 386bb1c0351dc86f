"""Rich Text Format: paragraphs and tables."""

import re
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_CELL_END = "\ue0ce"  # a private character, as the converter's own bar may be in the text too


def read(source: Source) -> Reading:
    markup = re.sub(r"(?<!\\)\\(?:nest)?cell(?![a-z]) ?", _CELL_END, decode(source.read()))
    text = rtf_to_text(markup, errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
    outline = Outline()
    for in_table, lines in groupby(filter(str.strip, text.split("\n")), key=lambda line: _CELL_END in line):
        if in_table:
            outline.grid([line.split(_CELL_END) for line in lines])
        else:
            for line in lines:
                outline.paragraph(line)
    return outline.reading()
