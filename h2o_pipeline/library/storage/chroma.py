"""Chroma's collections and its folder. They hold ids and vectors only, and can always be made again from SQLite.

Chroma's native code can crash on a damaged file, so it never sees one: closing seals the folder with checksums, and a
folder that does not match its seal is emptied before it is opened. The caller holds the owner's lock.
"""

import json
import shutil
import struct
import time
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock

from h2o_pipeline.library.storage.vectors import Mirror
from h2o_pipeline.library.storage.workspace import try_lock
from h2o_pipeline.progress import log

_SEAL = "seal.json"
_PAGE = 20_000
_GRAPH_HEADER = struct.Struct("<iQQQ")  # hnswlib's: version, an offset, capacity, vectors


class ChromaMirror(Mirror):
    def __init__(self, client: Any, key: str, on_write: Callable[[], None]) -> None:
        from langchain_chroma import Chroma

        self._store = Chroma(key, client=client, collection_configuration={"hnsw": {"space": "cosine"}})
        # LangChain's store can only add and return texts, and no text may enter Chroma.
        self._collection = client.get_collection(key, embedding_function=None)
        self._batch, self._on_write = client.get_max_batch_size(), on_write
        pages = range(0, self._collection.count(), _PAGE)
        super().__init__(
            int(held) for start in pages for held in self._store.get(limit=_PAGE, offset=start, include=[])["ids"]
        )
        on_write()

    def nearest(self, query: np.ndarray, count: int) -> list[int]:
        if not self._held:
            return []
        found = self._collection.query(query_embeddings=[query], n_results=min(count, len(self._held)), include=[])
        return [int(passage_id) for passage_id in found["ids"][0]]

    def is_intact(self) -> bool:
        """False if someone else has changed what Chroma holds."""
        return bool(self._collection.count() == len(self._held))

    def _add(self, passage_ids: list[int], matrix: np.ndarray) -> None:
        for start in range(0, len(passage_ids), self._batch):
            batch = slice(start, start + self._batch)
            self._collection.add(ids=[str(passage_id) for passage_id in passage_ids[batch]], embeddings=matrix[batch])
        self._on_write()

    def _remove(self, passage_ids: list[int]) -> None:
        for start in range(0, len(passage_ids), self._batch):
            self._store.delete([str(passage_id) for passage_id in passage_ids[start : start + self._batch]])


class Mirrors:
    """A client's collections whose names start with `prefix`, by index key. It leaves the others alone."""

    def __init__(self, client: Any, prefix: str = "") -> None:
        self._client, self._prefix = client, prefix
        self._mirrors: dict[str, ChromaMirror] = {}
        names = (collection.name for collection in client.list_collections())
        self._keys = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    def mirror(self, key: str) -> ChromaMirror:
        if key not in self._mirrors:
            self._mirrors[key] = ChromaMirror(self._client, self._prefix + key, self._after_writing)
            self._keys.add(key)
        return self._mirrors[key]

    def forget(self, key: str) -> None:
        """The next `mirror` asks Chroma afresh what it holds."""
        self._mirrors.pop(key, None)

    def keep_only(self, keys: Collection[str]) -> None:
        from chromadb.errors import NotFoundError

        for key in self._keys - set(keys):
            with suppress(NotFoundError):  # on a server, another process may have come first
                self._client.delete_collection(self._prefix + key)
            self._keys.remove(key)
            self.forget(key)

    def close(self) -> None:
        self._mirrors.clear()
        self._client.close()

    def _after_writing(self) -> None:
        """A mirror has been opened, or added to."""


class ChromaFolder(Mirrors):
    def __init__(self, folder: Path) -> None:
        import chromadb

        self._folder = folder
        self._wiped: set[tuple[Path, int]] = set()
        self.wiped_at = 0.0
        if folder.exists() and not _matches_seal(folder):
            log.info("The vector index was damaged or left open; it is being rebuilt from the library.")
            discard(folder)
        folder.mkdir(0o700, exist_ok=True)
        (folder / _SEAL).unlink(missing_ok=True)
        # The second setting keeps a variable meant for another program from pointing us at a server.
        settings = chromadb.Settings(anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI")
        super().__init__(chromadb.PersistentClient(folder, settings))

    def wipe_slack(self) -> None:
        """Chroma writes a new graph's files from memory that it never initialised.

        So they hold whatever this process had freed, such as documents and passwords, until the graph is first saved.
        """
        self.wiped_at = time.monotonic()
        for header in self._folder.glob("*/header.bin"):
            if (written := (header, header.stat().st_mtime_ns)) not in self._wiped:
                version, _, _, saved_vectors = _GRAPH_HEADER.unpack_from(header.read_bytes())
                if (version, saved_vectors) == (1, 0):
                    for path in (header.with_name("data_level0.bin"), header.with_name("length.bin")):
                        with path.open("r+b") as file:
                            file.write(bytes(path.stat().st_size))
                self._wiped.add(written)

    def seal(self) -> None:
        """Call it after closing a folder that is sound."""
        self.wipe_slack()
        (self._folder / _SEAL).write_text(json.dumps(_checksums(self._folder)))

    def _after_writing(self) -> None:
        self.wipe_slack()


def try_to_own(folder: Path) -> BaseFileLock | None:
    return try_lock(folder.with_suffix(".lock"))


def discard_if_abandoned(folder: Path) -> None:
    """Its owner may have died before `wipe_slack`."""
    if folder.exists() and not (folder / _SEAL).exists() and (lock := try_to_own(folder)):
        discard(folder)
        lock.release()


def discard(folder: Path) -> None:
    if folder.is_dir():
        shutil.rmtree(folder, ignore_errors=True)
    else:
        folder.unlink(missing_ok=True)


def _matches_seal(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _SEAL).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    checksums = {}
    for path in folder.rglob("*"):
        if path.is_file() and path.name != _SEAL:
            checksum = 0
            with path.open("rb") as file:
                while piece := file.read(1 << 20):
                    checksum = zlib.crc32(piece, checksum)
            checksums[path.relative_to(folder).as_posix()] = checksum
    return checksums
