"""Made `format_2.zip`: a home and a backup as the first release of format 2 wrote them, and what it read back.

git worktree add ../old c352181 && PYTHONPATH=../old:tests/released python tests/released/write_format_2.py
"""

import json
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from h2o_pipeline.accounts import Accounts
from h2o_pipeline.answer import Question, extract
from h2o_pipeline.labels import Taxonomy
from h2o_pipeline.library import Library
from h2o_pipeline.settings import LibrarySettings, Settings

PASSWORD = "correct horse"
QUESTION = "deadlines"


def people(library):
    """What each account sees and has saved."""
    accounts, seen = Accounts(library), {}
    for person in accounts.people():
        user = accounts.desk(person)
        chats = {
            chat.title: [[turn.question, turn.reply] for turn in user.chats.load(chat.id)] for chat in user.chats.list()
        }
        documents = {view.name: [each.name for each in user.read(view.name).documents()] for view in user.collections()}
        seen[person.name] = [person.role, chats, documents]
    return seen


def labels(home):
    with Taxonomy(Settings(library=LibrarySettings(home))) as taxonomy:
        return [each.concept.label for each in taxonomy.label("I can weld steel.", k=1)]


def write(files, out):
    format_1 = import_module("write_format_1")
    format_1.write(files, out)
    (files / "crafts.csv").write_text("label,synonyms\nwelding,weld steel\nbaking,bake bread\n")
    with Taxonomy(Settings(library=LibrarySettings(out / "home"))) as taxonomy:
        taxonomy.load(files / "crafts.csv")
    with Library(LibrarySettings(out / "home")) as library:
        accounts = Accounts(library)
        _, bob = (accounts.add(name, PASSWORD) for name in ("ann", "bob"))
        user, key = accounts.desk(bob), accounts.keys.create(bob)
        library.imports.wait(user.paste("MyData", "The rent is due by 3 May 2030.", "lease.txt"))
        answer = extract(Question(QUESTION), user.read("MyData"), None)
        turn = import_module("h2o_pipeline.ui.exchange").Exchange(QUESTION, "extract", answer=answer).as_turn()
        user.chats.append(user.chats.create("Lease", "MyData"), turn, {"MyData": ["lease.txt"]})
        library.backup(out / "backup.zip")
        read = {"documents": format_1.contents(library), "people": people(library), "answer": answer.to_json()}
    (out / "contents.json").write_text(json.dumps(read | {"key": key, "labels": labels(out / "home")}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as files, tempfile.TemporaryDirectory() as out:
        write(Path(files), Path(out))
        shutil.make_archive(str(Path(__file__).with_name("format_2")), "zip", out)
