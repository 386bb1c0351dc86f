"""Word documents: finds their parts, which `wordml.py` reads."""

from h2o_pipeline.documents.readers.office.drawingml import add_linked
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.word_fields import plain_text
from h2o_pipeline.documents.readers.office.wordml import NOTE_KINDS, WordParts, add_document
from h2o_pipeline.documents.readers.package import Element, attribute, open_package, value
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    with open_package(source) as package:
        main = package.main_part()
        names = {(body := package.xml(main)): main}  # each part has its own links

        def within(kind: str, name: str) -> list[Element]:
            roots = {package.xml(part): part for part in package.related(main, kind).values()}
            names.update(roots)
            return [found for root in roots for found in root.iter("{*}" + name)]

        glossary = [entry for entry in within("glossaryDocument", "docPart") if len(entry)]
        parts = WordParts(
            body,
            lambda link: add_linked(outline, package, names[link.getroottree().getroot()], link),
            styles={attribute(style, "styleId"): style for style in within("styles", "style")},
            numbering=package.related_xml(main, "numbering"),
            notes={(kind, attribute(note, "id")): note for kind in NOTE_KINDS for note in within(kind + "s", kind)},
            margins=[*package.related_xml(main, "header"), *package.related_xml(main, "footer")],
            prompts={value(entry, "docPartPr/name"): plain_text(entry) for entry in glossary},
        )
        add_document(outline, parts)
    return outline.reading()
