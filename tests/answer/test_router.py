import pytest

from h2o_pipeline import H2OTextGenerationPipeline, Library, ask
from h2o_pipeline.answer import Answer, Draft, Evidence, Question, stream_answer, stream_chat
from h2o_pipeline.errors import SettingError
from h2o_pipeline.settings import AnswerSettings, LibrarySettings
from tests.generation.scripting import make_pipeline, says
from tests.models import REAL_TEXT, SMALL

QUESTION = "When was the lighthouse on Gull Rock built?"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with Library(LibrarySettings(home=tmp_path_factory.mktemp("home"))) as library:
        library.collection().add_text("The lighthouse on Gull Rock was built in 1871.", "lighthouse.txt")
        library.collection().add_text("The bakery closes on Mondays.", "bakery.txt")
        yield library


def test_the_evidence_comes_first_then_the_draft_then_the_cited_answer(library):
    evidence, *drafts, answer = stream_answer(QUESTION, library.collection(), make_pipeline())
    assert (type(evidence), {type(draft) for draft in drafts}, type(answer)) == (Evidence, {Draft}, Answer)
    assert "".join(draft.text for draft in drafts).strip() == answer.answer
    assert answer.found and answer.passages[0].text == evidence.passages[0].text
    assert answer.sentences[0].citations[0].document == "lighthouse.txt"


def test_without_a_reader_a_draft_that_no_passage_backs_is_still_refused(library):
    model, settings = make_pipeline(**says("It is 40 metres tall.")), AnswerSettings(reader="none")
    answer = ask("How tall is the lighthouse on Gull Rock?", library.collection(), model, settings)
    assert (answer.found, answer.kind, answer.answer) == (False, "refused", "The documents don't say.")


def test_in_a_context_of_400_less_evidence_is_read_and_none_is_lost_unsaid(library):
    long = library.collection("Long", create=True)
    long.add_text(REAL_TEXT, "licence.txt")
    draft = says("Each Contributor grants You a patent license.")
    model = H2OTextGenerationPipeline.from_pretrained(SMALL, "tuned", context_length=400, **draft)
    answer = ask(
        "What licenses does each Contributor grant?", long, model, AnswerSettings(excerpt_words=0, reader="none")
    )
    assert answer.kind == "written" and "left out" in answer.notes[0]


def test_only_the_chosen_documents_are_read(library):
    answer = ask(Question(QUESTION, documents=["bakery.txt"]), library.collection(), make_pipeline())
    assert {passage.document for passage in answer.passages} == {"bakery.txt"}


def test_an_empty_collection_says_so_without_the_model(library):
    answer = ask(QUESTION, library.collection("Empty", create=True), model=None)
    assert (answer.answer, answer.found, answer.passages) == ("The documents don't say.", False, ())
    with pytest.raises(SettingError, match="empty"):
        ask(" ", library.collection(), model=None)


def test_a_plain_chat_remembers_and_says_when_it_was_cut_off():
    history = [{"role": "user", "content": "My cat is called Bruno."}, {"role": "assistant", "content": "Nice name."}]
    *_, answer = stream_chat(Question("What is my cat called?", history), make_pipeline())
    assert "Bruno" in answer.answer
    *_, answer = stream_chat("Tell a story.", make_pipeline(), AnswerSettings(max_new_tokens=3))
    assert "cut off" in answer.notes[0]
