from contextlib import ExitStack

import pytest

from h2o_pipeline.errors import H2OError
from h2o_pipeline.server.queue import MOST_WAITING, RequestQueue


def test_those_who_wait_move_up_in_the_order_in_which_they_came():
    queue = RequestQueue(at_once=2)
    with ExitStack() as first, ExitStack() as others:
        first.enter_context(queue.joined("a"))
        for name in "bcd":
            others.enter_context(queue.joined(name))
        assert [queue.place(name) for name in "abcd"] == [0, 0, 1, 2]
        first.close()
        assert [queue.place(name) for name in "abcd"] == [0, 0, 0, 1]


def test_visitors_get_one_place_each_and_cannot_lock_the_owner_out():
    queue = RequestQueue(at_once=1)
    with ExitStack() as stack:
        for visitor in range(1 + MOST_WAITING):
            stack.enter_context(queue.joined(object(), visitor))
        with pytest.raises(H2OError, match="Another of your questions"):
            stack.enter_context(queue.joined(object(), 0))
        with pytest.raises(H2OError, match="Too many questions"):
            stack.enter_context(queue.joined(object(), 99))
        stack.enter_context(queue.joined("owner"))
        assert queue.place("owner") == MOST_WAITING + 1
