from h2o_pipeline.accounts import Turn
from h2o_pipeline.answer import Answer, Citation, Grid, Sentence
from h2o_pipeline.answer.types import Timings
from h2o_pipeline.documents import Place
from h2o_pipeline.library import Passage
from h2o_pipeline.server.ui.turns import Exchange, TextLine, from_turn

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
)


def test_an_answer_is_cut_into_lines_list_items_and_its_sentences():
    lines = Exchange("What is ripe?", answer=ANSWER).lines
    assert lines == [TextLine(("a.pdf",), False), TextLine(("", BACKED, " ", UNBACKED, ""), True)]


def test_steps_keep_their_numbers_and_code_its_lines_while_it_is_still_written():
    lines = Exchange("How?", draft="Do this:\n2. Run it.\n```sh\nmake\n  - all").lines
    assert [(line.number, line.code) for line in lines] == [("", None), ("2.", None), ("", "make\n  - all")]


def test_a_saved_turn_comes_back_whole_with_the_places_of_its_citations():
    loaded = from_turn((exchange := Exchange("What is ripe?", "extract", 7, answer=ANSWER)).as_turn())
    assert loaded == exchange and loaded.citations[0].place == PLACE


def test_a_turn_that_cannot_be_read_keeps_its_question_and_says_so():
    loaded = from_turn(Turn("What is ripe?", {"mode": "sing"}))
    assert loaded.question == "What is ripe?" and "another release" in loaded.problem
