"""EPUB books: the chapters in reading order."""

from functools import partial

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.readers.package import Package, open_package, resolve
from h2o_pipeline.documents.readers.web.html import decode_markup
from h2o_pipeline.documents.readers.web.writer import add_html
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading
from h2o_pipeline.errors import DocumentError

_ENCRYPTION = "META-INF/encryption.xml"
_PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".webp")  # the pages of a scanned or drawn book


def read(source: Source) -> Reading:
    outline, warnings = Outline(), []
    with open_package(source) as package:
        index = package.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path")
        book = package.xml(index)
        outline.title = book.findtext("{*}metadata//{*}title") or ""
        parts = {item.get("id"): resolve(index, item.get("href", "")) for item in book.iterfind("{*}manifest/{*}item")}
        chapters = [parts.get(entry.get("idref"), "?") for entry in book.iterfind("{*}spine/{*}itemref")]
        source.check_pages(len(chapters), "chapters")
        if _encrypted_parts(package).intersection(chapters):
            raise DocumentError(f"{source.name} is protected by DRM. Add a copy that is not.")
        for done, chapter in enumerate(dict.fromkeys(chapters), 1):
            if chapter in package and chapter.lower().endswith(_PICTURES):
                from h2o_pipeline.documents.readers.image import add_picture

                add_picture(outline, source, package.read(chapter))
            elif chapter in package:
                add_html(outline, source, decode_markup(package.read(chapter)), partial(_load, package, chapter))
            else:
                warnings.append(f"The chapter {chapter!r} of {source.name} is missing.")
            source.progress(done, len(set(chapters)))
    return outline.reading(warnings=warnings)


def _load(package: Package, chapter: str, address: str) -> bytes | None:
    part = resolve(chapter, address)
    return package.read(part) if part in package else None


def _encrypted_parts(package: Package) -> set[str]:
    references = package.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in package else ()
    return {resolve("", reference.get("URI", "")) for reference in references}
