"""The answer as it grows: a list of points, each with its quotes, under the names of their documents."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.summaries.sections import Line
from h2o_pipeline.answer.types import Answer, Coverage, Draft, Evidence, Grid, Kind, Sentence


@dataclass
class Points:
    request: Request
    kind: Kind
    said: dict[tuple[str, str], Line] = field(default_factory=dict)  # by heading and text
    text: str = ""

    def say(self, line: Line, heading: str = "") -> Iterator[Draft]:
        """The drafts join to the answer's text. Nothing is said twice under one heading."""
        text = line.plain
        if (heading, text) in self.said:
            return
        is_new = heading and (not self.said or next(reversed(self.said))[0] != heading)
        piece = (f"\n\n{heading}" if is_new else "") + f"\n- {text}"
        piece = piece if self.text else piece.lstrip()
        self.said[heading, text] = line
        self.text += piece
        self.request.clock.wrote()
        yield Draft(piece)

    def end(
        self, if_none: str, coverage: Coverage, notes: tuple[str, ...], table: Grid | None = None
    ) -> Iterator[Evidence | Answer]:
        passages = tuple(dict.fromkeys(passage for line in self.said.values() for passage in line.passages))
        sentences = tuple(Sentence(text, True, line.citations) for (_, text), line in self.said.items())
        question, timings, found = self.request.question.text, self.request.clock.timings(), bool(self.said)
        yield Evidence(passages)
        yield Answer(
            question, self.text or if_none, found, passages, sentences, timings, coverage, notes, self.kind, table
        )
