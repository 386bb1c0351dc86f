"""What the processes that parse and draw untrusted files have in common: how they start, and how they talk."""

import os
import sys
from pathlib import Path
from typing import BinaryIO


def command_for(module: str) -> tuple[str, ...]:
    """Runs the module's `main`. -P keeps the working directory, where strangers' files may lie, off the path."""
    start = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; main()"
    return sys.executable, "-P", "-c", start, str(Path(__file__).absolute().parents[2])


def take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """The pipes from and to the parent, which no library can reach any more as standard input and output."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)  # on Windows, loading a library can hang while a thread reads standard input
    os.dup2(2, 1)  # what a library prints must not get between the messages
    return incoming, outgoing


def forbid_core_dumps() -> None:
    """One would be a copy of the document."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def silence_onnx_runtime() -> None:
    """It would report to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
