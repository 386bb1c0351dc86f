"""Answers as files for other programs. What a document or a user wrote stays text in them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from textwrap import dedent

from h2o_pipeline.answer.rag.claims import CODE_BLOCK, CODE_SPAN, MARKER
from h2o_pipeline.answer.types import Answer, Citation, Grid
from h2o_pipeline.phrases import counted, one_line

_NEAREST = 100  # characters that are shown of a passage that does not answer
_NUMBER = re.compile(r"[-+]?\d[\d,.]*%?")
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
# Marks that act anywhere, those that open a block, and what some viewers turn into a link unasked.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!@]|^[-+=]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def grid_to_csv(grid: Grid) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    # Every cell is quoted, because a spreadsheet that splits at semicolons would start a new cell inside a bare one.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_inert_cell, row) for row in (grid.header, *grid.rows))
    return text.getvalue()


def to_markdown(answers: Iterable[Answer]) -> str:
    """Each question, its answer, and the answer's numbered sources."""
    return "".join(f"{block}\n\n" for answer in answers for block in _blocks(answer) if block).removesuffix("\n")


def to_text(answer: Answer) -> str:
    """For a terminal: the answer with a number after each sentence, the numbered sources, and how much was read."""
    return "\n\n".join(filter(None, (_marked(answer, _numbered(answer)), sources_text(answer))))


def sources_text(answer: Answer) -> str:
    """The part of `to_text` that follows the answer."""
    said = {each.text for each in answer.sentences}
    quotes = [
        f"[{number}] {each.source}" + ("" if (quote := one_line(each.quote)) in said else f': "{quote}"')
        for each, number in _numbered(answer).items()
    ]
    query = answer.query and f"Query: {answer.query}"
    if answer.kind == "refused":
        quotes += [f'Nearest: {each.source}: "{one_line(each.text)[:_NEAREST]} …"' for each in answer.passages]
    return "\n\n".join(
        filter(None, ("\n".join(quotes), "\n".join(filter(None, (query, _read(answer), *answer.notes)))))
    )


def _inert_cell(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _inert(text: str) -> str:
    return re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def _blocks(answer: Answer) -> Iterator[str]:
    yield f"## {_inert(answer.question) or answer.kind.capitalize()}"
    is_all_in_the_table = answer.kind == "extract" and answer.table
    sources = {} if is_all_in_the_table else _numbered(answer)
    if not is_all_in_the_table:
        text = _marked(answer, sources)
        yield from _lists_and_code(text) if answer.kind == "written" else map(_inert, text.splitlines())
    if answer.table:
        yield _table(answer.table)
    if answer.query:
        yield f"Query: {_inert(answer.query)}"
    if answer.coverage:
        yield f"*{_read(answer)}*"
    yield from (f"Note: {_inert(note)}" for note in answer.notes)
    if sources:
        yield "### Sources"
        yield "\n".join(f"{number}. {_inert(each.source)}: “{_inert(each.quote)}”" for each, number in sources.items())


def _lists_and_code(text: str) -> Iterator[str]:
    """They stay Markdown, and nothing else in the text becomes that."""
    at = 0
    for block in [*CODE_BLOCK.finditer(text), None]:
        for line in text[at : block.start() if block else None].splitlines():
            marker = marked[0].lstrip() if (marked := MARKER.match(line)) else ""
            parts = enumerate(CODE_SPAN.split(line.lstrip().removeprefix(marker)))
            yield marker + "".join(f"`{part}`" if index % 2 else _beside_code(part) for index, part in parts).strip()
        if block:
            yield f"```\n{dedent(block['code'])}\n```"
            at = block.end()


def _beside_code(text: str) -> str:
    """It keeps the spaces at its ends, and two spans of code never touch."""
    return f"{' ' * text[:1].isspace()}{_inert(text)}{' ' * text[-1:].isspace()}" or " "


def _read(answer: Answer) -> str:
    unit = "row" if answer.kind == "table" else "passage"
    return f"Read {answer.coverage.read:,} of {counted(answer.coverage.total, unit)}." if answer.coverage else ""


def _numbered(answer: Answer) -> dict[Citation, int]:
    cited = dict.fromkeys(each for sentence in answer.sentences for each in sentence.citations)
    return {each: number for number, each in enumerate(cited, 1)}


def _marked(answer: Answer, sources: dict[Citation, int]) -> str:
    """The answer's own text, with a mark after each sentence."""
    text, marked, end = answer.answer, "", 0
    for sentence in answer.sentences:
        if (start := text.find(sentence.text, end)) >= 0:
            marks = "".join(f"[{sources[each]}]" for each in sentence.citations)
            marks = marks if sentence.supported else "(not found in the documents)"
            gap = "\n" if sentence.text.endswith("```") else " "  # a fence only closes on a line of its own
            marked += f"{text[end:start]}{sentence.text}{gap}{marks}".rstrip(" ")
            end = start + len(sentence.text)
    return marked + text[end:]


def _table(grid: Grid) -> str:
    header, *rows = (f"| {' | '.join(map(_inert, row))} |" for row in (grid.header, *grid.rows))
    return "\n".join([header, "|" + " --- |" * len(grid.header), *rows])
