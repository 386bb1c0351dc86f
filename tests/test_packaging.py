"""The wheel and what it declares. `tests/server/test_visitors.py` uses the page of the same installed wheel."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installing import ROOT, install
from tests.library.helpers import write
from tests.models import SMALL

RANGES = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
DECLARED = {canonicalize_name(each.name): each for each in map(Requirement, RANGES)}
USED_UNIMPORTED = {"accelerate", "fastapi-offline", "python-multipart"}  # pyproject.toml says how
NOT_ON_WINDOWS = re.compile(
    r"fcntl|resource|termios|pwd|grp|socket\.AF_UNIX|mmap\.(MAP|PROT)_\w+|signal\.(SIG(KILL|HUP|PIPE|USR.|ALRM)|alarm)"
    r"|os\.(fork|gete?[ug]id|killpg|setsid|sched_\w+|p(read|write)|statvfs|mkfifo|uname|sysconf|O_(DIRECTORY|NOFOLLOW))"
    r"|.*\.add_signal_handler"
)


def sources():
    return ((path, ast.parse(path.read_bytes())) for path in (ROOT / "h2o_pipeline").rglob("*.py"))


def imported_by(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_dependencies_are_exactly_what_the_code_imports():
    modules = {name.partition(".")[0] for _, tree in sources() for node in ast.walk(tree) for name in imported_by(node)}
    modules -= sys.stdlib_module_names | {"h2o_pipeline"}
    provided = {
        name: set(re.findall(r"^\w+", distribution(name).read_text("RECORD"), re.MULTILINE)) for name in DECLARED
    }
    assert modules - set().union(*provided.values()) == set()
    assert {name for name, its in provided.items() if not its & modules} == USED_UNIMPORTED


def test_each_dependency_has_a_tested_version_inside_its_range():
    pins = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(encoding="utf-8"), re.MULTILINE)
    tested = {canonicalize_name(name): version for name, version in pins}
    assert tested.keys() == DECLARED.keys()
    assert [name for name, version in tested.items() if version not in DECLARED[name].specifier] == []


def unguarded_calls(node):
    if isinstance(node, ast.If | ast.IfExp) and re.search(r"sys\.platform|os\.name|hasattr", ast.unparse(node.test)):
        return []
    names = (
        [ast.unparse(node)]
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        else imported_by(node)
    )
    below = [name for child in ast.iter_child_nodes(node) for name in unguarded_calls(child)]
    return [*filter(NOT_ON_WINDOWS.fullmatch, names), *below]


def test_calls_that_windows_lacks_are_made_only_after_asking():
    assert unguarded_calls(ast.parse("import fcntl\nif os.name == 'posix': os.fork()\nos.getuid()")) == [
        "fcntl",
        "os.getuid",
    ]
    assert {path.name: calls for path, tree in sources() if (calls := unguarded_calls(tree))} == {}


def test_the_installed_wheel_has_every_file_and_does_not_look_at_the_checkout(installed, tmp_path):
    data = {Path(folder, path) for folder in ("prompts", "assets") for path in files_in(ROOT / folder)}
    assert files_in(installed.package) == files_in(ROOT / "h2o_pipeline") | data
    code = "import sys, h2o_pipeline.resources as data; print(data.PROMPTS, data.ASSETS, *sys.path, sep='\\n')"
    paths = subprocess.check_output([installed.python, "-c", code], cwd=tmp_path, text=True).splitlines()
    assert paths[:2] == [str(installed.package / folder) for folder in ("prompts", "assets")]
    assert str(ROOT) not in paths


def test_the_installed_command_takes_relative_paths_and_leaves_the_working_directory_alone(installed, tmp_path):
    write(tmp_path / "note.md", "The walrus sleeps.")
    write(tmp_path / "h2o_pipeline/__init__.py", "raise SystemExit('a namesake was imported')")
    before = files_in(tmp_path)
    assert subprocess.check_output([installed.command, "read", "note.md"], cwd=tmp_path) == b"The walrus sleeps.\n"
    assert files_in(tmp_path) == before


@pytest.mark.long
def test_installed_from_a_git_url_it_answers_from_a_document(tmp_path):
    command = install(f"git+{ROOT.as_uri()}", tmp_path).command
    write(tmp_path / "lighthouse.txt", "The lighthouse on Gull Rock was built in 1871.")
    flags = ["--home", "home", "--json", "--model", SMALL, "--backend", "torch"]
    subprocess.run([command, "add", "lighthouse.txt", *flags], cwd=tmp_path, check=True)
    answer = json.loads(
        subprocess.check_output([command, "ask", "When was the lighthouse built?", *flags], cwd=tmp_path)
    )
    assert "1871" in answer["sentences"][0]["citations"][0]["quote"]
