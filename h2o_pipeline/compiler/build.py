"""A job for the compiler, and the parts that the tuned and the exported kind of job share."""

import ast
import json
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import xxhash

from h2o_pipeline.compiler.checkpoint import Checkpoint
from h2o_pipeline.compiler.manifest import MLIR, PROGRAM, Recipe, checksum
from h2o_pipeline.compiler.quantise import WeightFormat
from h2o_pipeline.errors import DiskFullError, ModelError, is_disk_full
from h2o_pipeline.progress import check_cancelled, step

CPU_FLAGS = ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu")
_ANY = ("archives.py", "checkpoint.py", "quantise.py")
_CONVERTERS = {
    "tuned": (*_ANY, "calibration.py", "calibration.txt", "parameters.py", "kernels/dot.py", "kernels/matrix.py"),
    "exported": (*_ANY, "export.py", "export_layers.py", "reference.py"),
}


@dataclass(frozen=True)
class Build:
    model: str
    recipe: Recipe
    flags: Sequence[str]
    write_source: Callable[[Path], None]  # puts the MLIR and the weights into a folder
    likely_mlir: str = ""  # told from the config alone, so that it can be compiled during the download
    download: Callable[[], None] = lambda: None

    def make(self, folder: Path) -> None:
        if self.likely_mlir:
            (folder / MLIR).write_text(self.likely_mlir, encoding="utf-8")
            self.compile(folder, meanwhile=self.download)
        self.write_source(folder)
        if (folder / MLIR).read_text(encoding="utf-8") != self.likely_mlir:
            self.compile(folder)

    def compile(self, folder: Path, meanwhile: Callable[[], None] = lambda: None) -> None:
        from iree.compiler.tools import CompilerOptions, TempFileSaver, core

        options = CompilerOptions(output_file=str(folder / PROGRAM), extra_args=self.flags)
        with TempFileSaver.implicit() as saver:
            command = core.build_compile_command_line(str(folder / MLIR), saver, options)
            status, complaints = _run(command, f"Compiling {self.model} for {self.recipe.target['name']}", meanwhile)
        if status:
            if is_disk_full(OSError(complaints)):
                raise DiskFullError(folder)
            errors = (line.rpartition("error:")[2].strip() for line in complaints.splitlines() if "error:" in line)
            cause = next(errors, f"it ended with status {status}")[:200]
            raise ModelError(f"IREE could not compile {self.model} ({cause}). Use the torch backend (--backend torch).")


def _run(command: list[str], doing: str, meanwhile: Callable[[], None]) -> tuple[int, str]:
    """Its status and its errors. It is stopped if the user cancels."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        try:
            meanwhile()
            with step(doing):
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        complaints = process.communicate(timeout=0.2)[1]
                        return process.returncode, complaints
                    check_cancelled()
        finally:
            process.kill()


def make_recipe(
    checkpoint: Checkpoint, format: WeightFormat, flags: Sequence[str], cache_folder: Path, target: str, **source: str
) -> Recipe:
    return Recipe(
        source={
            "revision": checkpoint.commit or _folder_revision(checkpoint, cache_folder),
            "precision": format.precision,
            "group": str(format.group),
            "converter": _converter_version(source["backend"]),
            **source,
        },
        target={"name": target, "flags": " ".join(flags), "compiler": version("iree-base-compiler")},
    )


def fingerprint(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode())


@cache
def _converter_version(backend: str) -> str:
    """Of the code that makes the weights, which are too slow to make and hash. Comments and docstrings do not count."""
    paths = [Path(__file__).parent / name for name in _CONVERTERS[backend]]
    texts = ((path.suffix, path.read_text(encoding="utf-8")) for path in paths)
    return fingerprint("".join(without_remarks(text) if suffix == ".py" else text for suffix, text in texts))


def without_remarks(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                each for each in body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            ]
    return ast.unparse(tree)


def _folder_revision(checkpoint: Checkpoint, cache_folder: Path) -> str:
    """A hash of the content, so a bundle fits a copy of the folder too. It is kept until a file changes."""
    files = [checkpoint.folder / "config.json", *sorted(checkpoint.folder.glob("*.py")), *checkpoint.weight_files]
    stats = [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files]
    note = cache_folder / "revisions" / fingerprint(json.dumps(stats))
    if note.exists() and len(revision := note.read_text(errors="replace")) == 32:
        return revision
    revision = fingerprint("".join(map(checksum, files)))
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(revision)
    return revision
