"""`collections`, `backup` and `restore`."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from h2o_pipeline.cli.arguments import Command, add_yes_option, asks, confirmed, open_library, report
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
    add_yes_option(parser)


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
        elif action == "delete" and not confirmed(arguments, library.preview_deletion(names[0])):
            return 1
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
    parser.add_argument("--replace", action="store_true", help="give up whatever the backup lacks")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
    add_yes_option(parser)


def _restore(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.library.storage.restore import require_no_loss

    file = arguments.file.expanduser()
    with open_library(settings) as library:
        preview = library.preview_restore(file)
        changes, needs_replace = "\n".join(preview.sentences), bool(preview.lost)
        if arguments.dry_run:
            record = {"file": str(arguments.file), "changes": preview.sentences, "needs_replace": needs_replace}
            report(arguments, record, changes + "\nThat needs --replace." * (needs_replace and not arguments.replace))
            return 0
        if needs_replace and not arguments.replace:
            print(changes, file=sys.stderr)
            require_no_loss(preview, file)
        if not confirmed(arguments, changes):
            return 1
        library.restore(file, replace=arguments.replace, previewed=preview if asks(arguments) else None)
        _report_contents(arguments, library, "Restored {} from {}")
    return 0


def _report_contents(arguments: argparse.Namespace, library: "Library", sentence: str) -> None:
    documents = sum(collection.documents for collection in library.collections())
    plain = sentence.format(counted(documents, "document"), arguments.file)
    report(arguments, {"file": str(arguments.file), "documents": documents}, plain)


_GROUPS = ("library",)
_COLLECTION = "{collection, documents, passages, audience?} or {collection, status}"
_CONTENTS = "{file, documents}"
_RESTORED = _CONTENTS + ", or with --dry-run {file, changes, needs_replace}"
COMMANDS = (
    Command(
        "collections", "list, change or share collections", _collections, _collections_arguments, _GROUPS, _COLLECTION
    ),
    Command("backup", "save the whole library in one file", _backup, _backup_arguments, _GROUPS, _CONTENTS),
    Command("restore", "make the library what it was at a backup", _restore, _restore_arguments, _GROUPS, _RESTORED),
)
