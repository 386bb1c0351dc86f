"""What our own routes return. They are the command line's `--json` records, with more fields."""

from dataclasses import asdict
from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field

from h2o_pipeline import accounts, library
from h2o_pipeline.answer.model import Coverage, Grid, Kind, Timings
from h2o_pipeline.library.model import JobState, Progress, Status

Item = TypeVar("Item")


class Listing(BaseModel, Generic[Item]):
    object: Literal["list"] = "list"
    data: list[Item]


class Collection(BaseModel):
    collection: str
    documents: int
    private: bool
    open_to_visitors: bool
    writable: bool = Field(description="You may add and remove documents.")
    manageable: bool = Field(description="You may rename and delete it.")

    @classmethod
    def of(cls, view: accounts.CollectionView) -> Self:
        return cls(collection=view.name, **asdict(view))


class Document(BaseModel):
    document: str
    pages: int | None
    passages: int
    title: str
    format: str
    size: int = Field(description="Of the original, in bytes.")
    added: datetime
    warnings: list[str]
    complete: bool = Field(description="False while scanned pages or vectors are still to come.")

    @classmethod
    def of(cls, info: library.DocumentInfo) -> Self:
        return cls(document=info.name, **asdict(info))


class Block(BaseModel):
    text: str
    page: int | None


class DocumentText(Document):
    blocks: list[Block]


class Import(BaseModel):
    id: str | None = Field(default=None, description="Null if there is nothing to follow.")
    document: str
    state: JobState
    status: Status | None = Field(description="Null until it has ended.")
    error: str | None = None
    warnings: list[str] = []
    progress: Progress | None = None
    namesake: str | None = Field(
        default=None, description="An older document with the name that this one was sent under."
    )

    @classmethod
    def of(cls, job: library.Job) -> Self:
        shown = asdict(job) | {"progress": job.progress if job.active else None}
        if job.state == "locked":
            cause = "That is not its password" if job.wrong_password else "It is locked with a password"
            shown["error"] = (
                f"{job.document} was not read. {cause}. Unlock this import, or send it again with `password`."
            )
        return cls.model_validate(shown | ({} if job.active or job.state == "done" else {"status": "failed"}))


class Removal(BaseModel):
    document: str
    status: Literal["removed"] = "removed"


class Passage(BaseModel):
    document: str
    page: int | None
    text: str
    score: float


class Found(BaseModel):
    query: str
    passages: list[Passage]


class Citation(BaseModel):
    document: str
    page: int | None
    quote: str = Field(description="An exact part of that document and page.")


class Sentence(BaseModel):
    text: str
    supported: bool
    citations: list[Citation]


class Answer(BaseModel):
    question: str
    answer: str
    found: bool = Field(description="False if the documents do not say.")
    passages: list[Passage]
    sentences: list[Sentence]
    coverage: Coverage | None
    timings: Timings
    notes: list[str] = Field(description="What was left out or cut short.")
    kind: Kind
    table: Grid | None
    query: str | None = Field(None, description="The SQL that computed it.")


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Error(BaseModel):
    error: Problem
