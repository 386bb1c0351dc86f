"""A model for natural language inference, which says whether a text entails a claim, or contradicts it."""

import numpy as np

from h2o_pipeline.errors import ModelError
from h2o_pipeline.library.encoders import PairModel, once


class Judge:
    def __init__(self, name: str) -> None:
        self._model = PairModel(name, "judge", "SequenceClassification")
        labels = {label.lower(): int(index) for index, label in self._model.config.get("id2label", {}).items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise ModelError(
                f"{name} has no labels for entailment and contradiction. Name another with --judge, or none."
            )
        self._labels = [labels["entailment"], labels["contradiction"]]

    def infer(self, premise: str, claim: str) -> tuple[float, float]:
        """The probabilities of entailment and of contradiction. What they leave is that the premise does not say."""
        logits = self._model.output(premise, claim)
        chances = np.exp(logits - logits.max())
        entailment, contradiction = (chances / chances.sum())[self._labels].tolist()
        return entailment, contradiction


load_judge = once(Judge)
