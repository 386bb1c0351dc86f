"""The small models that help the language model: the reader chooses its evidence, and the judge checks its sentences.

The default ones know only English. Answers do without a default one that cannot be had, as on a machine that was set
up for an earlier release and has no network.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from h2o_pipeline.documents.language import language_of
from h2o_pipeline.errors import ModelError
from h2o_pipeline.library import Passage
from h2o_pipeline.progress import log
from h2o_pipeline.settings import AnswerSettings

if TYPE_CHECKING:
    from h2o_pipeline.library.judge import Judge
    from h2o_pipeline.library.reader import Reader

Model = TypeVar("Model")


def reader_for(settings: AnswerSettings, query: str = "", passage: Passage | None = None) -> "Reader | None":
    from h2o_pipeline.library.reader import load_reader

    return _chosen(settings.reader, AnswerSettings.reader, load_reader, query, passage.text if passage else "")


def judge_for(settings: AnswerSettings, *texts: str) -> "Judge | None":
    from h2o_pipeline.library.judge import load_judge

    return _chosen(settings.judge, AnswerSettings.judge, load_judge, *texts)


def is_english(*texts: str) -> bool:
    return all(language_of(text, ["en"]) in (None, "en") for text in texts)


def _chosen(name: str, default: str, load: Callable[[str], Model], *texts: str) -> Model | None:
    if name != default:
        return None if name == "none" else load(name)
    model: Model | None = _if_at_hand(load, name) if is_english(*texts) else None
    return model


@cache
def _if_at_hand(load: Callable[[str], Model], name: str) -> Model | None:
    try:
        return load(name)
    except ModelError as error:
        log.warning("%s Until then, answers are made without it.", error)
        return None
