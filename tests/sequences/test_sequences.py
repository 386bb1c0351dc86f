"""Seeded sequences of ordinary actions on a real library, held to `model.py`. No language model runs."""

import shutil
import tempfile
import threading
from copy import deepcopy
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from h2o_pipeline.accounts import Accounts, logins
from h2o_pipeline.errors import LibraryError
from h2o_pipeline.library.storage import people
from h2o_pipeline.server.ui.turns import from_turn
from tests.accounts.helpers import CHEAP_HASH
from tests.library.conftest import tiny  # noqa: F401
from tests.library.helpers import open_library, write
from tests.sequences.model import Account, Chat, Document, Model, Shelf, Turn
from tests.server.ui.saving import answered, plain, save

PICK, FLAG = st.integers(0, 11), st.booleans()
NAMES = st.sampled_from(["a.txt", "b.txt", "../c.txt"])


def pick(things, at):
    return list(things)[at % len(things)]


class Sequences(RuleBasedStateMachine):
    def __init__(self, embedder, parent):
        super().__init__()
        self.folder, self.embedder = Path(tempfile.mkdtemp(dir=parent)), embedder
        self.numbers, self.files, self.backups, self.every_key = count(1000), {}, [], {}
        (self.folder / "watched").mkdir()
        self.open()
        self.model = Model(self.accounts.add("ann", "ann's first").id)
        self.model.accounts[self.model.owner] = Account("ann", "ann's first")
        self.note_new_shelves(self.model.owner)
        self.watched = self.library.collection().id
        # So that a short sequence has something to lose.
        self.add_account("bob")
        self.create_collection(1, private=False)
        self.change_a_watched_file("write", "a.txt", "b.txt")
        self.add(0, 0, "b.txt")
        self.ask(1, 0, 0, 1, "new chat")
        self.back_up()

    def open(self):
        self.library = open_library(self.folder / "home", self.embedder)
        self.accounts = Accounts(self.library)

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.folder)

    def fresh(self):
        return f"{next(self.numbers):09}"

    def user(self, person):
        return self.accounts.session_of(next(each for each in self.accounts.people() if each.id == person))

    def present(self):
        return [person for person, account in self.model.accounts.items() if account.password]

    def note_new_shelves(self, person):
        for view in self.user(person).collections():
            self.model.shelves.setdefault(view.id, Shelf(person, view.private, view.name in ("UserData", "MyData")))

    def held(self, shelf):
        """Each real document by its text."""
        collection = self.library.collection_by_id(shelf)
        return {collection.opening(each.name).text: each for each in collection.documents()}

    def real(self, document):
        each = self.model.documents[document]
        return self.held(each.shelf)[each.text]

    def upload(self, user, shelf, name):
        """As the page does, but on this thread."""
        text, collection = self.fresh(), user.write(user.name_of(shelf))
        collection.add_text(text, name)
        return text, self.library.imports.jobs(collection)[-1]

    def own_shelves(self):
        made = [(key, each) for key, each in self.model.shelves.items() if not each.built_in]
        return [(key, each, self.user(each.keeper)) for key, each in made if each.keeper in self.present()]

    @rule(who=PICK, where=PICK, name=NAMES)
    def add(self, who, where, name):
        person = pick(self.present(), who)
        shelf = pick([each for each in self.model.shelves if self.model.sees(person, each)], where)
        text, _ = self.upload(self.user(person), shelf, name)
        self.model.documents[text] = Document(shelf, text)

    def reachable(self):
        return [
            key for key, each in self.model.documents.items() if self.model.shelves[each.shelf].keeper in self.present()
        ]

    @precondition(lambda self: self.reachable())
    @rule(which=PICK, twice=FLAG)
    def replace(self, which, twice):
        held = self.model.documents[document := pick(self.reachable(), which)]
        user, name = self.user(self.model.shelves[held.shelf].keeper), self.real(document).name
        *older, (text, job) = [self.upload(user, held.shelf, name) for _ in range(1 + twice)]
        user.replace_namesake(job.id)
        self.model.take_from_folder(document)
        held.text = text
        for text, job in older:
            with pytest.raises(LibraryError):
                user.replace_namesake(job.id)
            self.model.documents[text] = Document(held.shelf, text)

    @precondition(lambda self: self.reachable())
    @rule(which=PICK)
    def delete(self, which):
        shelf = self.model.documents[document := pick(self.reachable(), which)].shelf
        user, name = self.user(self.model.shelves[shelf].keeper), self.real(document).name
        assert user.answers_quoting(user.name_of(shelf), name) == self.model.quoting([document])
        user.remove(user.name_of(shelf), name)
        self.model.take_from_folder(document)
        self.model.delete(document)

    @rule(how=st.sampled_from(["write", "rename", "unlink"]), name=NAMES, other=NAMES)
    def change_a_watched_file(self, how, name, other):
        path, target = (self.folder / "watched" / Path(each).name for each in (name, other))
        if how == "write" or path.name not in self.files:
            write(path, text := self.fresh())
            self.files[path.name] = text
        elif how == "unlink":
            path.unlink()
            del self.files[path.name]
        elif target.name not in self.files:
            path.rename(target)
            self.files[target.name] = self.files.pop(path.name)
        self.look_at_the_folder()

    def look_at_the_folder(self):
        (stop := threading.Event()).set()
        list(self.library.collection_by_id(self.watched).watch(self.folder / "watched", stop=stop))
        self.model.follow(self.watched, self.files)

    @rule(
        who=PICK,
        which=PICK,
        at=PICK,
        beside=PICK,
        how=st.sampled_from(["new chat", "next", "edit", "failed edit", "repeat"]),
    )
    def ask(self, who, which, at, beside, how):
        user, model = self.user(person := pick(self.present(), who)), self.model
        if not (seen := [key for key, each in model.documents.items() if model.sees(person, each.shelf)]):
            return
        own = [key for key, chat in model.chats.items() if chat.person == person]
        if how == "new chat" or not own:
            model.chats[key := user.chats.create()] = Chat(person)
        else:
            key = pick(own, at)
        chat, cited = model.chats[key], pick(seen, which)
        way, collection = chat.way(), self.library.collection_by_id(model.documents[cited].shelf)
        place = at % len(way) if way and how.endswith("edit") else None
        earlier = [chat.turns[each] for each in way[:place]]
        if how == "repeat" and earlier and earlier[-1].text:
            exchange = plain("Please write a limerick for my niece's birthday party", earlier[-1].text)
            same = [each.quotes for each in earlier if each.text == earlier[-1].text]
            turn = Turn(way[-1], exchange.text, set().union(*same), set())
        else:
            found = {pick(model.on(collection.id), beside)} - {cited}
            exchange = answered(collection, *(self.real(each).name for each in (cited, *found)))
            turn = Turn((way[:place] or [None])[-1], exchange.text, {cited}, found)
        shown = how != "failed edit" or place is None
        save(user, key, collection, exchange, place, shown)
        chat.turns.append(turn)
        chat.heads += [len(chat.turns) - 1] * shown

    def open_chats(self):
        return [(key, chat) for key, chat in self.model.chats.items() if chat.person in self.present()]

    @precondition(lambda self: self.open_chats())
    @rule(which=PICK, at=PICK, version=PICK)
    def show_another_version(self, which, at, version):
        key, chat = pick(self.open_chats(), which)
        at %= len(way := chat.way())
        versions = [index for index, each in enumerate(chat.turns) if each.parent == chat.turns[way[at]].parent]
        self.user(chat.person).chats.show_version(key, at, version % len(versions) + 1)
        chosen = pick(versions, version)
        chat.heads.append(next((head for head in reversed(chat.heads) if chosen in chat.way(head)), chosen))

    @precondition(lambda self: self.open_chats() and self.model.documents)
    @rule(which=PICK, document=PICK)
    def untick(self, which, document):
        (key, chat), document = pick(self.open_chats(), which), pick(self.model.documents, document)
        chats = self.user(chat.person).chats
        chats.set_unticked(key, chats.unticked(key) | {self.real(document).key})
        chat.unticked = chat.unticked & self.model.documents.keys() | {document}

    @rule(who=PICK, private=FLAG)
    def create_collection(self, who, private):
        self.user(person := pick(self.present(), who)).create_collection(f"Shelf {next(self.numbers)}", private)
        self.note_new_shelves(person)

    @rule(which=PICK, how=st.sampled_from(["share", "unshare", "open", "close", "rename", "delete"]))
    def change_a_collection(self, which, how):
        if not (own := self.own_shelves()):
            return
        key, shelf, user = pick(own, which)
        name = user.name_of(key)
        if how == "rename":
            user.rename_collection(name, f"Shelf {next(self.numbers)}")
        elif how == "delete":
            assert user.answers_quoting(name) == self.model.quoting(self.model.on(key))
            user.delete_collection(name)
            self.model.delete_shelf(key)
        elif how.endswith("share"):
            user.set_visibility(name, private=how == "unshare")
            shelf.private, shelf.open = how == "unshare", shelf.open and how == "share"
        elif not shelf.private:
            self.user(self.model.owner).set_visibility(name, open_to_visitors=how == "open")
            shelf.open = how == "open"

    @rule(name=st.sampled_from(["bob", "cy"]))
    def add_account(self, name):
        if name not in {each.name for each in (*self.accounts.people(), *self.accounts.closed())}:
            person = self.accounts.add(name, password := self.fresh()).id
            self.model.accounts[person] = Account(name, password)
            self.note_new_shelves(person)

    @rule(who=PICK, how=st.sampled_from(["password", "key", "revoke", "remove"]))
    def change_an_account(self, who, how):
        account = self.model.accounts[person := pick(self.model.accounts, who)]
        name = next(each.name for each in (*self.accounts.people(), *self.accounts.closed()) if each.id == person)
        if how == "password":
            self.accounts.set_password(name, password := self.fresh())
            account.password = password
            self.note_new_shelves(person)
        elif how == "key" and account.password:
            account.keys.add(key := self.accounts.keys.create(self.accounts.person(name)))
            self.every_key[key] = person
        elif how == "revoke" and account.keys:
            self.accounts.keys.revoke(account.keys.pop())
        elif how == "remove" and person != self.model.owner:
            self.accounts.remove(name)
            self.model.remove_account(person)

    @rule()
    def back_up(self):
        self.library.backup(file := self.folder / f"{len(self.backups)}.zip")
        self.backups.append((file, deepcopy(self.model)))

    @rule(which=PICK, replace=FLAG)
    def restore(self, which, replace):
        file, then = pick(self.backups, which)
        lost = self.model.work() - then.work()
        assert not lost or self.library.preview_restore(file).lost
        try:
            self.library.restore(file, replace=replace)
        except LibraryError:
            assert not replace and self.model != then
            return
        assert replace or not lost
        self.model = self.model.restored(then)
        self.nothing_is_lost_brought_back_or_opened()
        self.look_at_the_folder()

    @rule()
    def restart(self):
        self.library.close()
        self.open()
        self.look_at_the_folder()

    @invariant()
    def nothing_is_lost_brought_back_or_opened(self):
        model = self.model
        held = {shelf: self.held(shelf) for shelf in model.shelves}
        assert len(self.library.collections()) == len(held)
        for shelf, documents in held.items():
            assert sorted(documents) == sorted(model.documents[each].text for each in model.on(shelf))
        keys = {key: held[each.shelf][each.text].key for key, each in model.documents.items()}

        assert {each.id for each in self.accounts.people()} == set(self.present())
        for key, person in self.every_key.items():
            assert bool(self.accounts.keys.person(key)) == (
                person in model.accounts and key in model.accounts[person].keys
            )
        for person in self.present():
            user = self.user(person)
            with self.library.store.database.read() as db:
                assert logins.matches(model.accounts[person].password, people.by_id(db, person)["password"])
            seen = {view.id: view.open_to_visitors for view in user.collections()}
            assert seen == {key: each.open for key, each in model.shelves.items() if model.sees(person, key)}
            own = {key: chat for key, chat in model.chats.items() if chat.person == person}
            assert {each.id for each in user.chats.list()} == own.keys()
            for key, chat in own.items():
                assert user.chats.unticked(key) & set(keys.values()) == {
                    keys[each] for each in chat.unticked & keys.keys()
                }
                for at, saved in zip(chat.way(), map(from_turn, user.chats.load(key)), strict=True):
                    turn = chat.turns[at]
                    assert (saved.text or None) == turn.text
                    if turn.text:
                        assert {each.key for each in saved.cited.values()} == {
                            keys[each] for each in turn.quotes | turn.lists
                        }
                        assert len(saved.passages) == (saved.mode == "ask") + len(turn.lists)


def test_no_sequence_of_ordinary_actions_loses_work_or_widens_access(tiny, tmp_path, full, monkeypatch):  # noqa: F811
    monkeypatch.setattr(logins, "COST", CHEAP_HASH)
    # It does not shrink a failure, which would take minutes.
    in_memory = Path("/dev/shm")  # each action waits for the disk several times
    parent = in_memory if in_memory.is_dir() else tmp_path
    chosen = settings(max_examples=2_000 if full else 12, stateful_step_count=15, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Sequences(tiny, parent), settings=chosen)
