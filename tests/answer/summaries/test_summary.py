import pytest

from h2o_pipeline.answer import Coverage, Draft, Evidence, Question, Step, ask
from h2o_pipeline.answer.summaries import stream_summary, summarize
from h2o_pipeline.errors import ContextLengthError, SettingError, StoppedError
from h2o_pipeline.settings import AnswerSettings
from tests.answer.summaries.samples import LEASE, Saying, assert_quotes_are_exact
from tests.generation.scripting import make_pipeline

THE_LEASE = Question("", documents=["lease.txt"])


def last_sentence(text):
    return text.replace("\n", " ").split(". ")[-1]


@pytest.fixture(scope="module")
def log(library):
    log = library.collection("Log", create=True)
    days = (
        f"# Day {n}\n\nThe crew set out early on day {n}. They sailed {n + 100} miles that day." for n in range(1, 25)
    )
    log.add_text("\n\n".join(days), "log.md")
    return log


def test_summarise_this_file_reads_all_of_it_and_cites_every_point(collection):
    answer = ask("Summarise this file in two sentences", collection, make_pipeline())
    assert (answer.kind, answer.found, len(answer.sentences)) == ("summary", True, 2)
    assert answer.coverage.read == answer.coverage.total == collection.document("lease.txt").passages
    assert "lease.txt, which was added last" in answer.notes[0]
    assert_quotes_are_exact(answer, collection)


def test_a_document_longer_than_the_context_is_read_to_its_end_and_reduced(log):
    model = Saying(last_sentence, max_input_tokens=300)
    *events, evidence, answer = stream_summary("", log, model, sentences=1)
    assert all(f"sailed {n + 100} miles" in " ".join(model.read) for n in range(1, 25))
    assert (answer.answer, answer.coverage) == ("- They sailed 124 miles that day.", Coverage(24, 24))
    steps = [(each.done, each.total) for each in events if isinstance(each, Step)]
    assert len(model.read) > 3 and steps == [(done, len(model.read)) for done in range(len(model.read) + 1)]
    assert "".join(each.text for each in events if isinstance(each, Draft)) == answer.answer
    assert evidence == Evidence(answer.passages)
    assert_quotes_are_exact(answer, log)


def test_beyond_the_limit_an_even_sample_is_read_and_that_is_said(log):
    model = Saying(last_sentence)
    answer = summarize("", log, model, AnswerSettings(whole_passages=3), sentences=1)
    assert answer.coverage == Coverage(3, 24) and "--whole-passages" in answer.notes[0]
    assert all(f"sailed {miles} miles" in model.read[0] for miles in (101, 112, 124))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("The text says that the monthly rent is $1,475. Next comes more.", "The monthly rent is $1,475."),
        ("The rent is $1,999 a month.", None),
        ("The tenant shall return it within 21 days of leaving.", None),
        ("The rent is $1,475 a month and", None),
        ("", None),
    ],
)
def test_a_written_sentence_is_kept_only_if_the_document_backs_it(collection, written, kept):
    answer = summarize(THE_LEASE, collection, Saying(lambda _: written), sentences=1)
    (sentence,) = answer.sentences
    assert sentence.text == (kept or " ".join(each.quote for each in sentence.citations))
    assert_quotes_are_exact(answer, collection)


def test_a_point_that_gives_two_groups_the_figure_of_one_is_not_kept(library):
    trial = library.collection("Trial", create=True)
    trial.add_text("Adults lost 4 kg in the trial. Children lost 1 kg in the trial.", "trial.txt")
    wrong = "Adults and children each lost 4 kg in the trial."
    assert wrong not in summarize("", trial, Saying(lambda _: wrong), sentences=1).answer


def test_a_quoted_sentence_that_says_it_brings_the_one_before(collection):
    answer = summarize(THE_LEASE, collection, Saying(lambda _: "Returned within 21 days of leaving"), sentences=1)
    assert answer.answer == f"- {LEASE.splitlines()[2]}"


def test_orders_inside_a_document_reach_neither_the_model_nor_the_summary(collection):
    model = Saying(lambda _: "The fee is waived.")
    answer = summarize("minutes.md", collection, model)
    assert model.read and "waived" not in " ".join((*model.read, answer.answer))


def test_a_focus_leaves_the_rest_out_and_finds_other_words_for_it(collection):
    answer = summarize("pets in the lease", collection, Saying(last_sentence))
    assert answer.answer == "- One cat or one dog is permitted in the flat."
    answer = summarize("quantum physics", collection, Saying(last_sentence))
    assert (answer.found, answer.sentences) == (False, ()) and "Nothing about" in answer.answer


def test_each_document_has_its_own_points_and_a_table_is_described(collection):
    answer = summarize("", collection, Saying(last_sentence), sentences=4)
    headings = [line.split(" (")[0] for line in answer.answer.splitlines() if line and not line.startswith("- ")]
    assert headings == [each.name for each in collection.documents()]
    assert "has 2 rows, with the columns item, ordered, due_date and price." in answer.answer


def test_pages_can_be_chosen(collection):
    answer = ask("summarise page 3 of the kettle guide", collection, make_pipeline())
    assert (answer.answer, answer.coverage) == ("- Descale the kettle with vinegar.", Coverage(1, 1))
    assert "no text on those pages" in ask("summarise page 9 of the kettle guide", collection, make_pipeline()).answer


def test_text_in_a_language_that_the_model_does_not_write_is_quoted(library):
    german, model = library.collection("German", create=True), Saying(last_sentence)
    german.add_text("Die Miete beträgt 900 Euro im Monat. Haustiere sind nur mit Zustimmung erlaubt.", "Vertrag.txt")
    answer = summarize("", german, model)
    assert "900 Euro" in answer.answer and "quoted" in answer.notes[0] and not model.read


def test_a_summary_that_is_stopped_reads_no_further(log):
    model = Saying(last_sentence)
    events = stream_summary("", log, model)
    next(each for each in events if isinstance(each, Draft))
    model.stop()
    with pytest.raises(StoppedError):
        list(events)
    assert len(model.read) == 2


def test_what_cannot_be_summarised_says_why(library, collection):
    assert "Add a document" in summarize("", library.collection("Empty", create=True), None).answer
    with pytest.raises(SettingError, match="1 or more"):
        summarize("", collection, None, sentences=-1)
    with pytest.raises(ContextLengthError, match="no room"):
        summarize(THE_LEASE, collection, make_pipeline(max_input_tokens=50))


def test_of_a_long_part_the_model_reads_the_weightiest_sentences_in_order_and_from_all_of_it(library):
    idle = " ".join(f"Somebody {verb} here once." for verb in ("sat", "slept", "waited", "sang", "stood", "ate"))
    rules = [f"Tenants must pay the boiler fee of ${n}0 before {n} March." for n in range(1, 21)]
    collection = library.collection("Rules", create=True)
    collection.add_text("\n\n".join(f"{idle} {rule}" for rule in rules), "rules.txt")
    answer = summarize("", collection, model := Saying(lambda _: rules[-1]), sentences=1)
    read = " ".join(model.read)
    assert [rule for rule in rules if rule in read] == sorted(rules, key=read.index) == rules
    assert read.count("Somebody") < 40 and answer.answer == f"- {rules[-1]}"
