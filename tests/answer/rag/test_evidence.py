"""What a model of the default's size is given to read. The search models are real; the small model stands in for it."""

import pytest

from h2o_pipeline import Library
from h2o_pipeline.answer import Question
from h2o_pipeline.answer.rag import answering, evidence
from h2o_pipeline.answer.rag.follow_ups import Asked
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.documents import Place
from h2o_pipeline.generation.text_model import StoppableModel
from h2o_pipeline.library import Passage
from h2o_pipeline.settings import LibrarySettings
from tests.generation.scripting import make_pipeline, says

DOCUMENTS = {
    "kettle.txt": "The Nimbus kettle holds 1.7 litres. The price of the Nimbus kettle is 39 euros.",
    "flask.txt": "The Nimbus flask holds half a litre, and a kettle fills it.",
    "toaster.txt": "The Solis toaster has two slots. The price of the Solis toaster is 54 euros.",
}
FIRST = "How much does the Nimbus kettle hold?"
CHAT = [{"role": "user", "content": FIRST}, {"role": "assistant", "content": "It holds 1.7 litres."}]


class Medium(StoppableModel):
    parameters = 2.5e9

    def __init__(self, draft="No idea."):
        super().__init__(make_pipeline())
        self.draft, self.briefs = draft, []

    def stream(self, prompt, **options):
        last = prompt[-1]["content"]
        self.briefs += [last] * ("Question: " in last)
        return super().stream("Go.", **options | says(self.draft))


@pytest.fixture
def shelf(tmp_path):
    with Library(LibrarySettings(home=tmp_path)) as library:
        for name, text in DOCUMENTS.items():
            library.collection().add_text(text, name)
        yield library.collection()


def first_brief(question, shelf, rewritten=""):
    request = Request(question, shelf, model := Medium())
    list(
        answering.look_up(
            request, Asked(rewritten or question.text), evidence.search(question.text, request), "look_up"
        )
    )
    return model.briefs[0]


def test_a_follow_up_on_the_same_passage_starts_with_all_the_excerpts_that_were_just_read(shelf):
    excerpts = first_brief(Question(FIRST), shelf).partition("Question: ")[0]
    later = first_brief(Question("And its price?", CHAT), shelf, "What is the price of the Nimbus kettle?")
    assert DOCUMENTS["kettle.txt"] in excerpts and later.startswith(excerpts)
    assert later.count(DOCUMENTS["kettle.txt"]) == 1


def test_a_follow_up_reads_nothing_of_a_document_that_has_been_unticked_or_removed(shelf):
    question, rewritten = Question("And its price?", CHAT, ["kettle.txt"]), "What is the price of the Nimbus kettle?"
    assert "flask" not in first_brief(question, shelf, rewritten)
    shelf.remove("kettle.txt")
    assert "39 euros" not in first_brief(Question("And its price?", CHAT), shelf, rewritten)


def test_earlier_excerpts_keep_their_order_whatever_their_new_ranks(shelf):
    a, b, c = (Passage("notes.txt", text, score, Place()) for text, score in (("Aa.", 3), ("Bb.", 2), ("Cc.", 1)))
    brief = Brief("Why?", (b, c, a), earlier=(a, b))
    text = brief.messages("", Request(Question("Why?"), shelf, Medium()))[-1]["content"]
    assert [line for line in text.splitlines() if line.endswith(".")] == ["Bb.", "Aa.", "Cc."]
    assert "Aa." not in brief.best_alone().messages("", Request(Question("Why?"), shelf, Medium()))[-1]["content"]


@pytest.mark.parametrize(
    ("context", "shown"),
    [("pay-rules > Pay Rules > Overtime", "Pay Rules > Overtime"), ("pay-rules-2024 > Pay Rules",) * 2],
)
def test_a_files_name_is_left_out_only_where_its_title_says_as_much(shelf, context, shown):
    brief = Brief("Why?", (Passage("a.md", "Text.", 1, Place(), context),))
    assert brief.messages("", Request(Question("Why?"), shelf, Medium()))[-1]["content"].startswith(f"[{shown}]\n")


@pytest.mark.parametrize(
    ("question", "sureness", "draft", "calculates"),
    [
        ("How much is the Nimbus kettle?", 0.9, "The price of the Nimbus kettle is 39 euros.", False),
        ("How much is the Nimbus kettle?", 0.6, "The price of the Nimbus kettle is 39 euros.", True),
        ("How much are three Nimbus kettles?", 0.9, "The price of the Nimbus kettle is 39 euros.", True),
        ("How much dearer is the toaster than the kettle?", 0.9, "The toaster is 15 euros dearer.", True),
    ],
)
def test_the_calculator_is_spared_only_a_figure_that_is_stated(
    shelf, monkeypatch, question, sureness, draft, calculates
):
    calls, request = [], Request(Question(question), shelf, Medium(draft=draft))
    monkeypatch.setattr(answering, "calculate", lambda *given: calls.append(given))
    monkeypatch.setattr(Brief, "sureness", lambda *_: sureness)
    list(answering.look_up(request, Asked(question), evidence.search(question, request), "calculate"))
    assert bool(calls) == calculates
