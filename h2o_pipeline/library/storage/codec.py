"""Blocks and places as JSON, and back without loss: a date in a cell stays a date. Part of the stored format."""

import json
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from h2o_pipeline.documents.types import Block, Place, Table

_MOMENTS: dict[str, Any] = {"$datetime": datetime, "$date": date, "$time": time}  # a datetime is also a date
_DURATION = "$microseconds"


@dataclass(frozen=True)
class Scans:
    """What OCR found on some pages."""

    pages: tuple[int, ...]
    blocks: tuple[Block, ...]
    warnings: tuple[str, ...]


def dump_place(place: Place) -> str:
    return _dump(_set_fields(place))


def load_place(text: str) -> Place:
    return Place(**_load(text))


def dump_block(block: Block) -> str:
    table = vars(block.table) if block.table else None
    return _dump(_set_fields(block) | {"text": block.text, "place": _set_fields(block.place), "table": table})


def load_block(text: str) -> Block:
    fields = _load(text)
    table = Table(**fields["table"]) if fields["table"] else None
    return Block(**fields | {"place": Place(**fields["place"]), "table": table})


def dump_scans(scans: Scans) -> bytes:
    return _dump(vars(scans) | {"blocks": [dump_block(block) for block in scans.blocks]}).encode()


def load_scans(stored: bytes) -> Scans:
    fields = _load(stored.decode())
    return Scans(**fields | {"blocks": tuple(map(load_block, fields["blocks"]))})


def _set_fields(record: Block | Place) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None and value != ()}


def _dump(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"), default=_tagged)


def _tagged(moment: datetime | date | time | timedelta) -> dict[str, str | int]:
    if isinstance(moment, timedelta):
        return {_DURATION: moment // timedelta(microseconds=1)}
    return {next(tag for tag, kind in _MOMENTS.items() if isinstance(moment, kind)): moment.isoformat()}


def _load(text: str) -> Any:
    return json.loads(text, object_hook=_revived)


def _revived(fields: dict[str, Any]) -> Any:
    if _DURATION in fields:
        return timedelta(microseconds=fields[_DURATION])
    for tag in fields.keys() & _MOMENTS.keys():
        return _MOMENTS[tag].fromisoformat(fields[tag])
    return {name: _frozen(value) for name, value in fields.items()}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
