"""A folder for each open library: its scratch files, and its proof of being alive.

The operating system drops the folder's lock when the process dies, however it dies. That is how others know that its
jobs are theirs to finish and its files theirs to delete.
"""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

_UNFINISHED = ".h2o-unfinished"


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, held, or None if someone else has it. Any thread may release it."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def root_elsewhere() -> Path:
    """For a home that cannot be written. It is the same each time, so that what a dead process left is deleted."""
    if os.name == "posix":
        with suppress(OSError):
            (root := Path(tempfile.gettempdir(), f"h2o-pipeline-{os.getuid()}")).mkdir(0o700, exist_ok=True)
            if ((status := root.lstat()).st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
                return root
        return Path(tempfile.mkdtemp(prefix="h2o-pipeline-"))
    (root := Path(tempfile.gettempdir(), "h2o-pipeline")).mkdir(exist_ok=True)  # each user has their own
    return root


def leftovers(root: Path) -> list[Path]:
    """The folders in which dead processes have left files. Nothing is deleted."""
    found: list[Path] = []
    for folder in filter(Path.is_dir, root.glob("*")):
        if os.access(root, os.W_OK):  # if not, the lock cannot be tried
            if not (lock := try_lock(root / f"{folder.name}.lock")):
                continue
            lock.release()
        found += filter(Path.exists, _outposts(folder))
        found += [folder] if any(path.is_file() for path in folder.glob("*/**/*")) else []
    return found


def _outposts(workspace: Path) -> list[Path]:
    """Its scratch folders outside the home."""
    with suppress(OSError):
        noted = (Path(os.fsdecode(note.read_bytes())) for note in workspace.glob("*.outpost"))
        return [folder for folder in noted if folder.name.endswith(_UNFINISHED)]
    return []


class Workspace:
    def __init__(self, root: Path, room: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        """Inside `room`, a small file can be written even on a full disk."""
        self.id = uuid.uuid4().hex
        self._root, self._room = root, room
        self._lock = FileLock(root / f"{self.id}.lock", thread_local=False)
        self._lock.acquire()  # before the folder exists, or another process could take it for abandoned
        self.folder = root / self.id
        self.folder.mkdir()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def scratch_beside(self, target: Path) -> Iterator[Path]:
        """A folder on the disk of a file that is being made. It is deleted with the workspace, wherever it is."""
        name = uuid.uuid4().hex[:8]
        folder, note = target.absolute().parent / f"{name}{_UNFINISHED}", self.folder / f"{name}.outpost"
        try:
            with self._room():
                note.write_bytes(os.fsencode(folder))
            folder.mkdir(0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            note.unlink(missing_ok=True)

    def claim(self, thing: str) -> None:
        """Says that this process relies on `thing` for as long as it lives."""
        (self.folder / f"{thing}.claim").touch()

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
        for folder in (*_outposts(self._root / workspace), self._root / workspace):
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()
