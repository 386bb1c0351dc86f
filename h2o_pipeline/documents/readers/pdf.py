"""PDF: the text layer of each page."""

import pypdfium2

from h2o_pipeline.documents.errors import locked
from h2o_pipeline.documents.model import Reading
from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.source import Source


def read(source: Source) -> Reading:
    try:
        document = pypdfium2.PdfDocument(source.content, password=source.password)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise locked(source.name, source.password) from error
        raise
    outline = Outline()
    with document:
        source.check_pages(len(document))
        for number, page in enumerate(document, 1):
            outline.turn_to(page=number)
            outline.paragraph(page.get_textpage().get_text_range().replace("\r\n", "\n"))
            source.progress(number, len(document))
        return outline.reading(len(document))
