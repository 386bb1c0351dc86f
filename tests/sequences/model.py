"""What a library should hold after any ordinary actions, with no storage in it. No two texts are alike."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

_arrivals = count()


@dataclass
class Account:
    name: str
    password: str | None  # None while it is closed
    keys: set = field(default_factory=set)


@dataclass
class Shelf:
    keeper: int
    private: bool
    built_in: bool  # it is made when it is first needed
    open: bool = False


@dataclass
class Document:
    shelf: int
    text: str
    file: str | None = None  # its name in the watched folder


@dataclass
class Turn:
    parent: int | None
    text: str | None  # None once it is erased
    quotes: set
    lists: set


@dataclass
class Chat:
    person: int
    turns: list = field(default_factory=list)
    heads: list = field(default_factory=list)  # the last turn that is shown, and those that were before it
    unticked: set = field(default_factory=set)

    def way(self, head=None):
        way, at = [], (self.heads or [None])[-1] if head is None else head
        while at is not None:
            way, at = [at, *way], self.turns[at].parent
        return way


@dataclass
class Model:
    owner: int
    accounts: dict = field(default_factory=dict)
    shelves: dict = field(default_factory=dict)
    documents: dict = field(default_factory=dict)
    chats: dict = field(default_factory=dict)
    left_out: set = field(default_factory=set)  # names and texts of watched files
    former: dict = field(default_factory=dict)  # deleted shelves, as they were last

    def sees(self, person, shelf):
        return not self.shelves[shelf].private or self.shelves[shelf].keeper == person

    def on(self, shelf):
        return [key for key, each in self.documents.items() if each.shelf == shelf]

    def turns(self):
        return [turn for chat in self.chats.values() for turn in chat.turns]

    def quoting(self, documents):
        return sum(bool(turn.text and turn.quotes & set(documents)) for turn in self.turns())

    def delete(self, document):
        """Rule 1: only this erases an answer, and only one that quotes the document."""
        del self.documents[document]
        for turn in self.turns():
            turn.text = None if document in turn.quotes else turn.text
            turn.lists.discard(document)

    def take_from_folder(self, document):
        """Rule 2: what was deleted or replaced by hand does not come back."""
        if (held := self.documents[document]).file:
            self.left_out |= {held.file, held.text}
            held.file = None

    def delete_shelf(self, shelf):
        for document in self.on(shelf):
            self.delete(document)
        self.former[shelf] = self.shelves.pop(shelf)

    def remove_account(self, person):
        for shelf, each in list(self.shelves.items()):
            if each.keeper == person and each.private:
                self.delete_shelf(shelf)
            elif each.keeper == person:
                each.keeper = self.owner
        self.chats = {key: chat for key, chat in self.chats.items() if chat.person != person}
        del self.accounts[person]

    def follow(self, shelf, files):
        known = {each.file: each for each in self.documents.values() if each.file}
        for name in files.keys() & known.keys():
            known[name].text = files[name]
            self.left_out -= {name, files[name]}
        for name in files.keys() - known.keys():
            moved = [each for each in known.values() if each.text == files[name]]
            if self.left_out & {name, files[name]}:
                self.left_out |= {name, files[name]}
            elif moved:
                moved[0].file = name
            else:
                self.documents[f"{files[name]} {next(_arrivals)}"] = Document(shelf, files[name], name)
        for key, each in list(self.documents.items()):
            if each.file and each.file not in files:
                self.delete(key)

    def work(self):
        """All that a restore must not take away unasked."""
        return {
            *self.accounts,
            *(key for key, each in self.shelves.items() if not each.built_in),
            *((each.shelf, each.text) for each in self.documents.values()),
            *self.chats,
            *((key, at) for key, chat in self.chats.items() for at in range(len(chat.turns))),
            *(
                (key, at, turn.text)
                for key, chat in self.chats.items()
                for at, turn in enumerate(chat.turns)
                if turn.text
            ),
        }

    def restored(self, backup):
        """Rule 3: the backup's content, and nobody's access wider than it is now."""
        after = deepcopy(backup)
        after.left_out = self.left_out
        after.former = self.former | {key: each for key, each in self.shelves.items() if key not in after.shelves}
        for person, account in after.accounts.items():
            after.accounts[person] = self.accounts.get(person) or Account(account.name, None)
        for key, shelf in after.shelves.items():
            last = self.shelves.get(key) or self.former[key]
            shelf.private, shelf.open = shelf.private or last.private, shelf.open and last.open
            shelf.keeper = last.keeper if key in self.shelves and last.keeper in after.accounts else shelf.keeper
        for key in after.chats.keys() & self.chats.keys():
            after.chats[key].unticked = self.chats[key].unticked
        return after
