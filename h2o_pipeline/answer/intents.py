"""Has the model decide what kind of request a text is, in whatever language it is written."""

from typing import Literal

from h2o_pipeline.answer.deciding import chances, fits
from h2o_pipeline.answer.tasks import TASKS
from h2o_pipeline.answer.writing import few_shot
from h2o_pipeline.generation.text_model import TextModel

Intent = Literal["look_up", "steps", "compare", "draft", "about", "compute", "calculate", "summarise", "extract"]

_TASK = TASKS["intent"]
# Reading whole documents takes minutes, and gives a question a poor answer. So in doubt, a text is a question.
_SURE: dict[Intent, float] = {"summarise": 0.6, "extract": 0.6, "draft": 0.6, "calculate": 0.6}
_LIKELY = 0.4


def intent_of(text: str, model: TextModel) -> Intent:
    messages = few_shot(_TASK, text)
    if not fits(messages, model):
        return "look_up"
    intents: dict[str, Intent] = _TASK["words"]
    found = chances(messages, list(intents), model)
    word = max(found, key=found.__getitem__)
    return intents[word] if found[word] >= _SURE.get(intents[word], _LIKELY) else "look_up"
