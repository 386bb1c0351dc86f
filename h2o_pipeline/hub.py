"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them.

The network is used only for files that are not on this machine yet.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub import errors as hub_errors

from h2o_pipeline.errors import H2OError, ModelError, first_line, writing_to
from h2o_pipeline.progress import step

DESCRIPTION = ("*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt")
WEIGHTS = ("*.safetensors",)
# Repositories often hold the same weights again for other runtimes.
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "original/*", "runs/*", "consolidated*"]


def cache_folder() -> Path:
    return Path(constants.HF_HUB_CACHE)


def is_offline() -> bool:
    return bool(constants.HF_HUB_OFFLINE)


def find(model: str, patterns: Sequence[str] = DESCRIPTION + WEIGHTS, revision: str | None = None) -> Path | None:
    """As `fetch`, but None in place of a download."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder.resolve()
    try:
        cached = _snapshot(model, patterns, revision, offline=True)
    except hub_errors.HFValidationError as error:
        raise ModelError(f"{model} is neither a folder nor a hub name such as owner/name. Check the path.") from error
    except OSError:
        return None  # not here yet, or only in part
    return cached if any(any(cached.glob(pattern)) for pattern in patterns) else None


def fetch(model: str, patterns: Sequence[str] = DESCRIPTION + WEIGHTS, revision: str | None = None) -> Path:
    """The folder that holds those of the model's files that match `patterns`."""
    if folder := find(model, patterns, revision):
        return folder
    part = "the config of " if DESCRIPTION[0] in patterns and WEIGHTS[0] not in patterns else ""
    try:
        with step(f"Downloading {part}{model}"), writing_to(cache_folder()):
            commit = None if revision else _served_commit(model)
            folder = _snapshot(model, patterns, revision or commit, offline=False)
            if commit:  # asking by name records that commit as `main`, where `find` looks
                huggingface_hub.hf_hub_download(model, constants.CONFIG_NAME)
            return folder
    except H2OError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise ModelError(_why_not(model, error)) from error


def _served_commit(model: str) -> str | None:
    """The one that the files come from. A mirror may name a newer one as `main` than it holds."""
    with suppress(hub_errors.RemoteEntryNotFoundError):
        return huggingface_hub.get_hf_file_metadata(
            huggingface_hub.hf_hub_url(model, constants.CONFIG_NAME)
        ).commit_hash
    return None


def _snapshot(model: str, patterns: Sequence[str], revision: str | None, offline: bool) -> Path:
    found = huggingface_hub.snapshot_download(
        model,
        revision=revision,
        allow_patterns=list(patterns),
        ignore_patterns=_OTHER_RUNTIMES,
        local_files_only=offline,
    )
    return Path(str(found))


def _why_not(model: str, error: Exception) -> str:
    if isinstance(error, hub_errors.GatedRepoError):
        return f"{model} is gated. Accept its terms on huggingface.co, and set HF_TOKEN."
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if getattr(response, "status_code", None) in (401, 403, 404):
        return f"{model} is not a folder, and Hugging Face offers no such model. Check the name, or set HF_TOKEN."
    return (
        f"{model} is not on this machine yet, and could not be downloaded ({first_line(error.__cause__ or error)}). "
        "Connect to the network and run `h2o-pipeline prepare`, or name a folder that holds the model."
    )
