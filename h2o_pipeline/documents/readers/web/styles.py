"""The few CSS properties that change what a page says, as a wide screen would apply them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

Style = dict[str, str]

_PROPERTIES = {
    *("display", "visibility", "text-decoration", "text-decoration-line", "vertical-align", "font-size"),
    *("list-style", "list-style-type", "white-space", "float", "content", "left"),
}
_WIDE_SCREEN = re.compile(r"(?:only |screen|all|and|print ?,|, ?print|\(min-width:[^)]*\)|\s)*")
_PSEUDO_ELEMENT = re.compile(r"::|:(?:before|after|first-l)")


def sheet_styles(document: LexborHTMLParser, sheets: list[str]) -> dict[int, Style]:
    """By the `mem_id` of each node that a rule reaches."""
    rules = [rule for sheet in sheets for rule in _parsed(sheet)]
    styles: dict[int, Style] = {}
    for selector, style in sorted(rules, key=lambda rule: _specificity(rule[0])):
        with suppress(SelectolaxError):  # a browser also skips a selector that it does not know
            for node in document.css(selector):
                styles.setdefault(node.mem_id, {}).update(style)
    return styles


@lru_cache(maxsize=1000)
def inline_style(attribute: str) -> Style:
    return _declared(attribute)


def is_for_screen(media: str) -> bool:
    return bool(_WIDE_SCREEN.fullmatch(media.lower()))


def _declared(content: Any) -> Style:
    return {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(content, skip_comments=True)
        if each.type == "declaration" and each.lower_name in _PROPERTIES
    }


@lru_cache(maxsize=8)  # a book's chapters share their sheets
def _parsed(sheet: str) -> list[tuple[str, Style]]:
    return list(_rules(tinycss2.parse_stylesheet(sheet, skip_comments=True)))


def _rules(rules: list[Any]) -> Iterator[tuple[str, Style]]:
    for rule in rules:
        if rule.type == "qualified-rule" and (style := _declared(rule.content)):
            for selector in re.split(r",(?![^(\[]*[)\]])", tinycss2.serialize(rule.prelude)):
                owner, *pseudo = _PSEUDO_ELEMENT.split(selector.strip())
                if not pseudo:
                    yield owner, style
                elif "counter" in style.get("content", ""):  # a list's own way of numbering
                    yield owner, {"content": style["content"]}
        elif rule.type == "at-rule" and rule.content:
            keyword = rule.lower_at_keyword
            if keyword == "layer" or (keyword == "media" and is_for_screen(tinycss2.serialize(rule.prelude))):
                yield from _rules(tinycss2.parse_rule_list(rule.content, skip_comments=True))


def _specificity(selector: str) -> tuple[int, int, bool]:
    return selector.count("#"), len(re.findall(r"(?<!\\)[.:\[]", selector)), selector != "*"
