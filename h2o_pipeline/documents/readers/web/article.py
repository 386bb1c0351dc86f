"""Takes a site's furniture out of a page: menus, footers, cookie notices and lists of links. In doubt, text stays."""

import re

from h2o_pipeline.documents.readers.web.folds import opens_fold
from h2o_pipeline.documents.readers.web.tree import HEADINGS, Element

_TAGS = {"nav", "dialog", "menu"}
_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|masthead|share|social|related|pagination"
    r"|toc|ads?|advert|promo|newsletter|skip|comments?|feedback|modal)(?:$|[\s_-])",
    re.IGNORECASE,
)
_FOOTER_NAME = re.compile(r"(?:site-)?footer", re.IGNORECASE)
_NOTICE_NAME = re.compile(r"cookie[_-]?(?:banner|bar|notice|consent|popup)|consent[_-]?banner|onetrust|cookiebot", re.I)
_PRIVACY_NAME = re.compile(r"cookie|consent|gdpr|\bcc-", re.IGNORECASE)
_LONGEST_NOTICE = 1500


def strip_furniture(root: Element) -> None:
    if root.linked == root.length:  # a page of nothing but links is read as it is
        return
    content = {element for top in _tops(root, "main", "article") for element in top.iter()}
    for element in root.iter():
        if element.tag in ("html", "body", "main", "article") or not element.parent:
            continue
        is_minor = element.length < root.length / 2 or (_is_mostly_links(element) and element.length < root.length)
        if _is_notice(element, element in content) or (is_minor and _is_furniture(element, element in content)):
            element.clear()
    root.measure()
    for candidates in (_tops(root, "main"), _tops(root, "article")):
        if len(candidates) == 1 and candidates[0].length > root.length / 2:
            _strip_around(candidates[0])
            break
    root.measure()


def _tops(root: Element, *kinds: str) -> list[Element]:
    """The outermost elements with one of these tags or roles."""
    found, left = [], [root]
    while left:
        if (element := left.pop()).tag in kinds or element.get("role") in kinds:
            found.append(element)
        else:
            left += element.elements
    return found


def _strip_around(article: Element) -> None:
    """Beside the marked article there may be its headline, its summary or its second half."""
    path = {article, *article.ancestors()}
    has_headline = article.find("h1") is not None
    for element in (child for parent in article.ancestors() for child in parent.elements if child not in path):
        if element.tag in ("header", "aside") or _NAME.search(element.names) or _is_mostly_links(element, 0.3):
            headline = None if has_headline else next(element.iter("h1"), None)
            if headline is None:
                element.clear()
            elif headline is not element and _is_mostly_links(element, 0.3):
                element.children = [headline]


def _is_notice(element: Element, in_content: bool) -> bool:
    if element.tag == "noscript":
        return element.length < _LONGEST_NOTICE and "javascript" in element.text.lower()
    if _NOTICE_NAME.search(element.names):
        return element.length < _LONGEST_NOTICE or element.find("h1", "main", "article") is None
    if in_content or element.length > _LONGEST_NOTICE or not _PRIVACY_NAME.search(element.names):
        return False
    return "cookies" in element.text.lower() and element.find("h1", "main", "article", "li") is None


def _is_furniture(element: Element, in_content: bool) -> bool:
    tag, role = element.tag, element.get("role")
    assert element.parent
    if tag == "button":
        return (
            element.parent.tag not in HEADINGS and "aria-checked" not in element.attributes and not opens_fold(element)
        )
    if tag in _TAGS or tag == "noscript" or role in _ROLES or _FOOTER_NAME.fullmatch(element.names):
        return True
    if not in_content and (tag in ("header", "footer", "aside") or role == "complementary"):
        return tag == "footer" or role == "complementary" or _is_mostly_links(element)
    if _NAME.search(element.names):
        return element.length > 0 and _is_mostly_links(element)
    if in_content or tag not in ("ul", "div", "td") or not _is_mostly_links(element, 0.9):
        return False
    items = [each for child in element.elements for each in (child.elements if child.tag == "li" else [child])]
    return sum(item.tag == "a" and item.length > 0 for item in items) >= 3


def _is_mostly_links(element: Element, share: float = 0.5) -> bool:
    return element.linked >= share * max(element.length, 1)
