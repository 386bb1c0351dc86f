"""Tells a web page's article from its menus. In doubt, text is kept: a stray link harms less than a lost paragraph."""

import re

from lxml.html import HtmlElement

_FURNITURE_TAGS = {"nav", "button", "dialog", "menu", "noscript"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "complementary"}
_FURNITURE_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|masthead|share|social|related|pagination"
    r"|toc|ads?|advert|promo|newsletter|skip)(?:$|[\s_-])",
    re.IGNORECASE,
)
_NOTICE_NAME = re.compile(r"cookie[_-]?(?:banner|bar|notice|consent)|consent[_-]?banner|^(?:site-)?footer$", re.I)
_VISIBLE_TEXT = ".//text()[not(ancestor::script or ancestor::style or ancestor::head)]"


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
