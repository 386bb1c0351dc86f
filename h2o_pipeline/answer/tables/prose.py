"""Tells whether the documents' running text has a better claim on a question than a table has."""

import re
from collections.abc import Iterator

from h2o_pipeline.answer.rag.evidence import OFF_TOPIC
from h2o_pipeline.answer.rag.queries import leans_on_the_chat
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tables import vocabulary as english
from h2o_pipeline.answer.tables.choosing import Solution
from h2o_pipeline.answer.tables.frames import Frame
from h2o_pipeline.answer.tables.words import Token, stem, words
from h2o_pipeline.answer.wording import is_spreadsheet
from h2o_pipeline.documents.sentences import split_sentences
from h2o_pipeline.library import Passage

_HITS = 40
_RIVALS = 3  # passages that the reranker reads beside the table's
_SENTENCE = 9  # words


def prose_about(request: Request, question: list[Token]) -> list[str]:
    query = " ".join(token.written for token in question if (token.word,) not in english.GRAMMAR)
    hits = request.collection.search(query, _HITS, request.question.documents, keywords_only=True)
    return [text for hit in hits if (text := "\n".join(_running_text(hit)))]


def _running_text(passage: Passage) -> Iterator[str]:
    """Cells that hold sentences count too, such as the answers in a list of questions."""
    for line in passage.text.split("\n"):
        cells = line.split(" | ")
        if not (passage.place.rows or cells[1:]) or any(cell.count(" ") >= _SENTENCE for cell in cells):
            yield line


def fits_better(request: Request, frame: Frame) -> bool:
    """Whether search, which goes by meaning too, finds another document more to the point than the table's."""
    collection, question = request.collection, request.question
    others = [
        each.name
        for each in collection.documents()
        if not is_spreadsheet(each)
        and each.name != frame.document
        and (question.documents is None or each.name in question.documents)
    ]
    if not others:
        return False
    earlier = [str(each["content"]) for each in question.history if each["role"] == "user"]
    query = " ".join([*(earlier[-1:] if leans_on_the_chat(question.text) else ()), question.text])
    table = collection.search(query, 1, [frame.document], rerank=False)
    hits = [*table, *collection.search(query, _RIVALS, others, rerank=False)]
    if not table or not (relevances := collection.relevance(query, [hit.searchable_text for hit in hits])):
        return False
    # Where the reranker finds nothing on the subject, the embedder decides.
    fits = [(max(relevance, OFF_TOPIC), hit.similarity or 0.0) for relevance, hit in zip(relevances, hits, strict=True)]
    return max(fits) > fits[0]


def knows_better(prose: list[str], question: list[Token], unknown: list[Token]) -> bool:
    """Whether one passage has a word that the table lacks, and half of the question or as much as the table has."""
    content = {token.stem for token in question if english.is_content(token)}
    lacking = {token.stem for token in unknown}
    enough = max(1, min(len(content - lacking), (len(content) + 1) // 2 if lacking else len(content)))
    held = (content & set(map(stem, words(text))) for text in prose)
    return any((each & lacking or not lacking) and len(each) >= enough for each in held)


def touches_on(prose: list[str], question: list[Token]) -> bool:
    """Whether one passage has half of the question's words, and so is worth a search."""
    content = {token.stem for token in question if english.is_content(token)}
    return any(len(content & set(map(stem, words(text)))) >= max(2, len(content) / 2) for text in prose)


def states_it(prose: list[str], solution: Solution) -> bool:
    """Whether one sentence has all the words of the question, and a figure where one is asked for."""
    plan, question = solution.plan, solution.question
    content = {token.stem for token in question if english.is_content(token)}
    content |= {token.stem for token in question if token.word[0].isdigit()}
    operators = [each for each in solution.mentions if each.kind in english.COMPUTING - {"count", "much"}]
    content |= {question[each.end - 1].stem for each in operators}
    for sentence in (sentence for text in prose for sentence in split_sentences(text)):
        said = [stem(word) for word in words(sentence)]
        if content <= set(said):
            figures = [at for at, word in enumerate(said) if _is_a_figure(word) and word not in content]
            if plan.operation in ("count", "distinct") and not plan.rank and not plan.whether:
                if any(content.intersection(said[at + 1 : at + 3]) for at in figures):  # "has 250 employees"
                    return True
            elif figures or (plan.operation == "rows" and len(content) > 1 and not plan.rank):
                return True
    return False


def _is_a_figure(word: str) -> bool:
    return word[0].isdigit() and not re.fullmatch(r"(19|20)\d\d", word)
