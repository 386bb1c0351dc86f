"""Finds `prompts/` and `assets/`: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path


def _folder(name: str) -> Path:
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


PROMPTS = _folder("prompts")
ASSETS = _folder("assets")
