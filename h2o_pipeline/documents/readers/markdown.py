"""Markdown as it would be shown: CommonMark with tables, front matter and embedded HTML."""

import re

from markdown_it import MarkdownIt

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.html import add_html, parse_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)\n", re.DOTALL)
# What looks like a tag but is none that people write in Markdown, as in List<String>, is text.
_NOT_A_TAG = re.compile(
    r"<(?!/?(?:a|b|i|u|s|p|br|hr|em|strong|del|ins|sub|sup|kbd|code|pre|img|span|div|center|details|summary|blockquote"
    r"|h[1-6]|[uod]l|li|d[td]|table|thead|tbody|t[rhd]|script|style|picture|source|figure|figcaption|small|mark)\b|!--)",
    re.IGNORECASE,
)
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


def read(source: Source) -> Reading:
    outline = Outline()
    text = decode(source.read())
    if front := _FRONT_MATTER.match(text):
        if title := re.search(r"^title:(.*)", front[1], re.MULTILINE):
            outline.title = title[1].strip(" '\"")
        outline.paragraph(front[1])
        text = text[front.end() :]
    add_markdown(outline, text)
    return outline.reading()


def add_markdown(outline: Outline, text: str) -> None:
    # CommonMark would take a footnote of one word for a link's target, and drop it.
    text = re.sub(r"^(\[\^[^\]\s]+\]):", r"\1", text, flags=re.MULTILINE)
    add_html(outline, parse_html(_NOT_A_TAG.sub("&lt;", _PARSER.render(text))))
