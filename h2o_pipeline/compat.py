"""Keeps released modules importable where they were. Each is made when it is first imported, of what has moved."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from h2o_pipeline.settings import ModelSettings

# For each former module: where its names are now. "old=new" is one that was renamed.
MOVED = {
    "answer.sentences": {"documents.sentences": "sentence_spans split_sentences"},
    "answer.whole": {"answer.summaries": "extract route stream_extract stream_summary summarize"},
    "backends.machine": {"backends.base": "require_memory", "machine": "usable_cores usable_memory"},
    "encoder_settings": {"compat": "run_encoders_with"},
    "ui": {},
    "ui.address": {"server.address": "free_address is_loopback unusable"},
    "ui.guard": {"server.ui.guard": "PageRoutesOnly", "server.origins": "OwnRequestsOnly is_own"},
    "ui.models": {"server.models": "Models State load_pipeline"},
    "ui.server": {"server.app": "Servable Served private_uploads serving", "server.http": "wait_for_a_signal"},
    "web": {"server.auth": "Gate desk_of=user_of", "server.http": "application running"},
}
_PACKAGE = "h2o_pipeline."
_encoders: ModelSettings | None = None


def run_encoders_with(settings: ModelSettings) -> None:
    """For each `Library` and `Taxonomy` that is opened from now on. `Library(encoders=…)` does it for one."""
    global _encoders
    _encoders = settings


def default_encoders(otherwise: ModelSettings | None = None) -> ModelSettings:
    return _encoders or otherwise or ModelSettings()


class _Moved(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_moved = name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in MOVED
        return ModuleSpec(name, self, is_package=True) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        found = {
            name.partition("=")[0]: getattr(import_module(_PACKAGE + place), name.rpartition("=")[2])
            for place, names in MOVED[module.__name__.removeprefix(_PACKAGE)].items()
            for name in names.split()
        }
        vars(module).update(found, __all__=list(found))


def install() -> None:
    """First, since a checkout may still hold a former package's folder, with only compiled files in it."""
    sys.meta_path.insert(0, _Moved())
