"""Goes through a long XML part without holding its tree."""

import io
from collections.abc import Iterator
from typing import IO

from lxml import etree

from h2o_pipeline.documents.readers.package import Element


def elements(xml: bytes | IO[bytes], *names: str) -> Iterator[Element]:
    """Each element of those names when it is whole. It is gone once the next is asked for."""
    found = etree.iterparse(
        io.BytesIO(xml) if isinstance(xml, bytes) else xml,
        tag=["{*}" + name for name in names],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )
    for _, element in found:
        yield element
        element.clear()
        element.getparent().remove(element)
