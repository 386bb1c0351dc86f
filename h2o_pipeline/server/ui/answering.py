"""One answer in the making. It has a thread of its own, so that it can be shown, and stopped, at any moment."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from h2o_pipeline.accounts import UserSession
from h2o_pipeline.answer import Answer, Draft, Event, Evidence, Question, Step, stream_answer, stream_chat
from h2o_pipeline.answer.summaries import stream_extract, stream_summary
from h2o_pipeline.errors import H2OError, ModelError, StoppedError, first_line
from h2o_pipeline.generation.text_model import Message, TextModel
from h2o_pipeline.progress import log
from h2o_pipeline.server.models import Models
from h2o_pipeline.server.runner import Runner
from h2o_pipeline.server.ui.turns import Exchange
from h2o_pipeline.settings import AnswerSettings

_WAYS = {"ask": stream_answer, "summarise": stream_summary, "extract": stream_extract}


@dataclass(frozen=True)
class Order:
    """How a question is to be answered, and where its turn is saved."""

    chat: str
    at: int
    replaces: bool  # the turn at `at`, and those after it
    collection: str
    unticked: frozenset[str]
    history: Sequence[Message]
    settings: AnswerSettings
    prompt_type: str


class Run:
    def __init__(self, exchange: Exchange, order: Order, user: UserSession, models: Models) -> None:
        self.exchange, self.order = exchange, order
        self.step: Step | None = None
        self.speed = 0.0  # tokens a second
        self.saved = False
        self.ended = threading.Event()
        self._user, self._runner = user, Runner(models, user, order.prompt_type)
        self._documents: list[str] = []
        self._awaits_imports = False

    def start(self) -> None:
        threading.Thread(target=self._work, name="h2o-answer", daemon=True).start()

    def stop(self) -> None:
        self._runner.stop()

    @property
    def doing(self) -> str:
        if self._runner.is_stopping:
            return "Stopping"
        if place := self._runner.place:
            return f"You are number {place} in the queue"
        if self._runner.waits_for_the_model:
            return "Waiting for the model to start"
        if self._awaits_imports:
            return "Waiting for the documents to be read"
        if self.step:
            return self.step.doing
        if self.exchange.evidence or self.exchange.draft or self.exchange.mode == "chat":
            return "Writing"
        return "Searching the documents" if self.exchange.mode == "ask" else "Reading the documents"

    def _work(self) -> None:
        try:
            self._wait_for_imports()
            with self._runner.queued():
                self._answer()
            if longest := max(self._runner.reports, key=lambda report: report.completion_tokens, default=None):
                self.speed = longest.decode_tokens_per_second
        except StoppedError:
            self.exchange = replace(self.exchange, stopped=True)
        except Exception as error:
            if not isinstance(error, H2OError):
                log.exception("An answer failed.")
            self.exchange = replace(self.exchange, problem=_problem(error, self._user.may_change_model))
        try:
            self._save()
        finally:
            self.ended.set()

    def _wait_for_imports(self) -> None:
        """A question that comes right after the first file is about that file."""
        name = self.order.collection
        while self.exchange.mode != "chat" and not self._user.read(name).documents():
            if not any(job.active for job in self._user.jobs(name)):
                break
            self._awaits_imports = True
            self._runner.pause()
        self._awaits_imports = False

    def _answer(self) -> None:
        with closing(self._events(self._runner.model)) as events:
            while not self._runner.is_stopping and (event := next(events, None)):
                self._take(event)
        if not self.exchange.answer:
            raise StoppedError

    def _events(self, model: TextModel) -> Generator[Event, None, None]:
        order, text = self.order, self.exchange.request
        if self.exchange.mode == "chat":
            return stream_chat(Question(text, order.history), model, order.settings)
        collection = self._user.read(order.collection)
        names = [document.name for document in collection.documents()]
        self._documents = [name for name in names if name not in order.unticked]
        # Only a search of everything can use the vector index.
        question = Question(text, order.history, None if self._documents == names else self._documents)
        return _WAYS[self.exchange.mode](question, collection, model, order.settings)

    def _take(self, event: Event) -> None:
        self.step = event if isinstance(event, Step) else None
        if isinstance(event, Evidence):
            self.exchange = replace(self.exchange, evidence=event.passages, draft="")  # a second look starts afresh
        elif isinstance(event, Draft):
            self.exchange = replace(self.exchange, draft=self.exchange.draft + event.text)
        elif isinstance(event, Answer):
            self.exchange = replace(self.exchange, evidence=(), draft="", answer=event)

    def _save(self) -> None:
        order, exchange = self.order, self.exchange
        try:
            shown = {view.id: view.name for view in self._user.collections()}  # it may have been renamed meanwhile
            quotes = {shown.get(exchange.collection, order.collection): exchange.quoted(self._documents)}
            self._user.chats.append(order.chat, exchange.as_turn(), quotes, order.at if order.replaces else None)
            self.saved = True
        except H2OError as error:
            self.exchange = replace(exchange, problem=f"This answer was not saved. {error}")


def _problem(error: Exception, to_owner: bool) -> str:
    """What went wrong with a model can name the server's folders, which are for the owner's eyes."""
    if not to_owner and (isinstance(error, ModelError) or not isinstance(error, H2OError)):
        return "The answer failed. Try again, or tell the owner of this page."
    return str(error) if isinstance(error, H2OError) else f"The answer failed ({first_line(error)}). Try again."
