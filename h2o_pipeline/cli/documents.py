"""`add`, `sync`, `reread`, `list`, `remove`, `read` and `search`. A file gets its line once it is safely stored."""

import argparse
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from h2o_pipeline.cli.arguments import (
    Command,
    add_collection_option,
    add_password_option,
    add_yes_option,
    collection_to_search,
    confirmed,
    given_or_piped,
    open_library,
    report,
)
from h2o_pipeline.errors import H2OError, SettingError
from h2o_pipeline.phrases import counted
from h2o_pipeline.progress import log
from h2o_pipeline.settings import DEFAULT_COLLECTION, Settings

if TYPE_CHECKING:
    from h2o_pipeline.library import Collection, DocumentInfo, Outcome, Passage


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder, a URL, or - for standard input")
    parser.add_argument("--name", help="the document's name, when adding just one")
    add_password_option(parser)
    add_collection_option(parser)


def _add(arguments: argparse.Namespace, settings: Settings) -> int:
    if arguments.name and (len(arguments.paths) > 1 or _is_folder(arguments.paths[0])):
        raise SettingError("--name names one document. Give one file or URL with it, or - for standard input.")
    with _collection_to_fill(arguments, settings) as collection:
        return _report(arguments, (one for path in arguments.paths for one in _add_one(collection, path, arguments)))


def _add_one(collection: "Collection", path: str, arguments: argparse.Namespace) -> Iterator["Outcome"]:
    if path == "-":
        yield collection.add_text(sys.stdin.read(), *filter(None, [arguments.name]))
    elif re.match(r"[a-z][a-z0-9+.-]+://", path, re.IGNORECASE):
        yield collection.add_url(path, name=arguments.name, password=arguments.password)
    elif _is_folder(path):
        empty = True
        for outcome in collection.add_folder(Path(path).expanduser(), password=arguments.password):
            empty = False
            yield outcome
        if empty:
            log.warning("%s holds no files.", path)
    else:
        yield collection.add(Path(path).expanduser(), name=arguments.name, password=arguments.password)


def _is_folder(path: str) -> bool:
    return os.path.isdir(os.path.expanduser(path))  # noqa: PTH111, PTH112 - unlike Path's, these never raise


def _sync_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--watch", action="store_true", help="keep following the folder until interrupted")
    add_password_option(parser)
    add_collection_option(parser)


def _sync(arguments: argparse.Namespace, settings: Settings) -> int:
    with _collection_to_fill(arguments, settings) as collection:
        follow = collection.watch if arguments.watch else collection.sync
        return _report(arguments, follow(arguments.folder.expanduser(), password=arguments.password))


@contextmanager
def _collection_to_fill(arguments: argparse.Namespace, settings: Settings) -> Iterator["Collection"]:
    """A collection that was created for files that all failed is not left behind."""
    with open_library(settings) as library:
        existed = any(known.name == arguments.collection for known in library.collections())
        collection = library.collection(arguments.collection, create=True)
        try:
            yield collection
        except KeyboardInterrupt:  # SIGTERM too
            log.warning("Stopped. What was reported is stored, and the same command goes on where it stopped.")
            raise
        finally:
            with suppress(H2OError):
                unused = not collection.documents() and not any(job.active for job in library.imports.jobs(collection))
                if unused and not existed and arguments.collection != DEFAULT_COLLECTION:
                    library.delete_collection(arguments.collection)


def _report(arguments: argparse.Namespace, outcomes: Iterable["Outcome"]) -> int:
    failed = False
    for outcome in outcomes:
        failed |= outcome.status == "failed"
        if outcome.status == "failed" and not arguments.json:
            print(f"{outcome.status:<9}  {outcome.error}", file=sys.stderr, flush=True)
        else:
            report(arguments, outcome.to_json(), f"{outcome.status:<9}  {outcome.error or outcome.document}")
        for warning in outcome.warnings:
            log.warning("%s", warning)
    return int(failed)


_GROUPS = ("library", "limits")
_OUTCOME = "{document, status, error, warnings?}"


def _reread(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        return _report(arguments, library.reread(arguments.password))


def _list(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        documents = library.collection(arguments.collection).documents()
    for document in documents:
        unfinished = "" if document.complete else "; its import is unfinished"
        warnings = "".join(f"\n    ! {each}" for each in document.warnings)
        report(arguments, document.to_json(), f"{document.name}  ({_size(document)}{unfinished})" + warnings)
    if not documents and not arguments.json:
        log.info("%s has no documents. Add some with `h2o-pipeline add`.", arguments.collection)
    return 0


def _size(document: "DocumentInfo") -> str:
    pages = f"{counted(document.pages, 'page')}, " if document.pages else ""
    return pages + counted(document.passages, "passage")


def _remove_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="as listed; one unknown name removes none")
    add_yes_option(parser)
    add_collection_option(parser)


def _remove(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        collection = library.collection(arguments.collection)
        erased = collection.answers_quoting(*arguments.names)
        if erased and not confirmed(
            arguments, f"This also erases {counted(erased, 'saved answer')}, in anyone's chats."
        ):
            return 1
        for document in collection.remove(*arguments.names):
            report(arguments, document.to_json(), f"removed  {document.name}  ({_size(document)})")
    return 0


def _read_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_password_option(parser)


def _read(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.documents import read_document

    reading = read_document(arguments.file.expanduser(), password=arguments.password, limits=settings.limits)
    for number, block in enumerate(reading.blocks):
        report(arguments, {"text": block.text, "page": block.place.page}, f"\n{block.text}" if number else block.text)
    for warning in reading.warnings:
        log.warning("%s", warning)
    return 0


def _search_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", metavar="QUERY", help="without it, one a line from standard input")
    parser.add_argument("-k", type=int, default=5, metavar="N", help="passages to show (default: %(default)s)")
    parser.add_argument("--document", action="append", metavar="NAME", help="search only this one; may be repeated")
    add_collection_option(parser)


def _search(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        collection = collection_to_search(library, arguments)
        for query in given_or_piped(arguments.query):
            passages = collection.search(query, arguments.k, arguments.document)
            plain = "\n".join(_shown(rank, passage) for rank, passage in enumerate(passages, 1))
            record = {"query": query, "passages": [passage.to_json() for passage in passages]}
            report(arguments, record, plain or "No passages found.")
    return 0


def _shown(rank: int, passage: "Passage") -> str:
    return f"{rank}. {passage.source}  (score {passage.score:.2f})\n{textwrap.indent(passage.text, '   ')}\n"


_DOCUMENT = "{document, pages, passages, warnings?}"
_HITS = "{query, passages: [{document, page, text, score}]}"
COMMANDS = (
    Command("add", "add files, folders, URLs or pasted text", _add, _add_arguments, _GROUPS, _OUTCOME),
    Command("sync", "mirror a folder, deletions included", _sync, _sync_arguments, _GROUPS, _OUTCOME),
    Command("reread", "read again what an earlier release stored", _reread, add_password_option, _GROUPS, _OUTCOME),
    Command("list", "list a collection's documents", _list, add_collection_option, ("library",), _DOCUMENT),
    Command("remove", "remove documents, and their bytes", _remove, _remove_arguments, ("library",), _DOCUMENT),
    Command("read", "print a file's text without adding it", _read, _read_arguments, ("limits",), "{text, page}"),
    Command("search", "find passages by keyword and by meaning", _search, _search_arguments, ("library",), _HITS),
)
