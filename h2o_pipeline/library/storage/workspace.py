"""A folder for each open library: its scratch files, and its proof of being alive.

The operating system drops the folder's lock when the process dies, however it dies. That is how others know that its
jobs are theirs to finish and its files theirs to delete.
"""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, held, or None if someone else has it. Any thread may release it."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class Workspace:
    def __init__(self, root: Path) -> None:
        self.id = uuid.uuid4().hex
        self._root = root
        self._lock = FileLock(root / f"{self.id}.lock", thread_local=False)
        self._lock.acquire()  # before the folder exists, or another process could take it for abandoned
        (root / self.id).mkdir()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._root / self.id) as folder:
            yield Path(folder)

    def claim(self, thing: str) -> None:
        """Says that this process relies on `thing` for as long as it lives."""
        (self._root / self.id / f"{thing}.claim").touch()

    def claimed_by_another(self, thing: str) -> bool:
        return any((self._root / other / f"{thing}.claim").exists() for other in self.living() - {self.id})

    def living(self) -> set[str]:
        """The workspaces in use. Those of dead processes are deleted on the way."""
        living = {self.id}
        for other in [path.name for path in self._root.iterdir() if path.is_dir() and path.name != self.id]:
            if lock := try_lock(self._root / f"{other}.lock"):
                self._delete(other, lock)
            else:
                living.add(other)
        return living

    def close(self) -> None:
        self._delete(self.id, self._lock)

    def _delete(self, workspace: str, lock: BaseFileLock) -> None:
        shutil.rmtree(self._root / workspace, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()
