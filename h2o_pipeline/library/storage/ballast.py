"""A file that holds disk space back, so that deleting works on a full disk.

SQLite writes each page that it erases to its log first, and then the rewritten database, so the room that a deletion
needs grows with the library. All of this is best effort: whoever needs the room reports a full disk.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LITTLE = 256 << 10  # enough to open the library, or to change a few rows
_LOG = 4 << 20  # what the write-ahead log may hold that the database has yet to grow by


def room_to_delete(database_size: int) -> int:
    """The quarter is for the keyword index, which is written anew before its old pages are free."""
    wanted = database_size + database_size // 4 + min(database_size, _LOG)
    return (wanted // LITTLE + 2) * LITTLE


class Ballast:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loans: list[int] = []

    def free(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    def keep(self, size: int) -> None:
        """It grows only while none is lent, and if that leaves as much again for others."""
        with suppress(OSError):
            held = self._size()
            if size < held or (not self._loans and 0 < 2 * (size - held) <= self.free()):
                self._resize(size)

    @contextmanager
    def lending(self, room: int) -> Iterator[None]:
        """Gives up what it takes to have `room` free, and afterwards takes back what it can."""
        held = lent = 0
        with suppress(OSError):
            held = self._size()
            if (lent := min(held, room - self.free())) > 0:
                self._resize(held - lent)
        self._loans.append(room)
        try:
            yield
        finally:
            self._loans.remove(room)
            if lent > 0:
                with suppress(OSError):
                    self._resize(min(held, self._size() + self.free()))

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _resize(self, size: int) -> None:
        with self._path.open("ab", buffering=0) as file:
            if size <= (held := file.tell()):
                file.truncate(size)
            elif hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), held, size - held)
            else:
                for start in range(held, size, LITTLE):
                    file.write(bytes(min(LITTLE, size - start)))
