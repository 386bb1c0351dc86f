"""`ask`: the library and the language model together."""

import argparse
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from h2o_pipeline.cli.library_options import add_collection_option, collection_to_search, open_library
from h2o_pipeline.cli.model_commands import load_pipeline
from h2o_pipeline.cli.parsing import Command, given_or_piped, report
from h2o_pipeline.errors import ContextLengthError
from h2o_pipeline.progress import log
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.answer import Answer, Event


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
            log.info("%s: %d of %d", event.doing, event.done, event.total)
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
COMMANDS = (Command("ask", "answer from the documents, with sources", _ask, _ask_arguments, _GROUPS, "Answer"),)
