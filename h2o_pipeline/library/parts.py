"""The parts of an open library, which its collections and its background imports share."""

import threading

from h2o_pipeline.library.import_run import Tools
from h2o_pipeline.library.importer import Importer
from h2o_pipeline.library.indexer import Indexer
from h2o_pipeline.library.store import Store
from h2o_pipeline.library.vector_index import VectorIndex
from h2o_pipeline.settings import LibrarySettings, Limits


class Parts:
    def __init__(self, settings: LibrarySettings, limits: Limits) -> None:
        self.limits = limits
        self.closing = threading.Event()
        self.in_background = threading.Event()  # set once a thread keeps the vectors and Chroma up to date
        self.store = Store(settings.home.expanduser().absolute())
        self.index = VectorIndex(self.store)
        self.indexer = Indexer(self.store, settings.embedder)
        self.importer = Importer(Tools(self.store, self.indexer, limits, self.closing))
