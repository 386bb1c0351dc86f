"""Opens the ZIP files of XML parts that Office, OpenDocument and EPUB use. XML entities are never resolved."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from h2o_pipeline.documents.source import Source

Element: TypeAlias = etree._Element


def parse_xml(data: bytes, encoding: str | None = None) -> Element:
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    root = etree.fromstring(data, parser)
    etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def writable(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub("[\0-\b\v\f\x0e-\x1f\ufffe\uffff]", "", text)


def name_of(element: Element) -> str:
    """Without its namespace, which differs between versions of one format."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str:
    pairs = () if element is None else element.attrib.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")


def number(element: Element | None, name: str, default: int = 1) -> int:
    value = attribute(element, name)
    return int(value) if value.isdecimal() else default


def find(element: Element | None, path: str) -> Element | None:
    """By names without namespaces, such as "pPr/numPr"."""
    return None if element is None else element.find("{*}" + path.replace("/", "/{*}"))


def value(element: Element | None, path: str) -> str:
    return attribute(find(element, path), "val")


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def relation_id(element: Element) -> str:
    links = ("relationships}id", "relationships}embed", "relationships}dm")  # to most parts, a picture, a diagram
    return next((value for key, value in element.attrib.items() if key.endswith(links)), "")


def resolve(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(target))).lstrip("/")


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        self._links: dict[str, list[Element]] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._members

    def read(self, part: str) -> bytes:
        if part not in self:
            raise ValueError(f"its part {part} is missing")
        return self._archive.read(self._members[part.lower()])

    def xml(self, part: str) -> Element:
        return parse_xml(self.read(part))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that an Office part points to, by the id of the link. The package itself is ""."""
        folder, name = posixpath.split(part)
        links = posixpath.join(folder, "_rels", name + ".rels")
        if part not in self._links:
            self._links[part] = list(self.xml(links)) if links in self else []
        targets = {
            link.get("Id"): resolve(part, link.get("Target", ""))
            for link in self._links[part]
            if link.get("Type", "").endswith("/" + kind)
        }
        return {key: target for key, target in targets.items() if target in self}

    def related_xml(self, part: str, kind: str) -> list[Element]:
        return [self.xml(target) for target in self.related(part, kind).values()]

    def main_part(self) -> str:
        for part in self.related("", "officeDocument").values():
            return part
        raise ValueError("its main part is missing")


@contextmanager
def open_package(source: Source) -> Iterator[Package]:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        source.count_unpacked(0, sum(member.file_size for member in archive.infolist()))
        yield Package(archive)
