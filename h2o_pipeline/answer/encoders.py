"""The small models that help the language model: the reader chooses its evidence, and the judge checks its sentences.

The default ones know only English. Answers do without a default one that cannot be had, as on a machine that was set
up for an earlier release and has no network.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from h2o_pipeline.documents.language import is_english
from h2o_pipeline.errors import ModelError
from h2o_pipeline.library import Passage
from h2o_pipeline.progress import log
from h2o_pipeline.settings import AnswerSettings, ModelSettings

if TYPE_CHECKING:
    from h2o_pipeline.library.encoders.cross_encoders import Judge, Reader

Model = TypeVar("Model")


def reader_for(
    settings: AnswerSettings, encoders: ModelSettings, query: str = "", passage: Passage | None = None
) -> "Reader | None":
    from h2o_pipeline.library.encoders.cross_encoders import load_reader

    return _chosen(
        settings.reader, AnswerSettings.reader, load_reader, encoders, query, passage.text if passage else ""
    )


def judge_for(settings: AnswerSettings, encoders: ModelSettings, *texts: str) -> "Judge | None":
    from h2o_pipeline.library.encoders.cross_encoders import load_judge

    return _chosen(settings.judge, AnswerSettings.judge, load_judge, encoders, *texts)


def _chosen(
    name: str, default: str, load: Callable[[str, ModelSettings], Model], encoders: ModelSettings, *texts: str
) -> Model | None:
    if name != default:
        return None if name == "none" else load(name, encoders)
    model: Model | None = _if_at_hand(load, encoders, name) if is_english(*texts) else None
    return model


@cache
def _if_at_hand(load: Callable[[str, ModelSettings], Model], encoders: ModelSettings, name: str) -> Model | None:
    try:
        return load(name, encoders)
    except ModelError as error:
        log.warning("%s Until then, answers are made without it.", error)
        return None
