"""What the accounts hand to their callers."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Role = Literal["owner", "member", "visitor"]


@dataclass(frozen=True)
class Person:
    id: int
    name: str  # empty for a visitor, and for an owner who has made no account
    role: Role
    expires: datetime | None = None  # when a visitor's uploads and chats are erased


@dataclass(frozen=True)
class ApiKey:
    id: str  # the key's first characters
    person: str
    label: str
    created: datetime


@dataclass(frozen=True)
class CollectionView:
    """A collection as one person sees it."""

    name: str  # no other collection that they see has it
    private: bool
    writable: bool  # they may add and remove documents
    manageable: bool  # they may rename and delete it
    own: bool  # they made it, or it has passed to them
    open_to_visitors: bool
    documents: int
    id: int


@dataclass(frozen=True)
class Space:
    """A visitor's room for uploads and chats, in bytes."""

    used: int
    limit: int


@dataclass(frozen=True)
class Chat:
    id: str
    title: str
    collection: str  # the one that it was begun in, which may have gone since
    updated: datetime
    turns: int


@dataclass(frozen=True)
class Cited:
    """A document that a reply draws on, as it is today."""

    key: str
    name: str
    quoted: bool  # if not, the reply only lists passages of it
    changed: bool  # it was edited or replaced after the reply


@dataclass(frozen=True)
class Turn:
    question: str
    reply: dict[str, Any] | None  # any JSON; None once a document that it quoted has been removed
    cited: Mapping[str, Cited] = field(default_factory=dict, compare=False)  # by the name that the reply has for it
    version: tuple[int, int] = field(default=(1, 1), compare=False)  # which it is, and of how many


@dataclass(frozen=True)
class Mention:
    """A document that a new reply draws on."""

    key: str
    name: str  # as the reply has it
    quoted: bool  # if not, the reply only lists passages of it, under `evidence` or `answer.passages`
    revision: str = ""  # as it was when the question was asked


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def as_person(row: sqlite3.Row) -> Person:
    return Person(row["id"], row["name"] or "", row["role"], moment(row["expires"]) if row["expires"] else None)
