"""Labels as rows of text, for a CSV file."""

from collections.abc import Sequence

from h2o_pipeline.labels.labelling import Comparison
from h2o_pipeline.labels.types import Label
from h2o_pipeline.phrases import one_line

Table = tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]
"""A header and its rows."""


def labels_table(labels: Sequence[Label]) -> Table:
    rows = (
        (*_concept(label), f"{label.score:.2f}", words_of(label), " | ".join(each.sentence for each in label.evidence))
        for label in labels
    )
    return ("preferredLabel", "conceptUri", "score", "words", "sentences"), tuple(rows)


def comparison_table(comparison: Comparison) -> Table:
    rows = (
        *(("in common", *_concept(wanted), words_of(wanted), words_of(had)) for wanted, had in comparison.common),
        *(("missing", *_concept(label), words_of(label), "") for label in comparison.missing),
        *(("only in the CV", *_concept(label), "", words_of(label)) for label in comparison.further),
    )
    return ("status", "preferredLabel", "conceptUri", "advert's words", "CV's words"), rows


def words_of(label: Label) -> str:
    return " | ".join(dict.fromkeys(one_line(each.words) for each in label.evidence))


def _concept(label: Label) -> tuple[str, str]:
    return label.concept.label, label.concept.uri
