import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest
from transformers import LlamaConfig

from h2o_pipeline.compiler import build as build_module
from h2o_pipeline.compiler.bundles import export_bundle
from h2o_pipeline.compiler.cache import compiled_model, entries, remove_entry
from h2o_pipeline.compiler.checkpoint import open_checkpoint
from h2o_pipeline.compiler.cpu import CPUS, choose_cpu
from h2o_pipeline.compiler.manifest import MANIFEST, MLIR, PROGRAM
from h2o_pipeline.compiler.quantise import weight_format
from h2o_pipeline.compiler.tuned import tuned_build
from h2o_pipeline.errors import DiskFullError, ModelError
from h2o_pipeline.progress import Cancelled, reporting_to
from tests.models import TINY, save_random_model

WEIGHTS = "weights-000.irpa"


def job(folder, cache, precision="fp16", group=0, cpu=None):
    return tuned_build(open_checkpoint(str(folder)), weight_format(precision, group), cpu or choose_cpu(), cache)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    model, cache = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("built")
    save_random_model(model, LlamaConfig(**TINY))
    build = job(model, cache)
    compiled = compiled_model(build, cache)
    assert compiled.origin == "build"
    return SimpleNamespace(model=model, cache=cache, build=build, folder=compiled.folder)


@pytest.fixture
def cache(built, tmp_path):
    return shutil.copytree(built.cache, tmp_path / "cache")


@pytest.fixture
def bundles(built, tmp_path):
    export_bundle(built.folder, tmp_path / "bundles")
    return tmp_path / "bundles"


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:100])


def test_each_part_of_the_recipe_changes_the_key(built, tmp_path, monkeypatch):
    copy = shutil.copytree(built.model, tmp_path / "copy")
    assert job(copy, tmp_path).recipe.key == built.build.recipe.key
    builds = [job(copy, tmp_path, "int8"), job(copy, tmp_path, "int8", 32), job(copy, tmp_path, "int4", 32)]
    builds += [job(copy, tmp_path, cpu=cpu) for cpu in CPUS.values()]
    flip_a_byte(copy / "model.safetensors")
    builds.append(job(copy, tmp_path))
    for name in ("_converter_version", "version"):
        monkeypatch.setattr(build_module, name, lambda *_: "newer")
        builds.append(job(copy, tmp_path))
    assert len({build.recipe.key for build in builds}) == len(builds)


def test_an_edited_comment_changes_no_key_and_an_edited_kernel_does(built, tmp_path, monkeypatch):
    model = built.model
    plain = build_module.without_remarks("def half(x):\n    return x / 2")
    assert build_module.without_remarks('"""New."""\ndef half(x):\n    """Why."""\n    return x / 2  # so') == plain
    assert build_module.without_remarks("def half(x):\n    return x / 3") != plain
    before = job(model, tmp_path).recipe.key
    monkeypatch.setattr("h2o_pipeline.compiler.kernels.matmul._BLOCK_ROWS", 32)
    assert job(model, tmp_path).recipe.key != before


def test_a_new_release_clears_what_an_earlier_one_built(built, tmp_path, monkeypatch):
    model = built.model
    with monkeypatch.context() as earlier:
        earlier.setattr(build_module, "_converter_version", lambda _: "older")
        compiled_model(job(model, tmp_path), tmp_path)
    folder = compiled_model(job(model, tmp_path), tmp_path).folder
    assert [each.folder for each in entries(tmp_path)] == [folder]


@pytest.mark.parametrize(
    ("name", "damage", "origin"),
    [
        (PROGRAM, cut_off, "mlir"),
        (WEIGHTS, flip_a_byte, "build"),
        (MLIR, lambda path: path.unlink(), "build"),
        (MANIFEST, cut_off, "build"),
    ],
)
def test_a_damaged_entry_is_rebuilt_from_the_first_link_that_is_whole(built, cache, name, damage, origin):
    compiled = compiled_model(built.build, cache)
    assert compiled.origin == "cache"
    damage(compiled.folder / name)
    assert compiled_model(built.build, cache).origin == origin
    assert (compiled.folder / WEIGHTS).read_bytes() == (built.folder / WEIGHTS).read_bytes()
    assert compiled_model(built.build, cache).origin == "cache"


def test_callers_that_arrive_together_build_once_over_what_a_killed_build_left(built, tmp_path):
    left = tmp_path / "models" / f"{built.build.recipe.key}.partial"
    left.mkdir(parents=True)
    (left / "weights-007.irpa").write_bytes(b"half")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: compiled_model(built.build, tmp_path), range(3)))
    assert sorted(result.origin for result in results) == ["build", "cache", "cache"]
    assert sorted(path.name for path in results[0].folder.iterdir()) == [MANIFEST, MLIR, PROGRAM, WEIGHTS]


def test_a_full_disk_is_a_clear_error_and_leaves_no_entry(built, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(DiskFullError, match=str(tmp_path)):
        compiled_model(built.build, tmp_path)
    assert entries(tmp_path) == []


def test_the_compiler_can_be_cancelled_and_says_why_it_fails(built, tmp_path):
    shutil.copy(built.folder / MLIR, tmp_path)
    with pytest.raises(Cancelled), reporting_to(lambda *_: None, lambda: True):
        built.build.compile(tmp_path)
    assert "iree-compile" not in [child.name() for child in psutil.Process().children(recursive=True)]
    (tmp_path / MLIR).write_text("util.nonsense")
    with pytest.raises(ModelError, match=r"could not compile.*util\.nonsense"):
        built.build.compile(tmp_path)


def test_a_bundle_from_a_folder_or_a_url_needs_no_build(built, bundles, tmp_path):
    unbuildable = replace(built.build, write_source=None)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=bundles)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for number, source in enumerate([str(bundles), f"http://127.0.0.1:{server.server_port}/"]):
            compiled = compiled_model(unbuildable, tmp_path / str(number), source)
            assert compiled.origin == "bundle"
            assert (compiled.folder / PROGRAM).read_bytes() == (built.folder / PROGRAM).read_bytes()
            assert compiled_model(unbuildable, tmp_path / str(number), source).origin == "cache"
        server.shutdown()


def test_a_bundle_comes_before_saved_mlir_unless_it_fails_its_checksum(built, cache, bundles):
    key = built.build.recipe.key
    cut_off(cache / "models" / key / PROGRAM)
    assert compiled_model(built.build, cache, str(bundles)).origin == "bundle"
    cut_off(cache / "models" / key / PROGRAM)
    flip_a_byte(bundles / key / PROGRAM)
    assert compiled_model(built.build, cache, str(bundles)).origin == "mlir"


def test_a_bundle_cannot_name_files_outside_its_folder(built, cache, bundles):
    path = bundles / built.build.recipe.key / MANIFEST
    manifest = json.loads(path.read_text())
    manifest["checksums"] = {"../escaped": "0", **manifest["checksums"]}
    path.write_text(json.dumps(manifest))
    (bundles / "escaped").write_text("outside")
    cut_off(cache / "models" / built.build.recipe.key / PROGRAM)
    assert compiled_model(built.build, cache, str(bundles)).origin == "mlir"
    assert not list(cache.rglob("escaped"))


def test_entries_are_listed_and_removed(built, cache):
    (entry,) = entries(cache)
    assert entry.summary == {
        "model": str(built.model),
        "backend": "tuned",
        "precision": "fp16",
        "target": choose_cpu().name,
    }
    remove_entry(entry)
    assert entries(cache) == []


def test_the_program_is_compiled_once_and_while_the_weights_download(built, tmp_path, monkeypatch):
    running, runs, run = [], [], build_module._run
    monkeypatch.setattr(build_module, "_run", lambda *given: runs.append(given) or run(*given))
    build = replace(built.build, download=lambda: running.extend(each.name() for each in psutil.Process().children()))
    compiled = compiled_model(build, tmp_path)
    assert "iree-compile" in running and len(runs) == 1 and (compiled.folder / PROGRAM).stat().st_size


def test_a_failed_download_stops_the_compiler_and_leaves_nothing(built, tmp_path):
    def fail():
        raise ModelError("The network is down.")

    with pytest.raises(ModelError, match="network"):
        compiled_model(replace(built.build, download=fail), tmp_path)
    assert entries(tmp_path) == [] and "iree-compile" not in [each.name() for each in psutil.Process().children()]
