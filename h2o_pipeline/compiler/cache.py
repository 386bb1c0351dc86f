"""Keeps compiled models, one folder for each recipe.

An entry is built aside and renamed into place, under a lock, and its checksums are verified at every load. What is
missing or damaged comes from the next link of the chain: a prebuilt bundle, saved MLIR, a fresh build.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from h2o_pipeline.compiler.build import Build
from h2o_pipeline.compiler.bundles import fetch_bundle
from h2o_pipeline.compiler.manifest import Manifest, Recipe, read_manifest, write_manifest
from h2o_pipeline.errors import writing_to
from h2o_pipeline.progress import log, step


@dataclass(frozen=True)
class Compiled:
    folder: Path
    origin: str  # cache, bundle, mlir or build


@dataclass(frozen=True)
class Entry:
    folder: Path
    manifest: Manifest | None  # None if it is damaged, or still being built

    @property
    def summary(self) -> dict[str, str]:
        if self.manifest is None:
            return {}
        recipe = self.manifest.recipe
        source = {name: recipe.source.get(name, "") for name in ("backend", "precision")}
        return {"model": self.manifest.model, **source, "target": recipe.target.get("name", "")}

    @property
    def size(self) -> int:
        with suppress(FileNotFoundError):  # another process is building or removing it
            return sum(path.stat().st_size for path in self.folder.iterdir())
        return 0


def compiled_model(build: Build, cache_folder: Path, bundles: str = "") -> Compiled:
    folder = cache_folder / "models" / build.recipe.key
    if _is_whole(folder, build.recipe):
        return Compiled(folder, "cache")
    with writing_to(cache_folder), _locked(folder):
        if _is_whole(folder, build.recipe):  # another process built it while we waited
            return Compiled(folder, "cache")
        if folder.exists():
            log.warning("The compiled copy of %s is damaged, and will be rebuilt.", build.model)
        staging = folder.with_suffix(".partial")
        try:
            origin = _fill(staging, build, cache_folder, bundles)
            write_manifest(staging, build.model, build.recipe)
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    for entry in entries(cache_folder):
        if entry.manifest and entry.folder.suffix != ".partial" and _is_superseded(entry.manifest.recipe, build.recipe):
            remove_entry(entry)
    return Compiled(folder, origin)


def entries(cache_folder: Path) -> list[Entry]:
    folders = sorted(path for path in (cache_folder / "models").glob("*") if path.is_dir())
    return [Entry(folder, read_manifest(folder)) for folder in folders]


def remove_entry(entry: Entry) -> None:
    """Waits for a build of the same entry. A process that has the model loaded keeps working."""
    with _locked(entry.folder):
        shutil.rmtree(entry.folder, ignore_errors=True)


def _is_superseded(old: Recipe, new: Recipe) -> bool:
    """Whether it was built by another release, so that this one will never ask for it."""
    if old.source.get("backend") != new.source["backend"] or old == new:
        return False
    is_same_job = all(old.source.get(name) == new.source.get(name) for name in ("revision", "precision", "group"))
    is_same_job &= old.target.get("name") == new.target["name"]
    return is_same_job or old.source.get("converter") != new.source["converter"]


def _is_whole(folder: Path, recipe: Recipe) -> bool:
    manifest = read_manifest(folder)
    if manifest is None or manifest.recipe != recipe:
        return False
    present = {path.name for path in folder.glob("*.irpa")}
    return present <= manifest.checksums.keys() and all(manifest.holds(folder, name) for name in manifest.checksums)


def _fill(staging: Path, build: Build, cache_folder: Path, bundles: str) -> str:
    if bundles and fetch_bundle(bundles, build.recipe, _emptied(staging)):
        return "bundle"
    if _reuse_source(build.recipe, cache_folder, _emptied(staging)):
        build.compile(staging)
        return "mlir"
    build.make(staging)
    return "build"


def _reuse_source(recipe: Recipe, cache_folder: Path, staging: Path) -> bool:
    """Takes the MLIR and weights of an entry that lost its program, or was compiled for another device."""
    for entry in entries(cache_folder):
        manifest = entry.manifest
        if not manifest or manifest.recipe.source != recipe.source:
            continue
        if all(manifest.holds(entry.folder, name) for name in manifest.source_files):
            for name in manifest.source_files:
                try:
                    os.link(entry.folder / name, staging / name)
                except OSError:  # a file system without links
                    shutil.copyfile(entry.folder / name, staging / name)
            return True
    return False


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_suffix(".lock"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        with step("Waiting for another process that is compiling this model"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
