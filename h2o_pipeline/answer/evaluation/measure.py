"""Measures answers against questions whose answers are known."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from h2o_pipeline.answer.scoring import Share, holds_reference, is_right
from h2o_pipeline.answer.types import Answer, Question
from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.errors import SettingError

_LAYOUT = (
    'Give JSON Lines such as {"question": "...", "answers": ["..."], "document": "..."}, or a CSV file with the '
    "columns question and answer."
)


@dataclass(frozen=True, eq=False)
class Case:
    question: Question
    answers: tuple[str, ...] = ()  # a right answer contains one of them; with none, the documents do not say
    document: str | None = None  # that holds the answer
    evidence: str = ""  # the paragraph that holds it
    model_labelled: bool = False

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"question": self.question.text, "answers": list(self.answers)}
        extras = {
            "document": self.document,
            "evidence": self.evidence,
            "history": list(self.question.history),
            "documents": self.question.documents,
            "model_labelled": self.model_labelled,
        }
        return record | {key: value for key, value in extras.items() if value}


@dataclass(frozen=True)
class Result:
    case: Case
    answer: Answer

    @property
    def retrieved(self) -> bool:
        texts = [each.text for each in self.answer.passages if self.case.document in (None, each.document)]
        return any(holds_reference(text, self.case.answers) for text in texts)

    @property
    def right(self) -> bool:
        return self.answer.found and is_right(self.answer.answer, self.case.answers)

    @property
    def cited(self) -> bool:
        """Whether a quote comes from the case's paragraph or, if it names none, from its document."""
        citations = [citation for sentence in self.answer.sentences for citation in sentence.citations]
        quotes = [each.quote for each in citations if self.case.document in (None, each.document)]
        evidence = self.case.evidence.replace("\ufeff", "")
        return any(not evidence or part in evidence for quote in quotes for part in quote.split("\n\n"))

    @property
    def fault(self) -> str | None:
        if not self.case.answers:
            return "answered, though the documents don't say" if self.answer.found else None
        if self.right:
            return None if self.cited else "cited another place"
        if not self.retrieved and self.answer.kind in ("written", "quoted", "refused"):
            return "search missed the answer"
        return "wrong answer" if self.answer.found else "refused"


def figures(results: Sequence[Result]) -> dict[str, Share]:
    answerable = [result for result in results if result.case.answers]
    searched = [result for result in answerable if result.answer.kind in ("written", "quoted", "refused")]
    shares = {
        "answer in the passages found": Share.of(result.retrieved for result in searched),
        "right": Share.of(result.right for result in answerable),
        "right answers that cite the reference": Share.of(result.cited for result in answerable if result.right),
        "answerable questions refused": Share.of(not result.answer.found for result in answerable),
        "unanswerable questions refused": Share.of(not each.answer.found for each in results if not each.case.answers),
    }
    return {name: share for name, share in shares.items() if share.count}


def median_seconds(results: Sequence[Result]) -> float:
    return round(median(result.answer.timings.total for result in results), 2)


def read_cases(path: Path) -> list[Case]:
    text = decode(path.read_bytes())
    cases = []
    for line, record in _records(text, path):
        try:
            cases.append(_case(record))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise SettingError(f"Line {line} of {path.name} is not a question with its answers. {_LAYOUT}") from error
    if not cases:
        raise SettingError(f"{path.name} holds no questions. {_LAYOUT}")
    return cases


def _records(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    if text.lstrip().startswith("{"):
        for line, written in enumerate(text.split("\n"), 1):
            try:
                yield from [(line, json.loads(written))] if written.strip() else []
            except ValueError as error:
                raise SettingError(f"Line {line} of {path.name} is not JSON. {_LAYOUT}") from error
    else:
        header = text.lstrip().partition("\n")[0]
        rows = csv.DictReader(io.StringIO(text.lstrip(), newline=""), delimiter=max(",;\t", key=header.count))
        for row in rows:
            if any(row.values()):
                yield rows.line_num, {(key or "?").strip().lower(): value for key, value in row.items()}


def _case(record: dict[str, Any]) -> Case:
    given = record["answers"] if "answers" in record else record["answer"]
    answers = [str(each).strip() for each in (given if isinstance(given, list) else [given]) if each is not None]
    history = [{"role": turn["role"], "content": turn["content"]} for turn in record.get("history") or ()]
    if not record["question"].strip() or "?" in record or isinstance(record.get("documents"), str):
        raise ValueError  # "?" holds the cells of a row that is longer than the header
    return Case(
        Question(record["question"].strip(), history, record.get("documents")),
        tuple(filter(None, answers)),
        (record.get("document") or "").strip() or None,
        record.get("evidence") or "",
        record.get("model_labelled") is True,
    )
