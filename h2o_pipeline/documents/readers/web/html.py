"""Web pages: the article, with what is folded away in it, and without the site's furniture."""

import re

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.web.article import strip_furniture
from h2o_pipeline.documents.readers.web.folds import unfold
from h2o_pipeline.documents.readers.web.tree import Page, parse_html
from h2o_pipeline.documents.readers.web.writer import add_page
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_DECLARED = re.compile(rb"""(?:<meta[^>]+charset|<\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_APPLICATION = re.compile(r"(?:__|___|app-|react-)?(?:root|app|next|nuxt|gatsby|application)", re.IGNORECASE)
_WAITING = re.compile(r"\bloading\b|javascript|\{\{.+\}\}", re.IGNORECASE)
_LITTLE_TEXT = 300


def read(source: Source) -> Reading:
    page = parse_html(decode_markup(source.read()))
    outline = Outline()
    add_article(outline, source, page)
    if page.root.find("frameset"):
        outline.warnings.append(f"{source.name} only frames other pages. Add those, or print it to PDF and add that.")
    return outline.reading()


def decode_markup(data: bytes) -> str:
    declared = _DECLARED.search(data[:4096])
    return decode(data, declared[1].decode() if declared else None)


def add_article(outline: Outline, source: Source, page: Page) -> None:
    outline.title = page.title
    is_shell = _is_shell(page)
    hidden = unfold(page.root)
    strip_furniture(page.root)
    add_page(outline, source, page)
    if page.root.length < _LITTLE_TEXT and page.has_scripts and (is_shell or not page.root.length):
        outline.warnings.append(
            f"{source.name} is drawn by scripts, which are not run, so its text may be missing. "
            "Print it to PDF in a browser, and add that."
        )
    if hidden > _LITTLE_TEXT:
        outline.warnings.append(
            f"{source.name} has hidden text, which was left out. If a click shows it, do that, and add a PDF print."
        )


def _is_shell(page: Page) -> bool:
    """Whether it has an empty place for an application, or says that it waits for one."""
    places = (each for each in page.root.iter() if not each.length)
    if any(_APPLICATION.fullmatch(name) for each in places for name in (each.tag, each.get("id"))):
        return True
    return bool(_WAITING.search(page.root.text))
