"""Every model that the app may load with the given settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from h2o_pipeline import hub
from h2o_pipeline.generation.presets import with_preset
from h2o_pipeline.labels.hidden_state import LANGUAGE_MODEL as MODEL_AS_EMBEDDER
from h2o_pipeline.library.indexer import AUTO, DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from h2o_pipeline.library.reranker import ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from h2o_pipeline.settings import ModelSettings, Settings

LANGUAGE_MODEL = "language model"


@dataclass(frozen=True)
class Need:
    role: str
    model: str
    for_other_languages: bool = False
    files: tuple[str, ...] = hub.DESCRIPTION + hub.WEIGHTS

    def folder(self) -> Path | None:
        """None unless it is on this machine."""
        return hub.find(self.model, self.files)


def needs_of(settings: Settings, embedders_in_use: Iterable[str] = ()) -> list[Need]:
    """`embedders_in_use` are those that the library's collections were made with."""
    embedder, reranker = settings.library.embedder, settings.library.reranker
    needs = _language_model(with_preset(settings.model))
    if embedder == AUTO:
        in_use = dict.fromkeys([DEFAULT_EMBEDDER, *embedders_in_use])
        needs += [Need("embedder", name) for name in in_use]
        if MULTILINGUAL_EMBEDDER not in in_use:
            needs.append(Need("embedder", MULTILINGUAL_EMBEDDER, for_other_languages=True))
    else:
        needs.append(Need("embedder", embedder))
    if settings.labels.label_embedder not in (AUTO, MODEL_AS_EMBEDDER):
        needs.append(Need("embedder of labels", settings.labels.label_embedder))
    if reranker == AUTO:
        needs += [Need("reranker", ENGLISH_RERANKER), Need("reranker", MULTILINGUAL_RERANKER, for_other_languages=True)]
    elif reranker != "none":
        needs.append(Need("reranker", reranker))
    helpers = {"reader": settings.answer.reader, "judge": settings.answer.judge}
    return needs + [Need(role, name) for role, name in helpers.items() if name != "none"]


def _language_model(settings: ModelSettings) -> list[Need]:
    """Only its description: which files hold the weights is for its checkpoint to say."""
    if not settings.is_remote:
        return [Need(LANGUAGE_MODEL, settings.model, files=hub.DESCRIPTION)]
    is_named = settings.model != ModelSettings.model and "/" in settings.model  # else it is the engine's own alias
    return [Need("tokenizer", settings.model, files=hub.DESCRIPTION)] if is_named else []
