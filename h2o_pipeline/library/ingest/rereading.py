"""Reads a stored document again from its original, with today's readers. It keeps its name and its saved answers.

The old text stays searchable until the new is ready, and stays for good if the new reading fails.
"""

from h2o_pipeline.documents import ReadCancelled, read_document
from h2o_pipeline.errors import DocumentError, PasswordError
from h2o_pipeline.library.ingest.indexer import chunks_of, embed_in_windows, held_vectors, store_text, text_key
from h2o_pipeline.library.ingest.job import Importer
from h2o_pipeline.library.storage import catalog, vectors
from h2o_pipeline.library.types import Outcome

_KEPT = "It has the text that an earlier release read, which may lack or misread parts."


def reread(importer: Importer, document_id: int, password: str | None = None) -> Outcome | None:
    """None if the document has gone or the library is closing."""
    store, indexer, is_closing = importer.store, importer.indexer, importer.closing.is_set
    with store.database.read() as db:
        if not (document := catalog.document_by_id(db, document_id)):
            return None
    name, original = document["name"], store.originals.path(document["digest"])
    try:
        reading = read_document(original, name=name, password=password, limits=importer.limits, cancelled=is_closing)
    except ReadCancelled:
        return None
    except DocumentError as error:
        locked = f"{name} is locked, and its password is not stored. Add it again with the password."
        cause = locked if isinstance(error, PasswordError) else str(error)
        with store.database.write() as db:
            if catalog.document_by_id(db, document_id) == document:
                catalog.add_warning(db, document, f"{cause} {_KEPT}")
        return Outcome(name, "failed", cause)
    with store.database.read() as db:
        is_same = catalog.has_blocks(db, document_id, reading.blocks)
    if not is_same:
        indexer.suit_languages(document["collection_id"], reading)
        chunks = chunks_of(reading, embedder := indexer.embedder(document["collection_id"]))
        with store.database.read() as db:
            ready = held_vectors(db, document_id)
        new = [chunk for chunk in vectors.to_embed(chunks) if text_key(chunk) not in ready]
        for window, made in embed_in_windows(embedder, [chunk.searchable_text for chunk in new]):
            if is_closing():
                return None
            ready |= zip(map(text_key, new[window]), made, strict=True)
    with store.database.write() as db:
        now = catalog.document_by_id(db, document_id)
        if not now or (now["digest"], now["name"]) != (document["digest"], name):
            return None
        if is_same:
            catalog.describe_reading(db, document_id, reading)
        else:
            store_text(db, document_id, reading, chunks, ready, embedder)
    return Outcome(name, "unchanged" if is_same else "updated", warnings=reading.warnings)
