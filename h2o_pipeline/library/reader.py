"""Reads the best few passages again, with more care than search can spend on many."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Encoding

from h2o_pipeline.library.encoders import PairModel, once

_SPAN_WEIGHT = 0.25  # brings an extractive model's margins to the range of a cross-encoder's


class Reader:
    """A cross-encoder, or an extractive model, which is asked how sure it is of its best span."""

    def __init__(self, name: str) -> None:
        self._model = PairModel(name, "reader", "SequenceClassification", "QuestionAnswering")

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        if self._model.head == "QuestionAnswering":
            return self._model.read(question, texts, _span_margin)
        return self._model.read(question, texts, lambda _, logits: float(logits[-1]))


def _span_margin(tokens: Encoding, logits: np.ndarray) -> float:
    """Against the first token, which stands for there being no answer."""
    starts, ends = logits[[sequence == 1 for sequence in tokens.sequence_ids]].T
    return _SPAN_WEIGHT * float((np.maximum.accumulate(starts) + ends).max(initial=-20) - logits[0].sum())


load_reader = once(Reader)
