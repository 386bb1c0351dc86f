"""`ask`, `summarize` and `extract`: the library and the language model together."""

import argparse
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from h2o_pipeline.cli.arguments import (
    Command,
    add_collection_option,
    collection_to_search,
    given_or_piped,
    open_library,
    report,
)
from h2o_pipeline.cli.models import load_pipeline
from h2o_pipeline.errors import ContextLengthError, SettingError
from h2o_pipeline.progress import log
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.answer import Answer, Event

_REPORT_SECONDS = 5


def _ask_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="?", metavar="QUESTION", help="without it, one a line from standard input")
    parser.add_argument("--document", action="append", metavar="NAME", help="ask only this one; may be repeated")
    add_collection_option(parser)


def _ask(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.answer import Question, stream_answer

    with open_library(settings) as library:
        collection = collection_to_search(library, arguments)
        pipeline, status = load_pipeline(settings), 0
        for text in given_or_piped(arguments.question):
            events = stream_answer(Question(text, documents=arguments.document), collection, pipeline, settings.answer)
            try:
                answer, draft = _follow(events, show=not arguments.json and sys.stdout.isatty())
            except ContextLengthError as error:  # the questions after it still get their answers, in order
                print(error, file=sys.stderr)
                if arguments.json:
                    report(arguments, {"question": text, "error": str(error)}, "")
                status = 1
                continue
            report(arguments, answer.to_json(), _after(draft, answer))
    return status


def _follow(events: Iterable["Event"], show: bool) -> tuple["Answer", str]:
    """Only a terminal sees the draft. A file or a program gets the checked answer alone."""
    from h2o_pipeline.answer import Answer, Draft, Evidence, Step

    draft = ""
    for event in events:
        if isinstance(event, Draft) and show:
            print(event.text, end="", flush=True)
            draft += event.text
        elif isinstance(event, Evidence) and draft:  # another draft follows
            print("\n")
            draft = ""
        elif isinstance(event, Step) and not draft:
            log.info("%s", event.doing + f": {event.done} of {event.total}" * bool(event.total))
    assert isinstance(event, Answer)
    return event, draft.strip()


def _after(draft: str, answer: "Answer") -> str:
    """What is left to print. A draft that passed its check is not shown twice."""
    from h2o_pipeline.answer.export import sources_text, to_text

    if not draft:
        return to_text(answer)
    if draft.split() == answer.answer.split() and all(sentence.supported for sentence in answer.sentences):
        return f"\n\n{sources_text(answer)}".rstrip()
    return f"\n\nChecked against the documents:\n{to_text(answer)}"


_GROUPS = ("model", "library", "answer")


def _summarize_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("document", nargs="*", metavar="NAME", help="without any, the whole collection")
    parser.add_argument("--focus", default="", metavar="TOPIC", help="only what is said about this")
    parser.add_argument("--sentences", type=int, default=0, metavar="N", help="default: it suits the text")
    parser.add_argument("--format", choices=("text", "markdown"), default="text")
    add_collection_option(parser)


def _extract_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="WHAT", help='such as "deadlines", "dates and amounts" or "people"')
    parser.add_argument("--document", action="append", metavar="NAME", help="read only this one; may be repeated")
    parser.add_argument("--format", choices=("text", "markdown", "csv"), default="text")
    add_collection_option(parser)


def _summarize(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.answer.summaries import stream_summary

    return _run(arguments, settings, stream_summary, arguments.focus, sentences=arguments.sentences)


def _extract(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.answer.summaries import stream_extract

    return _run(arguments, settings, stream_extract, arguments.what)


def _run(arguments: argparse.Namespace, settings: Settings, stream: Any, text: str, **options: int) -> int:
    from h2o_pipeline.answer import Question
    from h2o_pipeline.generation.text_model import when_needed

    if arguments.json and arguments.format != "text":
        raise SettingError(f"--json and --format {arguments.format} are two formats. Give one of them.")
    with open_library(settings) as library:
        collection = collection_to_search(library, arguments)
        question = Question(text, documents=arguments.document or None)
        model = when_needed(lambda: load_pipeline(settings))  # dates and amounts are extracted without it
        _print(_follow_steps(stream(question, collection, model, settings.answer, **options)), arguments)
    return 0


def _follow_steps(events: Iterable["Event"]) -> "Answer":
    from h2o_pipeline.answer import Answer, Step

    reported = time.monotonic()
    for event in events:
        if isinstance(event, Step) and event.done < event.total and time.monotonic() - reported > _REPORT_SECONDS:
            log.info("%s: %d%%", event.doing, 100 * event.done // event.total)
            reported = time.monotonic()
    assert isinstance(event, Answer)
    return event


def _print(answer: "Answer", arguments: argparse.Namespace) -> None:
    from h2o_pipeline.answer.export import grid_to_csv, to_markdown, to_text

    if arguments.format == "csv" and answer.table:
        sys.stdout.write(grid_to_csv(answer.table))
        print(*answer.notes, sep="\n", file=sys.stderr)
    elif arguments.format == "csv":
        print(answer.answer, *answer.notes, sep="\n", file=sys.stderr)
    elif arguments.format == "markdown":
        sys.stdout.write(to_markdown([answer]))
    else:
        report(arguments, answer.to_json(), to_text(answer))


COMMANDS = (
    Command("ask", "answer from the documents, with sources", _ask, _ask_arguments, _GROUPS, "Answer"),
    Command(
        "summarize", "summarise whole documents, with sources", _summarize, _summarize_arguments, _GROUPS, "Answer"
    ),
    Command(
        "extract", "list every deadline, amount, name or other thing", _extract, _extract_arguments, _GROUPS, "Answer"
    ),
)
