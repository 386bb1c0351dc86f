"""Nested data, from JSON or XML. A list of like records is a table, and anything else is lines of "path: value"."""

from collections.abc import Iterator
from typing import Any

from h2o_pipeline.documents.outline import Outline
from h2o_pipeline.documents.tables import Row, cell_text
from h2o_pipeline.documents.types import Cell

_LONGEST_CELL = 1000


def add_data(outline: Outline, value: Any, path: str = "") -> None:
    if isinstance(value, list) and not _is_plain(value):
        if not _add_table(outline, value, path):
            for item in value:
                add_data(outline, item, path)
    elif isinstance(value, dict):
        fields = list(_fields(value, path))
        outline.paragraph("\n".join(_line(key, item) for key, item in fields if _is_plain(item)))
        for key, item in fields:
            if not _is_plain(item):
                add_data(outline, item, key)
    else:
        outline.paragraph(_line(path, value))


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not isinstance(value, dict)


def _fields(record: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        name = ".".join(step for step in (path, key) if step)
        yield from _fields(value, name) if isinstance(value, dict) else [(name, value)]


def _cell(value: Any) -> Cell:
    return ", ".join(map(cell_text, value)) if isinstance(value, list) else value


def _line(path: str, value: Any) -> str:
    text = value if isinstance(value, str) else cell_text(_cell(value))
    return f"{path}: {text}" if path else text


def _add_table(outline: Outline, items: list[Any], path: str) -> bool:
    if len(items) > 1 and all(isinstance(item, list) and _is_plain(item) for item in items):
        outline.paragraph(path)
        outline.grid(items)
        return True
    if len(items) < 2 or not all(isinstance(item, dict) for item in items):
        return False
    records = [dict(_fields(item)) for item in items]
    values = [value for item in items for _, value in _fields(item)]
    if len(values) != sum(map(len, records)):  # two fields have one name
        return False
    header = list(dict.fromkeys(key for record in records for key in record))
    is_sparse = len(values) < len(header) * len(records) / 3
    if is_sparse or not all(_is_plain(value) and len(str(value)) <= _LONGEST_CELL for value in values):
        return False
    outline.paragraph(path)
    rows = [Row(number, [_cell(record.get(key)) for key in header]) for number, record in enumerate(records, 1)]
    outline.table([Row(0, header), *rows], has_header=any(header))
    return True
