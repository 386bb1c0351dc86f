"""Turns as the page saves them, made without a model."""

from h2o_pipeline.answer import Answer, Citation, Sentence
from h2o_pipeline.answer.types import Timings
from h2o_pipeline.server.ui.provenance import mentions
from h2o_pipeline.server.ui.turns import Exchange, from_turn


def answered(collection, cited, *found, question="What does it say?"):
    """It quotes one document, and lists a passage of each of the others."""
    passages = tuple(collection.opening(name) for name in (cited, *found))
    text = passages[0].text
    sentence = Sentence(text, True, (Citation(cited, None, text),))
    answer = Answer(question, text, True, passages, (sentence,), Timings(0, None, 0))
    return Exchange(question, collection=collection.id, answer=answer)


def plain(question, reply):
    return Exchange(question, "chat", answer=Answer(question, reply, False, (), (), Timings(0, None, 0), kind="chat"))


def save(user, chat, collection, exchange, at=None, shown=True):
    earlier = [from_turn(turn) for turn in user.chats.load(chat)][:at]
    drawn_on = mentions(exchange, collection.documents(), earlier)
    user.chats.append(chat, exchange.as_turn(), at=at, mentions=drawn_on, shown=shown)
