"""The store in `H2O_HOME`: one SQLite file, which any number of processes may read while another loads.

It also keeps the vectors of a load that is under way, so that one which is stopped goes on where it was.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from h2o_pipeline.errors import first_line, writing_to
from h2o_pipeline.labels.types import HALF, Index, IndexInfo, TaxonomyError

FILE = "taxonomy.sqlite3"
_WAIT_SECONDS = 120
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS indexes (name TEXT PRIMARY KEY, info TEXT, source TEXT, asked_name TEXT);
CREATE TABLE IF NOT EXISTS concepts (name TEXT, number INTEGER, concept TEXT, vectors BLOB, PRIMARY KEY (name, number));
CREATE TABLE IF NOT EXISTS drafts (fingerprint TEXT, text TEXT, vector BLOB);
PRAGMA user_version = 1;
COMMIT;
"""


class EmbeddedStore:
    def __init__(self, home: Path) -> None:
        self._path = home / FILE

    def infos(self) -> list[IndexInfo]:
        if not self._path.exists():
            return []
        with self._transaction() as db:
            return [IndexInfo.loads(info) for (info,) in db.execute("SELECT info FROM indexes")]

    def read(self, name: str) -> Index:
        with self._transaction() as db:
            if not (found := db.execute("SELECT info FROM indexes WHERE name = ?", (name,)).fetchone()):
                raise TaxonomyError(f"The index {name} has just been removed. Load it again.")
            rows = db.execute("SELECT concept, vectors FROM concepts WHERE name = ? ORDER BY number", (name,))
            return Index.of_rows(IndexInfo.loads(found[0]), rows.fetchall())

    def nearest(self, index: Index, queries: np.ndarray, count: int) -> np.ndarray:
        """For each query, the numbers of the concepts with the nearest centres, in no order."""
        return np.argpartition(queries @ index.centres.T, -count, axis=1)[:, -count:]

    def write(self, indexes: Sequence[Index], source: Path, asked_name: str | None) -> None:
        """All of them or none."""
        stored = self.infos()
        with self._transaction("IMMEDIATE") as db:
            for index in indexes:
                name = index.info.name
                values = name, index.info.dumps(), str(source), asked_name
                db.execute("INSERT OR REPLACE INTO indexes VALUES (?, ?, ?, ?)", values)
                db.execute("DELETE FROM drafts WHERE fingerprint = ?", (index.info.fingerprint,))
                if index.info not in stored:
                    db.execute("DELETE FROM concepts WHERE name = ?", (name,))
                    rows = ((name, number, *row) for number, row in enumerate(index.rows()))
                    db.executemany("INSERT INTO concepts VALUES (?, ?, ?, ?)", rows)

    def remove(self, name: str) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM indexes WHERE name = ?", (name,))
            db.execute("DELETE FROM concepts WHERE name = ?", (name,))

    def sources(self) -> list[tuple[Path, str | None]]:
        """The path and the name with which the indexes were loaded, oldest first."""
        with self._transaction() as db:
            rows = db.execute("SELECT source, asked_name FROM indexes GROUP BY 1, 2 ORDER BY max(rowid)")
            return [(Path(source), name) for source, name in rows]

    def known_vectors(self, fingerprint: str) -> dict[str, np.ndarray]:
        """By text, all that this embedder has made already."""
        with self._transaction() as db:
            drafts = db.execute("SELECT text, vector FROM drafts WHERE fingerprint = ?", (fingerprint,))
            known = {text: np.frombuffer(vector, HALF) for text, vector in drafts}
        for index in (self.read(info.name) for info in self.infos() if info.fingerprint == fingerprint):
            known.update(
                zip((text for concept in index.concepts for text in concept.texts), index.vectors, strict=True)
            )
        return known

    def keep_drafts(self, fingerprint: str, made: Iterable[tuple[str, np.ndarray]]) -> None:
        with self._transaction("IMMEDIATE") as db:
            rows = ((fingerprint, text, vector.tobytes()) for text, vector in made)
            db.executemany("INSERT INTO drafts VALUES (?, ?, ?)", rows)

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        home = self._path.parent
        try:
            with writing_to(home):
                if not self._path.exists():
                    home.mkdir(0o700, parents=True, exist_ok=True)
                    self._path.touch(0o600)
                with closing(sqlite3.connect(self._path, _WAIT_SECONDS, isolation_level=None)) as db:
                    if not db.execute("PRAGMA user_version").fetchone()[0]:
                        db.executescript(_SCHEMA)
                    db.execute(f"BEGIN {mode}")
                    yield db
                    db.commit()
        except (OSError, sqlite3.DatabaseError) as error:
            raise TaxonomyError(
                f"{self._path} cannot be used ({first_line(error)}). Check its permissions; if it is damaged, "
                "delete it and load the taxonomy again."
            ) from error
