"""The Chroma folder. It holds ids and vectors only, and can always be made again from SQLite.

Chroma's native code can crash on a damaged file, so it never sees one: closing seals the folder with checksums, and a
folder that does not match its seal is emptied before it is opened. The caller holds the owner's lock.
"""

import json
import shutil
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from h2o_pipeline.library.vectors import Mirror
from h2o_pipeline.progress import log

_SEAL = "seal.json"
_PAGE = 20_000


class ChromaMirror(Mirror):
    def __init__(self, client: Any, key: str) -> None:
        from langchain_chroma import Chroma

        self._store = Chroma(key, client=client, collection_configuration={"hnsw": {"space": "cosine"}})
        # LangChain's store can only add and return texts, and no text may enter Chroma.
        self._collection = client.get_collection(key, embedding_function=None)
        self._batch = client.get_max_batch_size()
        pages = range(0, self._collection.count(), _PAGE)
        super().__init__(
            int(held) for start in pages for held in self._store.get(limit=_PAGE, offset=start, include=[])["ids"]
        )

    def nearest(self, query: np.ndarray, count: int) -> list[int]:
        if not self._held:
            return []
        found = self._collection.query(query_embeddings=[query], n_results=min(count, len(self._held)), include=[])
        return [int(passage_id) for passage_id in found["ids"][0]]

    def _add(self, passage_ids: list[int], matrix: np.ndarray) -> None:
        for start in range(0, len(passage_ids), self._batch):
            batch = slice(start, start + self._batch)
            self._collection.add(ids=[str(passage_id) for passage_id in passage_ids[batch]], embeddings=matrix[batch])

    def _remove(self, passage_ids: list[int]) -> None:
        for start in range(0, len(passage_ids), self._batch):
            self._store.delete([str(passage_id) for passage_id in passage_ids[start : start + self._batch]])


class ChromaFolder:
    def __init__(self, folder: Path) -> None:
        import chromadb

        self._folder = folder
        self._mirrors: dict[str, ChromaMirror] = {}
        if folder.exists() and not _matches_seal(folder):
            log.info("The vector index was damaged or left open; it is being rebuilt from the library.")
            discard(folder)
        folder.mkdir(0o700, exist_ok=True)
        (folder / _SEAL).unlink(missing_ok=True)
        # The second setting keeps a variable meant for another program from pointing us at a server.
        settings = chromadb.Settings(anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI")
        self._client: Any = chromadb.PersistentClient(folder, settings)
        self._keys = {collection.name for collection in self._client.list_collections()}

    def mirror(self, key: str) -> ChromaMirror:
        if key not in self._mirrors:
            self._mirrors[key] = ChromaMirror(self._client, key)
            self._keys.add(key)
        return self._mirrors[key]

    def keep_only(self, keys: Collection[str]) -> None:
        for key in self._keys - set(keys):
            self._client.delete_collection(key)
            self._keys.remove(key)
            self._mirrors.pop(key, None)

    def close(self, sound: bool) -> None:
        self._mirrors.clear()
        self._client.close()
        if sound:
            (self._folder / _SEAL).write_text(json.dumps(_checksums(self._folder)))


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
