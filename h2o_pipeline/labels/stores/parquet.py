"""Indexes as Parquet files, one for each index and language, with SkillGPT's names for files and columns.

`emb` is a concept's centre. Our own files also have `text_embs`, and name their embedder. The vectors of other files
come from an unknown model, so only their concepts are read.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from h2o_pipeline.errors import first_line, writing_to
from h2o_pipeline.labels import sources
from h2o_pipeline.labels.types import HALF, Concept, Index, TaxonomyError

_FILE = re.compile(r"df_(.+)_([a-z]{2})")


@dataclass(frozen=True)
class Part:
    """What one file holds."""

    index: str
    concepts: list[Concept]
    embedder: str | None
    fingerprint: str | None
    vectors: dict[str, np.ndarray]  # by text


def write(index: Index, folder: Path) -> list[Path]:
    concepts, info = index.concepts, index.info
    flat = pa.array(np.ascontiguousarray(index.vectors).ravel())
    table = pa.table(
        {
            "conceptUri": [concept.uri for concept in concepts],
            "preferredLabel": [concept.label for concept in concepts],
            "altLabels": ["\n".join(concept.synonyms) for concept in concepts],
            "description": [concept.description for concept in concepts],
            "conceptType": [concept.kind for concept in concepts],
            "skillType" if info.name == "skills" else "code": [concept.code for concept in concepts],
            "emb": pa.FixedSizeListArray.from_arrays(pa.array(index.centres.ravel()), info.width),
            "concept": [concept.dumps() for concept in concepts],
            "text_embs": pa.LargeListArray.from_arrays(pa.array(index.starts * info.width), flat),
        },
        metadata={"embedder": info.embedder, "fingerprint": info.fingerprint},
    )
    files = {language: folder / f"df_{info.name}_{language}.parquet" for language in info.languages.split(", ")}
    with _explained(folder, "written"), writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
            for language, file in files.items():
                partial = Path(scratch, file.name)
                pq.write_table(table.filter([concept.language == language for concept in concepts]), partial)
                partial.replace(file)
    return list(files.values())


def read(files: Sequence[Path], name: str | None) -> list[Part]:
    """`name` picks one of several indexes, or names the only one."""
    places = {
        file: (named[1], named[2]) if (named := _FILE.fullmatch(file.stem)) else (file.stem, None) for file in files
    }
    names = sources.chosen((index for index, _ in places.values()), name, files[0].parent)
    return [_part(file, names[index], language) for file, (index, language) in places.items() if index in names]


def _part(file: Path, index: str, language: str | None) -> Part:
    with _explained(file, "read"):
        schema = pq.read_schema(file)
        if "text_embs" not in schema.names:
            rows = pq.read_table(file, columns=[name for name in schema.names if name != "emb"]).to_pylist()
            return Part(index, sources.concepts_of(rows, file.name, index, language), None, None, {})
        table = pq.read_table(file, columns=["concept", "text_embs"])
        concepts = list(map(Concept.loads, table["concept"].to_pylist()))
        if not concepts or not schema.metadata or b"fingerprint" not in schema.metadata:
            raise ValueError("it has lost its concepts, or the name of its embedder")
        texts = [text for concept in concepts for text in concept.texts]
        vectors = table["text_embs"].combine_chunks().flatten().to_numpy().astype(HALF).reshape(len(texts), -1)
        embedder, fingerprint = (schema.metadata[key].decode() for key in (b"embedder", b"fingerprint"))
        return Part(index, concepts, embedder, fingerprint, dict(zip(texts, vectors, strict=True)))


@contextmanager
def _explained(path: Path, done: str) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, TypeError, ValueError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise TaxonomyError(f"{path} cannot be {done} ({cause}). Check the path, and export again.") from error
