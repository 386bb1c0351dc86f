"""Splits RTF into its groups, control words and text."""

import re
from binascii import unhexlify
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\([^\\{}])|([{}])|\\([\\{}])|([^\\{}\r\n]+)"
)


class Word(NamedTuple):
    name: str
    number: int | None = None


class Group(list["Group | Word | bytearray"]):
    """Text is still in the bytes of its font's code page."""

    @property
    def name(self) -> str:
        return next((item.name for item in self[:2] if isinstance(item, Word) and item.name != "*"), "")

    @property
    def words(self) -> dict[str, int | None]:
        return dict(item for item in self if isinstance(item, Word))

    @property
    def text(self) -> bytes:
        return b"".join(item for item in self if isinstance(item, bytearray))

    def within(self, *names: str) -> Iterator["Group"]:
        """The outermost groups with these names, at any depth."""
        for item in self:
            if isinstance(item, Group):
                yield from [item] if item.name in names else item.within(*names)


def parse(data: bytes) -> Group:
    """What follows the document's last brace is no part of it, and groups that were cut off are closed."""
    with suppress(UnicodeDecodeError):  # programs that fill in a template write UTF-8, whatever its code page
        data = re.sub(r"[^\0-\x7f]+", _as_control_words, data.decode()).encode()
    stack, at = [Group()], data.find(b"{") + 1
    while token := _TOKEN.search(data, at):
        name, number, code, sign, brace, escaped, text = token.groups()
        group, at = stack[-1], token.end()
        if name == b"bin":
            group.append(bytearray(data[at : (at := at + max(int(number or 0), 0))].hex(), "ascii"))
        elif name or sign:
            group.append(Word((name or sign).decode("latin-1"), int(number) if number else None))
        elif brace == b"{":
            stack.append(Group())
            group.append(stack[-1])
        elif brace and len(stack) == 1:
            break
        elif brace:
            stack.pop()
        elif group and isinstance(group[-1], bytearray):
            group[-1] += text or escaped or unhexlify(code)
        else:
            group.append(bytearray(text or escaped or unhexlify(code)))
    return stack[0]


def _as_control_words(text: re.Match[str]) -> str:
    units = memoryview(text[0].encode("utf-16")).cast("H")[1:]
    return "{\\uc0" + "".join(f"\\u{unit}" for unit in units) + "}"
