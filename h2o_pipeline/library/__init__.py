"""Collections of documents that can be searched. SQLite is the truth, and Chroma an index that can be rebuilt.

Importing this loads neither torch nor Chroma.
"""

from h2o_pipeline.library.collection import Collection
from h2o_pipeline.library.library import Library
from h2o_pipeline.library.storage.catalog import NotFoundError
from h2o_pipeline.library.storage.preview import RestorePreview
from h2o_pipeline.library.types import CollectionInfo, DocumentInfo, Job, Outcome, Passage, Progress

__all__ = [
    "Collection",
    "CollectionInfo",
    "DocumentInfo",
    "Job",
    "Library",
    "NotFoundError",
    "Outcome",
    "Passage",
    "Progress",
    "RestorePreview",
]
