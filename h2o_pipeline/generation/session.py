"""Conversations in the manner of LMDeploy's Hugging Face wrapper."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from h2o_pipeline.errors import SessionError, SettingError
from h2o_pipeline.generation.stream import Stream
from h2o_pipeline.generation.text_model import Message, Report


class Session:
    """Holds text and token ids, and no model memory: the pool finds its cached prefix again at each turn."""

    _ids = itertools.count()

    def __init__(self) -> None:
        self._id = next(self._ids)
        self._message: list[list[str]] = []
        self._tokens: list[int] = []
        self._rounds = self._error = 0
        self._seed: int | None = None
        self._report: Report | None = None
        self._in_use = threading.Lock()

    @property
    def session_id(self) -> int:
        return self._id

    @property
    def message(self) -> list[list[str]]:
        """The `[query, answer]` pairs so far."""
        return [list(pair) for pair in self._message]

    @property
    def tokens(self) -> list[int]:
        return list(self._tokens)

    @property
    def step(self) -> int:
        """The tokens so far, the prompts' as well as the answers'."""
        return len(self._tokens)

    @property
    def nth_round(self) -> int:
        return self._rounds

    @property
    def error(self) -> int:
        """1 after a turn that was cancelled, failed or did not fit."""
        return self._error

    @property
    def report(self) -> Report | None:
        """Of the last finished turn."""
        return self._report

    def __repr__(self) -> str:
        return f"Session(session_id={self._id}, nth_round={self._rounds}, step={self.step}, error={self._error})"


def messages_with(session: Session, query: str) -> list[Message]:
    if session.nth_round != len(session.message):
        raise SettingError(f"Session {session.session_id} holds bare tokens from generate. Chat in a new session.")
    texts = [*itertools.chain.from_iterable(session.message), query]
    return [{"role": role, "content": text} for role, text in zip(itertools.cycle(["user", "assistant"]), texts)]


class Turn:
    """The right to change a session. Unless it is finished, the turn leaves the session in error."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.finished = False

    def seed(self, given: int | None) -> int | None:
        """The first round's seed decides the whole conversation."""
        session = self._session
        if session._rounds == 0:
            session._seed = given
        return None if session._seed is None else session._seed + session._rounds

    def finish(self, stream: Stream, query: str | None = None, remember: bool = True) -> None:
        session = self._session
        session._report = stream.report
        if remember:
            session._tokens = stream.prompt_ids + stream.token_ids
            session._message += [] if query is None else [[query, stream.text]]
            session._rounds += 1
        self.release()

    def fail(self) -> None:
        self._session._error = 1
        self.release()

    def release(self) -> None:
        if not self.finished:
            self.finished = True
            self._session._in_use.release()


@contextmanager
def turn_of(session: Session) -> Iterator[Turn]:
    if session.error:
        raise SessionError(f"Session {session.session_id} was cancelled, failed or is full. Start a new session.")
    if not session._in_use.acquire(blocking=False):
        raise SessionError(f"Session {session.session_id} is still answering. Read that answer to its end first.")
    turn = Turn(session)
    try:
        yield turn
    except SettingError:  # a wrong argument has changed nothing
        turn.release()
        raise
    finally:
        if not turn.finished:
            turn.fail()
