"""Fetches all that the app could later want from the network, for this machine or to carry to another."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from h2o_pipeline import hub
from h2o_pipeline.backends import compile_model
from h2o_pipeline.backends.loading import make_plan
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.doctor.models import LANGUAGE_MODEL, Need
from h2o_pipeline.documents.pdf.ocr import tessdata
from h2o_pipeline.errors import ModelError, writing_to
from h2o_pipeline.progress import log, step
from h2o_pipeline.settings import ModelSettings


def download(need: Need, settings: ModelSettings) -> Path:
    if need.role != LANGUAGE_MODEL:
        return hub.fetch(need.model, need.files)
    checkpoint = open_checkpoint(need.model, settings.trust_remote_code)
    checkpoint.download_weights()
    return checkpoint.folder


def fetch_ocr_models(to: Path | None) -> Path | None:
    """They are not on the hub, and whoever can reach only that can do without them."""
    try:
        folder = tessdata.fetch(list(tessdata.CHECKSUMS))
    except ModelError as error:
        log.warning("%s Until then, scans in other scripts than Latin, Chinese and Japanese get a warning.", error)
        return None
    if to is None:
        return folder
    copy = to.expanduser().absolute() / tessdata.cache_folder().name
    with writing_to(to):
        for name in tessdata.CHECKSUMS:
            _copy(folder / f"{name}.traineddata", copy / f"{name}.traineddata")
    return copy


def compile_if_needed(need: Need, settings: ModelSettings) -> None:
    if need.role == LANGUAGE_MODEL:
        checkpoint = open_checkpoint(need.model, settings.trust_remote_code)
        if make_plan(checkpoint, settings).backend != "torch":
            compile_model(checkpoint, settings)


def copy_to(cache: Path, need: Need, snapshot: Path) -> Path:
    """Lays the model out in `cache` as Hugging Face's cache does, but without symbolic links, which not every disk has.

    Returns the folder that holds its files.
    """
    if Path(need.model).expanduser().is_dir():
        log.warning("%s is a folder of yours, so it is not copied. Take it along too.", need.model)
        return snapshot
    repository = snapshot.parents[1]
    copy = cache / repository.name
    with step(f"Copying {need.model}"), writing_to(cache):
        # The listing in `trees` is what lets the hub's client notice a file that was lost on the way.
        for file in [*snapshot.rglob("*"), *repository.glob(f"trees/{snapshot.name}.*")]:
            if file.is_file():
                _copy(file.resolve(), copy / file.relative_to(repository))
        (copy / "refs").mkdir(exist_ok=True)
        (copy / "refs" / "main").write_text(snapshot.name, encoding="utf-8")
    return copy / snapshot.relative_to(repository)


def _copy(source: Path, target: Path) -> None:
    """A file is there whole or not at all, so that a second run finishes what the first began."""
    if target.exists() and target.stat().st_size == source.stat().st_size:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with suppress(OSError):  # another disk, or one without hard links
            os.link(source, partial)
        if not partial.exists():
            shutil.copyfile(source, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
