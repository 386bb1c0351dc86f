"""How a command is declared and prints, and the options that the library's commands share."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from h2o_pipeline.settings import DEFAULT_COLLECTION, Settings

if TYPE_CHECKING:
    from h2o_pipeline.library import Collection, Library


@dataclass(frozen=True)
class Command:
    """`run` returns the exit status. It imports what it needs itself, so that `--help` stays quick."""

    name: str
    about: str
    run: Callable[[argparse.Namespace, Settings], int]
    add_arguments: Callable[[argparse.ArgumentParser], object] = lambda parser: None
    setting_groups: tuple[str, ...] = ()  # the fields of `Settings` whose flags its help lists
    prints: str = ""  # the shape of a `--json` result, for the help and the manual


def report(arguments: argparse.Namespace, record: dict[str, Any], plain: str) -> None:
    """One result: a line of JSON with `--json`, else text for a person."""
    print(json.dumps(record, ensure_ascii=False) if arguments.json else plain, flush=True)


def confirmed(arguments: argparse.Namespace, sentence: str) -> bool:
    """Says what is about to happen, on standard error. It asks only on a terminal, so that no script waits."""
    print(sentence, file=sys.stderr, flush=True)
    if not asks(arguments):
        return True
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() in ("y", "yes"):
        return True
    print("Nothing was changed.", file=sys.stderr)
    return False


def asks(arguments: argparse.Namespace) -> bool:
    return bool(not arguments.yes and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def given_or_piped(text: str | None) -> Iterator[str]:
    """The argument if there is one, else each line of standard input."""
    if text is not None:
        yield text
        return
    for line in sys.stdin:
        if line.strip():
            yield line.strip()


def open_library(settings: Settings) -> "Library":
    from h2o_pipeline.library import Library

    return Library(settings.library, settings.limits, settings.model)


def collection_to_search(library: "Library", arguments: argparse.Namespace) -> "Collection":
    collection = library.collection(arguments.collection)
    for name in arguments.document or ():
        collection.document(name)  # a misspelt name is an error, not an empty result
    return collection


def add_collection_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--collection", default=DEFAULT_COLLECTION, metavar="NAME", help="the collection (default: %(default)s)"
    )


def add_password_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--password", metavar="P", help="for locked files; it is not stored")


def add_yes_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask first; without a terminal it never asks")
