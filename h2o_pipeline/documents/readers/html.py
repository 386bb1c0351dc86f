"""HTML: the article of a page, with its headings, lists and tables. Nothing is fetched and no script runs."""

import re
from itertools import count

import lxml.html
from lxml.html import HtmlElement

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_FURNITURE_TAGS = {"nav", "button", "dialog", "menu", "noscript"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "complementary"}
_FURNITURE_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|masthead|share|social|related|pagination"
    r"|toc|ads?|advert|promo|newsletter|skip)(?:$|[\s_-])",
    re.IGNORECASE,
)
_NOTICE_NAME = re.compile(r"cookie[_-]?(?:banner|bar|notice|consent)|consent[_-]?banner|^(?:site-)?footer$", re.I)
_VISIBLE_TEXT = ".//text()[not(ancestor::script or ancestor::style or ancestor::head)]"
_DECLARED = re.compile(rb"""(?:<meta[^>]+charset|<\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = {"head", "title", "script", "style", "template", "svg", "select", "iframe", "object", "rp", "rt"}
_BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "nav", "blockquote", "address", "form"),
    *("figure", "figcaption", "ul", "ol", "li", "dl", "dt", "dd", "hr", "details", "summary", "center", "fieldset"),
    *("table", "caption", "tr", "td", "th", "pre", "h1", "h2", "h3", "h4", "h5", "h6"),
}
_WIDEST_SPAN = 100
_LONGEST_CELL = 1500


def find_article(page: HtmlElement) -> HtmlElement:
    """Takes the furniture out of `page`, and returns the element that holds the rest."""
    whole = _length(page)
    furniture = [element for element in page.iter() if _is_furniture(element)]
    small = [element for element in furniture if _length(element) < whole / 2 or _is_mostly_links(element)]
    outermost = set(small)
    small = [element for element in small if outermost.isdisjoint(element.iterancestors())]
    if sum(map(_length, small)) < whole:  # a page of nothing but links is read as it is
        for element in small:
            element.drop_tree()
    remaining = _length(page)
    for candidates in (page.xpath("//main | //*[@role='main']"), page.xpath("//article[not(ancestor::article)]")):
        if len(candidates) == 1 and _length(candidates[0]) > remaining / 2:
            article = candidates[0]
            if article.find(".//h1") is None and (headline := page.find(".//h1")) is not None:
                headline.tail, article.text = article.text, None
                article.insert(0, headline)
            return article
    return page


def _is_furniture(element: HtmlElement) -> bool:
    tag = element.tag
    if tag in ("html", "body", "main", "article"):
        return False
    if tag in _FURNITURE_TAGS or element.get("role") in _FURNITURE_ROLES:
        return element.getparent().tag not in ("h2", "h3", "h4")  # the questions of a fold-out list are buttons
    names = f"{element.get('class', '')} {element.get('id', '')}".strip()
    if tag in ("header", "footer", "aside") and not element.xpath("ancestor::article | ancestor::main"):
        return tag == "footer" or _is_mostly_links(element)
    if _NOTICE_NAME.search(names):
        return True
    if _FURNITURE_NAME.search(names):
        return _is_mostly_links(element)
    is_link_list = tag in ("ul", "div", "td") and len(element.xpath("a | li/a")) >= 3
    return is_link_list and _is_mostly_links(element, 0.9) and not element.xpath("ancestor::article | ancestor::main")


def _is_mostly_links(element: HtmlElement, share: float = 0.5) -> bool:
    return sum(map(_length, element.iter("a"))) >= share * _length(element)


def _length(element: HtmlElement) -> int:
    return sum(len(text.strip()) for text in element.xpath(_VISIBLE_TEXT))


def read(source: Source) -> Reading:
    page = parse_html(decode_markup(source.read()))
    outline = Outline()
    outline.title = page.findtext("head/title") or ""
    add_html(outline, find_article(page))
    return outline.reading()


def decode_markup(data: bytes) -> str:
    declared = _DECLARED.search(data[:4096])
    return decode(data, declared[1].decode() if declared else None)


def parse_html(text: str) -> HtmlElement:
    """The page without what a browser would not show."""
    # The parser would stop at the first closing tag of the page, and XHTML's <title/> would swallow the rest.
    text = re.sub(r"</(?:body|html)\s*>|<(?:title|script|style|textarea|iframe)\b[^<>]*/>", "", text, flags=re.I)
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return lxml.html.document_fromstring(text.encode(errors="replace") + b"<p></p>", parser)


def add_html(outline: Outline, element: HtmlElement) -> None:
    walker = _Walker(outline)
    walker.visit(element)
    walker.end_paragraph()


def is_unseen(element: HtmlElement) -> bool:
    style = element.get("style", "").replace(" ", "").lower()
    return element.tag in _UNSEEN or element.get("hidden") in ("", "hidden") or "display:none" in style


class _Walker:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._pieces: list[str] = []
        self._marker = ""  # of the list item whose first text is still to come

    def visit(self, element: HtmlElement) -> None:
        tag = element.tag
        if is_unseen(element):
            return
        if tag in _BLOCKS:
            self.end_paragraph()
        if tag == "br":
            self._pieces.append("\n")
        elif tag == "img" and len(description := element.get("alt", "")) > 20:  # shorter ones name icons
            self._add(f" {description} ")
        elif re.fullmatch("h[1-6]", tag):
            self._outline.heading(_flat_text(element).strip("¶\u200b "), int(tag[1]))
        elif tag == "pre":
            self._outline.paragraph(_code_text(element))
        elif tag == "table" and _holds_data(element):
            self._add_table(element)
        else:
            self._visit_children(element)
        if tag in _BLOCKS:
            self.end_paragraph()

    def end_paragraph(self) -> None:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        self._pieces.clear()
        if text := "\n".join(lines).strip():
            self._outline.paragraphs(self._marker + text)
            self._marker = ""

    def _visit_children(self, element: HtmlElement) -> None:
        numbers = count(_whole_number(element.get("start"), most=10**9))
        self._add(element.text)
        for child in element:
            if child.tag == "li":
                self.end_paragraph()
                self._marker = f"{next(numbers)}. " if element.tag == "ol" else "- "
            self.visit(child)
            if child.tag == "li":
                self._marker = ""
            self._add(child.tail)

    def _add(self, text: str | None) -> None:
        if text:
            self._pieces.append(text.replace("\n", " "))

    def _add_table(self, table: HtmlElement) -> None:
        for caption in table.iterchildren("caption"):
            self._outline.paragraph(_flat_text(caption))
        rows = [row for row in table.iter("tr") if not is_unseen(row)]
        grid: list[dict[int, str]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for cell in row.iterchildren("td", "th"):
                while left in grid[top]:
                    left += 1
                text, width = _flat_text(cell), _whole_number(cell.get("colspan"), _WIDEST_SPAN)
                for cells in grid[top : top + _whole_number(cell.get("rowspan"), len(rows))]:
                    cells.update({left + offset: "" if offset else text for offset in range(width)})
        marked = rows[0].find("th") is not None and rows[0].find("td") is None and any(grid[0].values())
        lines = [[cells.get(index, "") for index in range(max(cells, default=0) + 1)] for cells in grid]
        self._outline.grid(lines, has_header=True if marked else None)


def _whole_number(attribute: str | None, most: int) -> int:
    return max(1, min(int(attribute), most)) if attribute and attribute.isdecimal() and len(attribute) < 10 else 1


def _holds_data(table: HtmlElement) -> bool:
    """Older pages and mail use tables for layout."""
    cells = table.xpath(".//tr/td | .//tr/th")
    if table.get("role") == "presentation" or table.xpath(".//table | .//h1 | .//h2 | .//h3 | .//pre"):
        return False
    if len(cells) <= len(table.findall(".//tr")) and table.find(".//th") is None:
        return False
    return bool(cells) and all(len(cell.text_content()) < _LONGEST_CELL for cell in cells)


def _flat_text(element: HtmlElement) -> str:
    return " ".join(_code_text(element).split())


def _code_text(element: HtmlElement) -> str:
    pieces = [element.text or ""]
    for child in element:
        if not is_unseen(child):
            edge = "\n" if child.tag in _BLOCKS else ""
            pieces += ["\n" if child.tag == "br" else edge, _code_text(child), edge]
        pieces.append(child.tail or "")
    return "".join(pieces)
