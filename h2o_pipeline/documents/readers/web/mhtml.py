"""Web pages saved as one file, which packs the page with its pictures, styles and frames as mail does."""

from email.message import Message
from functools import partial
from urllib.parse import unquote, urljoin

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.mail.mime import addresses, content, header, leaves, parse_message
from h2o_pipeline.documents.readers.web.html import add_article, decode_markup
from h2o_pipeline.documents.readers.web.tree import parse_html
from h2o_pipeline.documents.readers.web.writer import add_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    message = parse_message(source.read())
    every = list(leaves(message))
    by_address = {address: part for part in every for address in addresses(part)}
    pages = [part for part in every if part.get_content_type() == "text/html"] or every[:1]
    pages.sort(key=lambda part: part["Content-ID"] != message.get_param("start", ""))

    def find(base: Message, address: str) -> Message | None:
        try:
            whole = urljoin(header(base, "Content-Location"), address)
        except ValueError:
            return None
        return next((by_address[key] for key in map(unquote, (address, whole)) if key in by_address), None)

    def load(base: Message, address: str) -> bytes | None:
        return None if (part := find(base, address)) is None else content(part)

    outline = Outline()
    page = parse_html(_text(pages[0]), partial(load, pages[0]))
    if page.root.find("frameset") is None:
        add_article(outline, source, page)
        framed = [find(pages[0], frame.get("src")) for frame in page.root.iter("iframe")]
        pages = [part for part in pages[1:] if part in framed]
    for part in pages:
        add_html(outline, source, _text(part), partial(load, part))
    outline.title = page.title or header(message, "Subject")
    return outline.reading()


def _text(part: Message) -> str:
    charset = part.get_content_charset()
    return decode(content(part), charset) if charset else decode_markup(content(part))
