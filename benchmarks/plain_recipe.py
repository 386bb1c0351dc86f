"""The usual way to search documents: 512-character chunks, MiniLM and the top 3."""

from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter
from question_sets import QuestionSet

from h2o_pipeline.documents import read_document
from h2o_pipeline.library.encoders.embedder import Embedder
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER


class PlainRecipe:
    def __init__(self, questions: QuestionSet) -> None:
        splitter = RecursiveCharacterTextSplitter(chunk_size=512, chunk_overlap=0)
        texts = [
            content if isinstance(content, str) else "\n\n".join(block.text for block in read_document(content).blocks)
            for content in questions.documents.values()
        ]
        chunks = [chunk for text in texts for chunk in splitter.split_text(text)]
        self._store = InMemoryVectorStore.from_texts(chunks, Embedder(DEFAULT_EMBEDDER))

    def search(self, question: str) -> list[str]:
        return [hit.page_content for hit in self._store.similarity_search(question, k=3)]
