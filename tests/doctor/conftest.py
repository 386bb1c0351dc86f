import json

import pytest

from h2o_pipeline.cli import main
from h2o_pipeline.progress import log
from tests.models import SMALL


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs a command on the small model, and returns its status and its objects."""
    monkeypatch.setenv("H2O_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("H2O_MODEL", SMALL)
    monkeypatch.setenv("H2O_SPEECH_MODEL", "openai/whisper-tiny")
    for name in ("handlers", "propagate", "level"):  # main() sets up logging for good
        monkeypatch.setattr(log, name, getattr(log, name))

    def run(*words):
        status = main([*map(str, words), "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def go_offline(monkeypatch):
    """From the call on, the machine has only the models in that folder."""

    def go(folder):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    return go
