"""`users` and `keys`. A running server follows them from its next request."""

import argparse
import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from h2o_pipeline.cli.arguments import Command, add_yes_option, confirmed, open_library, report
from h2o_pipeline.errors import LibraryError, SettingError
from h2o_pipeline.progress import log
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.accounts import Accounts


@contextmanager
def _accounts(settings: Settings) -> Iterator["Accounts"]:
    from h2o_pipeline.accounts import Accounts

    with open_library(settings) as library:
        yield Accounts(library)


def _users_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "add", "passwd", "remove"))
    parser.add_argument("name", nargs="?", metavar="NAME", help="the first account is the owner's")
    parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
    add_yes_option(parser)


def _users(arguments: argparse.Namespace, settings: Settings) -> int:
    action, name = arguments.action, arguments.name
    if (name is None) != (action == "list"):
        raise SettingError(f"Write `h2o-pipeline users {action}{'' if action == 'list' else ' NAME'}`.")
    with _accounts(settings) as accounts:
        if action == "list":
            for person in accounts.people():
                report(arguments, {"user": person.name, "role": person.role}, f"{person.name}  ({person.role})")
            for person in accounts.closed():
                record = {"user": person.name, "role": person.role, "status": "closed"}
                report(arguments, record, f"{person.name}  ({person.role}, closed)")
            return 0
        if action == "add":
            accounts.require_free(name)  # before the password is asked for
            person = accounts.add(name, _password(arguments))
        elif action == "passwd":
            person = accounts.person(name)
            accounts.set_password(name, _password(arguments))
        else:
            person = accounts.person(name)
            if not confirmed(arguments, accounts.preview_removal(name)):
                return 1
            accounts.remove(name)
        status = {"add": "added", "passwd": "updated", "remove": "removed"}[action]
        record = {"user": person.name, "role": person.role, "status": status}
        report(arguments, record, f"{status}  {person.name}  ({person.role})")
        if person.role == "owner" and action != "passwd":
            log.info("On loopback, the page %s needs a login.", "now" if action == "add" else "no longer")
    return 0


def _password(arguments: argparse.Namespace) -> str:
    if arguments.password_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise SettingError("There is no terminal to ask for the password. Pipe it in, with --password-stdin.")
    try:
        if (password := getpass.getpass("Password: ")) == getpass.getpass("The same again: "):
            return password
    except EOFError:
        raise SettingError("No password was given, so nothing was changed.") from None
    raise SettingError("The two passwords differ, so nothing was changed. Try again.")


def _keys_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "create", "revoke"))
    parser.add_argument("name", nargs="?", metavar="NAME|ID", help="an account, the owner by default; a key's id")
    parser.add_argument("--label", default="", metavar="TEXT", help="what the new key is for")


def _keys(arguments: argparse.Namespace, settings: Settings) -> int:
    action, name = arguments.action, arguments.name
    with _accounts(settings) as accounts:
        if action == "revoke":
            if name is None:
                raise SettingError("Write `h2o-pipeline keys revoke ID`. `h2o-pipeline keys` lists the ids.")
            key_id = accounts.keys.revoke(name)
            report(arguments, {"id": key_id, "status": "revoked"}, f"revoked  {key_id}")
        elif action == "create":
            person = accounts.owner() if name is None else accounts.person(name)
            if person in accounts.closed():
                raise LibraryError(f"{person.name}'s account is closed. Reopen it with `h2o-pipeline users passwd`.")
            key = accounts.keys.create(person, arguments.label)
            report(arguments, {"id": accounts.keys.id_of(key), "user": person.name, "key": key}, key)
            log.info("Keep it now: only its hash is stored.")
        else:
            for one in accounts.keys.list(None if name is None else accounts.person(name)):
                record = {"id": one.id, "user": one.person, "label": one.label, "created": one.created.isoformat()}
                report(
                    arguments,
                    record,
                    f"{one.id}  {one.person or '(owner)'}  {one.created:%Y-%m-%d}  {one.label}".strip(),
                )
    return 0


_USER = "{user, role, status?}"
_KEY = "{id, user, label, created}, {id, user, key} or {id, status}"
COMMANDS = (
    Command(
        "users", "list, add or remove accounts, or change a password", _users, _users_arguments, ("library",), _USER
    ),
    Command("keys", "list, create or revoke API keys", _keys, _keys_arguments, ("library",), _KEY),
)
