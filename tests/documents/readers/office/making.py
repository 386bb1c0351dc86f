"""Makes small documents from their markup."""

from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.source import Source
from tests.documents.making import zipped

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def reading(content, ocr=False, password=None):
    """In this process, as these tests are many."""
    return read_source(Source(content.encode() if isinstance(content, str) else content, "file", password, ocr=ocr))


def lines(content, **options):
    return [line for block in reading(content, **options).blocks for line in block.text.split("\n")]


def word(body, **parts):
    """The readers go by names without namespaces, so the markup here has none."""

    def links(targets):
        entries = (f'<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(entries)}</Relationships>"

    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": links({"officeDocument": "word/document.xml"}),
            "word/_rels/document.xml.rels": links({name: name for name in parts}),
            "word/document.xml": f'<document xmlns:r="{LINKS}"><body>{body}</body></document>',
            **{f"word/{name}": xml if isinstance(xml, bytes) else f"<x>{xml}</x>" for name, xml in parts.items()},
        }
    )


def run(text, looks=""):
    return f"<r><rPr>{looks}</rPr><t>{text}</t></r>"


def paragraph(*runs):
    return f"<p>{''.join(each if each.startswith('<') else run(each) for each in runs)}</p>"


def open_text(body, styles="", **parts):
    content = f"<x><automatic-styles>{styles}</automatic-styles><body><text>{body}</text></body></x>"
    objects = {f"{name}/content.xml": xml for name, xml in parts.items()}
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content, **objects})
