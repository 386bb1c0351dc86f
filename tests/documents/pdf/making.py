"""Makes the parts of PDFs that the tests read, as items for `pdf`. Heights count from the top, except in a `rect`."""

from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFStream, PDFString

from tests.documents.making import PAGE


def rule(x0, y0, x1, y1):
    return lambda canvas: canvas.line(x0, PAGE[1] - y0, x1, PAGE[1] - y1)


def value(thing):
    if isinstance(thing, dict):
        return PDFDictionary({key: value(each) for key, each in thing.items()})
    if isinstance(thing, list):
        return PDFArray([value(each) for each in thing])
    if isinstance(thing, str):
        return PDFName(thing[1:]) if thing.startswith("/") else PDFString(thing)
    return thing


def annotation(kind, rect, **keys):
    return lambda canvas: canvas._addAnnotation(value({"Type": "/Annot", "Subtype": f"/{kind}", "Rect": rect, **keys}))


def attachment(name, content, on_page=False):
    def attach(canvas):
        stream = canvas._doc.Reference(PDFStream(content=content))
        file = {"Type": "/Filespec", "F": name, "UF": name, "EF": {"F": stream}}
        if on_page:
            annotation("FileAttachment", [300, 700, 320, 720], FS=file)(canvas)
        else:
            canvas._doc.Catalog.Names = value({"EmbeddedFiles": {"Names": [name, file]}})

    return attach
