"""A collection as a LangChain retriever."""

from collections.abc import Callable
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from h2o_pipeline.library.types import Passage


class CollectionRetriever(BaseRetriever):
    search: Callable[[str, int], list[Passage]]
    k: int = 4

    def _get_relevant_documents(self, query: str, *, run_manager: Any = None, k: int | None = None) -> list[Document]:
        return [
            Document(
                passage.text,
                metadata={
                    "source": passage.document,
                    "document": passage.document,
                    "page": passage.page,
                    "context": passage.context,
                    "score": passage.score,
                },
            )
            for passage in self.search(query, k or self.k)
        ]
