"""What every answer gets last, however it was made: word of what was not yet read, and the times of spoken quotes."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.types import Answer, Citation, Event
from h2o_pipeline.documents.locating import locate, marked
from h2o_pipeline.library import Collection, NotFoundError
from h2o_pipeline.phrases import counted, listed


def finished(events: Generator[Event, None, None], request: Request) -> Iterator[Event]:
    unread = _unread(request)  # before the search, which misses a file that is finished while the model writes
    with closing(events):
        for event in events:
            yield _with_times(_with_unread(event, unread), request.collection) if isinstance(event, Answer) else event


def _unread(request: Request) -> list[str]:
    unread, chosen = request.collection.unread(), request.question.documents
    if not unread or chosen is None:
        return unread
    left_out = {each.name for each in request.collection.documents()}.difference(chosen)
    return [name for name in unread if name not in left_out]


def _with_unread(answer: Answer, unread: list[str]) -> Answer:
    if not unread:
        return answer
    if answer.kind == "refused":
        more = f"{listed(unread, 3)} had not been read to the end. Ask again when that is done."
        return replace(answer, answer=f"{answer.answer} But {more}")
    note = f"{counted(len(unread), 'file')} had not been read to the end, so this may be incomplete."
    return replace(answer, notes=(*answer.notes, note))


def _with_times(answer: Answer, collection: Collection) -> Answer:
    """A passage spans a minute or so, and a quote is one of the things said in it."""

    def timed(citation: Citation) -> Citation:
        if not (whole := citation.place.seconds):
            return citation
        with suppress(NotFoundError):
            said = [
                (block, seconds)
                for block in collection.stream_blocks(citation.document)
                if (seconds := block.place.seconds)
                and whole[0] <= seconds[0] < whole[1]
                and block.place.part == citation.place.part
            ]
            blocks = [block for block, _ in said]
            if span := locate(blocks, citation.quote, citation.place):
                times = [said[part.block][1] for part in marked(blocks, span)]
                return replace(citation, place=replace(citation.place, seconds=(times[0][0], times[-1][1])))
        return citation

    sentences = (replace(each, citations=tuple(map(timed, each.citations))) for each in answer.sentences)
    return replace(answer, sentences=tuple(sentences))
