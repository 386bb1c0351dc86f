import threading

from h2o_pipeline.generation.text_model import StoppableModel
from tests.generation.scripting import make_pipeline, says

ENDLESS = {"max_new_tokens": 4000, "ignore_eos": True}


def test_a_stop_from_another_thread_ends_the_reply_that_is_being_read():
    model = StoppableModel(make_pipeline())
    reply = model.stream("Count.", **ENDLESS)
    next(iter(reply))
    threading.Thread(target=model.stop).start()
    list(reply)
    assert [report.finish_reason for report in model.reports] == ["cancelled"]


def test_a_reply_after_the_stop_never_reaches_the_model_and_others_go_on():
    model = StoppableModel(pipeline := make_pipeline())
    model.stop()
    reply = model.stream("Count.", **ENDLESS)
    assert list(reply) == []
    assert (reply.report.finish_reason, reply.report.completion_tokens) == ("cancelled", 0)
    assert "".join(StoppableModel(pipeline).stream("Hello", **says("Still here."))) == "Still here."
