"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "problem"]
"""After a warning the app works, if slowly or after a download. After a problem, some part of it does not."""


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    message: str
    advice: str | None = None


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
