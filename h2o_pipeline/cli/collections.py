"""`collections`, `backup` and `restore`."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from h2o_pipeline.cli.arguments import Command, open_library, report
from h2o_pipeline.errors import SettingError
from h2o_pipeline.phrases import counted
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.library import Library

_VISIBILITIES = {  # each action's change, and the word that reports it
    "share": ({"private": False}, "shared"),
    "unshare": ({"private": True}, "private"),
    "open": ({"open_to_visitors": True}, "open to visitors"),
    "close": ({"open_to_visitors": False}, "closed to visitors"),
}
_NAMES_NEEDED = {"list": (), "create": ("NAME",), "rename": ("NAME", "NEW_NAME"), "delete": ("NAME",)}
_NAMES_NEEDED |= dict.fromkeys(_VISIBILITIES, ("NAME",))


def _collections_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        default="list",
        choices=_NAMES_NEEDED,
        help="share and unshare are for other accounts, open and close for visitors",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the collection; for rename, then its new name")
    parser.add_argument("--private", action="store_true", help="with create: other accounts do not see it")


def _collections(arguments: argparse.Namespace, settings: Settings) -> int:
    action, names = arguments.action, arguments.names
    if len(names) != len(_NAMES_NEEDED[action]):
        usage = " ".join(("h2o-pipeline collections", action, *_NAMES_NEEDED[action]))
        raise SettingError(f"collections {action} was given {counted(len(names), 'name')}. Write `{usage}`.")
    with open_library(settings) as library:
        if action == "list":
            audiences = library.audiences()
            for one in library.collections():
                size = f"{counted(one.documents, 'document')}, {counted(one.passages, 'passage')}"
                audience = audiences.get(one.name)
                record = one.to_json() | ({"audience": audience} if audience else {})
                report(arguments, record, f"{one.name}  ({size}{f'; {audience}' if audience else ''})")
        elif action in _VISIBILITIES:
            change, status = _VISIBILITIES[action]
            library.set_visibility(names[0], **change)
            report(arguments, {"collection": names[0], "status": status}, f"{status}  {names[0]}")
        else:
            changes = {
                "create": partial(library.create_collection, private=arguments.private),
                "rename": library.rename_collection,
                "delete": library.delete_collection,
            }
            changes[action](*names)  # type: ignore[operator]
            report(arguments, {"collection": names[-1], "status": f"{action}d"}, f"{action}d  {' to '.join(names)}")
    return 0


def _backup_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the ZIP file to write")


def _backup(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        library.backup(arguments.file.expanduser())
        _report_contents(arguments, library, "Saved {} to {}")
    return 0


def _restore_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file made by `backup`")
    parser.add_argument(
        "--replace", action="store_true", help="give up the documents, chats and accounts that the backup lacks"
    )


def _restore(arguments: argparse.Namespace, settings: Settings) -> int:
    with open_library(settings) as library:
        library.restore(arguments.file.expanduser(), replace=arguments.replace)
        _report_contents(arguments, library, "Restored {} from {}")
    return 0


def _report_contents(arguments: argparse.Namespace, library: "Library", sentence: str) -> None:
    documents = sum(collection.documents for collection in library.collections())
    plain = sentence.format(counted(documents, "document"), arguments.file)
    report(arguments, {"file": str(arguments.file), "documents": documents}, plain)


_GROUPS = ("library",)
_COLLECTION = "{collection, documents, passages, audience?} or {collection, status}"
_CONTENTS = "{file, documents}"
COMMANDS = (
    Command(
        "collections", "list, change or share collections", _collections, _collections_arguments, _GROUPS, _COLLECTION
    ),
    Command("backup", "save the whole library in one file", _backup, _backup_arguments, _GROUPS, _CONTENTS),
    Command("restore", "make the library what it was at a backup", _restore, _restore_arguments, _GROUPS, _CONTENTS),
)
