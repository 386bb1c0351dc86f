from h2o_pipeline.accounts import Turn
from h2o_pipeline.answer import Answer, Citation, Grid, Sentence
from h2o_pipeline.answer.layout import Item, Items, Paragraph
from h2o_pipeline.answer.types import Point, Series, Timings
from h2o_pipeline.documents import Place
from h2o_pipeline.library import Passage
from h2o_pipeline.server.ui.turns import Exchange, from_turn, history

PLACE = Place(2, boxes=((0.1, 0.2, 0.3, 0.4),))
BACKED = Sentence("Pears are ripe.", True, (Citation("a.pdf", 2, "ripe pears", PLACE),))
UNBACKED = Sentence("Plums fly.", False)
ANSWER = Answer(
    "What is ripe?",
    "a.pdf\n\n- Pears are ripe. Plums fly.\n",
    True,
    (Passage("a.pdf", "We have ripe pears.", 0.5, PLACE),),
    (BACKED, UNBACKED),
    Timings(0.1, None, 0.2),
    table=Grid(("fruit",), (("pears",),)),
    series=(Series("Pears, by day", "kg", (Point("Monday", 2, "2 kg", 1.0), Point("Friday", None, "", 5.0)), 1.5),),
)


def test_an_answer_is_cut_into_lines_list_items_and_its_sentences():
    blocks = Exchange("What is ripe?", answer=ANSWER).blocks
    assert blocks == [Paragraph(("a.pdf",)), Items([Item("", [Paragraph((BACKED, " ", UNBACKED))])])]


def test_a_draft_looks_as_its_answer_will():
    assert Exchange("How?", draft="## Fees\n**Late** fees").blocks == [Paragraph(("Fees",)), Paragraph(("Late fees",))]


def test_a_draft_that_a_failure_cut_short_is_called_unchecked():
    assert "not checked" in Exchange("How?", draft="It is", problem="The answer failed.").stop_note


def test_a_saved_turn_comes_back_whole_with_the_places_of_its_citations():
    loaded = from_turn((exchange := Exchange("What is ripe?", "extract", 7, answer=ANSWER)).as_turn())
    assert loaded == exchange and loaded.citations[0].place == PLACE


def test_a_turn_that_cannot_be_read_keeps_its_question_and_says_so():
    loaded = from_turn(Turn("What is ripe?", {"mode": "sing"}))
    assert loaded.question == "What is ripe?" and "another release" in loaded.problem


def test_a_follow_up_can_refer_to_a_question_whose_answer_was_erased_but_not_to_one_that_failed():
    told = history([Exchange("Harbor's excess?", erased=True), Exchange("Why?", problem="It failed.")])
    assert [each["content"] for each in told] == ["Harbor's excess?", "This answer was erased with its document."]
