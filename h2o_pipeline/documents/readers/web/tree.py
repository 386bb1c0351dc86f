"""Parses HTML as a browser does, with Lexbor. Tags that are never closed nest without end, so nothing here recurses."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from selectolax.lexbor import LexborHTMLParser

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.readers.web.styles import Style, inline_style, is_for_screen, sheet_styles

Parts = Callable[[str], bytes | None]
"""Gives what an address points to, if that is inside the same file."""

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_UNSEEN = {
    *("head", "title", "script", "style", "template", "noframes", "noembed", "datalist", "rp", "rt"),
    *("desc", "defs", "metadata"),  # of a drawing
}
_FALLBACKS = {"iframe", "object", "video", "audio"}  # what is inside shows only in a browser without them
_SELF_CLOSED = re.compile(r"<(?!br\b|p\b)([a-z][\w:-]*)(?:\s[^<>]*?[\s\"'])?\s?/>", re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    style: Style = field(default_factory=dict)
    parent: "Element | None" = field(default=None, repr=False)
    previous: "Element | None" = field(default=None, repr=False)  # the element before it in its parent
    children: list["Element | str"] = field(default_factory=list, repr=False)
    length: int = 0  # of its text
    linked: int = 0  # how much of that is in links

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    @property
    def names(self) -> str:
        return f"{self.get('class')} {self.get('id')}".strip()

    @property
    def elements(self) -> list["Element"]:
        return [child for child in self.children if isinstance(child, Element)]

    @property
    def text(self) -> str:
        return "".join(node for node in self.nodes() if isinstance(node, str))

    def nodes(self) -> Iterator["Element | str"]:
        """Itself and all inside it, in order. What is cleared on the way is not entered."""
        left: list[Element | str] = [self]
        while left:
            yield (node := left.pop())
            if isinstance(node, Element):
                left += reversed(node.children)

    def iter(self, *tags: str) -> Iterator["Element"]:
        return (node for node in self.nodes() if isinstance(node, Element) and (not tags or node.tag in tags))

    def find(self, *tags: str) -> "Element | None":
        return next((element for element in self.iter(*tags) if element is not self), None)

    def ancestors(self) -> Iterator["Element"]:
        element = self
        while element.parent:
            yield (element := element.parent)

    def clear(self) -> None:
        self.tag, self.attributes, self.children = "", {}, []

    def move(self, parent: "Element", index: int) -> None:
        assert self.parent
        self.parent.children[self.parent.children.index(self)] = " "
        parent.children.insert(index, self)
        self.parent = parent

    def measure(self) -> None:
        """Brings `length` and `linked` up to date, in it and all inside it."""
        for element in reversed(list(self.iter())):
            element.length = sum(len(c.strip()) if isinstance(c, str) else c.length for c in element.children)
            is_link = element.tag == "a" and "href" in element.attributes
            element.linked = element.length if is_link else sum(child.linked for child in element.elements)


@dataclass(frozen=True)
class Page:
    root: Element
    title: str
    has_scripts: bool
    parts: Parts


def no_parts(address: str) -> None:
    return None


def parse_html(text: str, parts: Parts = no_parts) -> Page:
    # XHTML's <title/> or <span/> would swallow the rest of the page.
    document = LexborHTMLParser(_SELF_CLOSED.sub(r"\g<0></\1>", text).encode(errors="replace"))
    sheets = [
        node.text() if node.tag == "style" else decode(load(node.attributes.get("href") or "", parts) or b"")
        for node in document.css("style, link[rel=stylesheet i]")
        if is_for_screen(node.attributes.get("media") or "") and node.parent and node.parent.tag != "noscript"
    ]
    title = document.css_first("title:not(svg title)")
    root = _copied(document, sheet_styles(document, sheets))
    root.measure()
    return Page(root, title.text() if title else "", document.css_first("script") is not None, parts)


def load(address: str, parts: Parts) -> bytes | None:
    address = address.strip()
    if not address.lower().startswith("data:"):
        return parts(address) if address else None
    kind, _, content = address.partition(",")
    data = unquote_to_bytes(content)
    try:
        return base64.b64decode(data + b"==") if kind.lower().endswith("base64") else data
    except ValueError:
        return None


def _copied(document: LexborHTMLParser, styles: dict[int, Style]) -> Element:
    root = Element("")
    left = [(document.root, root)]
    while left:
        node, parent = left.pop()
        previous = None
        while node is not None:
            if node.is_text_node:
                parent.children.append(node.text_content or "")
            elif node.is_element_node and (tag := node.tag or "") not in _UNSEEN:
                attributes = {name: value or "" for name, value in node.attributes.items()}
                style = styles.get(node.mem_id, {}) | inline_style(attributes.get("style", ""))
                previous = Element(re.sub("^m(?:ml)?:", "", tag), attributes, style, parent, previous)
                parent.children.append(previous)
                if tag not in _FALLBACKS:
                    left.append((node.first_child, previous))
            node = node.next
    return root
