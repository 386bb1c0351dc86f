"""Where a passage stands, in words."""

from h2o_pipeline.library import Passage


def source_of(passage: Passage) -> str:
    place = passage.place
    parts = (
        passage.document,
        place.part,
        place.page and f"page {place.page}",
        place.slide and f"slide {place.slide}",
        place.sheet,
        place.rows and "rows {} to {}".format(*place.rows),
        " > ".join(place.headings),
    )
    return ", ".join(str(part) for part in parts if part)
