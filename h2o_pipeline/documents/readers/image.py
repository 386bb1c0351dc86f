"""Pictures, read by OCR. Each page of a TIFF file is a page; of an animation, only the first frame is read."""

from dataclasses import replace

from PIL import Image, ImageOps, UnidentifiedImageError

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.pdf.layout import lay_out
from h2o_pipeline.documents.pdf.ocr import recognise
from h2o_pipeline.documents.pdf.structure import outline_of
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import LimitError, Reading, damaged

_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP", "AVIF", "JPEG2000")

Image.MAX_IMAGE_PIXELS = None  # the limit is the user's setting


def read(source: Source) -> Reading:
    pages = {}
    with source.open() as stream:
        try:
            image = Image.open(stream, formats=_FORMATS)
        except UnidentifiedImageError as error:
            raise damaged(source.name, "it is not a whole picture") from error
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        source.check_pages(count)
        for number in range(1, count + 1):
            image.seek(number - 1)
            if image.width * image.height > (most := source.limits.max_image_megapixels) * 1_000_000:
                raise LimitError(f"{source.name} has more than {most:,} megapixels", "max_image_megapixels")
            if source.ocr:
                pages[number] = lay_out([recognise(_as_shown(image))])
                source.progress(number, count)
    if not source.ocr:
        return Reading("", (), count, unread_pages=tuple(range(1, count + 1)))
    return outline_of(pages).reading(count)


def add_picture(outline: Outline, source: Source, data: bytes) -> None:
    """Adds the text of a picture that stands inside a document, at the outline's place."""
    if not source.ocr:
        outline.unread_pages.add(1)
        return
    for block in read(replace(source, content=data)).blocks:
        outline.paragraph(block.text)


def _as_shown(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits a pixel, which a plain conversion would clip to white
        image = image.convert("I").point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
