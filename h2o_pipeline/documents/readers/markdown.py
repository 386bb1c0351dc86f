"""Markdown as it is shown: CommonMark with tables, struck-out text, task lists, front matter and embedded HTML."""

import re

from markdown_it import MarkdownIt

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.web.tree import Parts, no_parts
from h2o_pipeline.documents.readers.web.writer import add_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)\n", re.DOTALL)
# What looks like a tag but is none that people write in Markdown, as in List<String>, is text.
_NOT_A_TAG = re.compile(
    r"<(?!/?(?:a|b|i|u|s|p|br|hr|em|strong|del|ins|sub|sup|kbd|code|pre|img|span|div|center|details|summary|blockquote"
    r"|h[1-6]|[uod]l|li|d[td]|table|thead|tbody|t[rhd]|script|style|picture|source|figure|figcaption|small|mark"
    r"|strike|font|input\s+\w+=|label|select|option|textarea|math|m[inos]|mrow|mfrac|msu[bp]|msubsup|msqrt|mroot|mtext"
    r"|semantics|annotation)(?:\b|(?<==))|!--)",
    re.IGNORECASE,
)
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
_TASK = re.compile(r"(<li>\s*(?:<p>)?)\[([ xX])\] ")


def read(source: Source) -> Reading:
    outline = Outline()
    text = decode(source.read())
    if front := _FRONT_MATTER.match(text):
        if title := re.search(r"^title:(.*)", front[1], re.MULTILINE):
            outline.title = title[1].strip(" '\"")
        outline.paragraph(front[1])
        text = text[front.end() :]
    add_markdown(outline, source, text)
    return outline.reading()


def add_markdown(outline: Outline, source: Source, text: str, parts: Parts = no_parts) -> None:
    # CommonMark would take a footnote of one word for a link's target, and drop it.
    text = re.sub(r"^(\[\^[^\]\s]+\]):", r"\1", text, flags=re.MULTILINE)
    page = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☒ "), _PARSER.render(text))
    add_html(outline, source, _NOT_A_TAG.sub("&lt;", page), parts)
