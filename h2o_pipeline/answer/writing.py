"""Has the model write, and says what became of the text."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from h2o_pipeline.answer.model import Draft
from h2o_pipeline.answer.request import Clock, Request
from h2o_pipeline.errors import StoppedError
from h2o_pipeline.generation.text_model import Message, TextModel
from h2o_pipeline.phrases import one_line
from h2o_pipeline.settings import AnswerSettings

CUT_OFF = "The answer was cut off at its length limit."
_LINE_TOKENS = 48
_LONGEST = 400  # characters of each text in a short task


def write(
    messages: Sequence[Message], model: TextModel, settings: AnswerSettings, clock: Clock, **options: Any
) -> Generator[Draft, None, tuple[str, tuple[str, ...]]]:
    """Returns the whole text, and the notes that go with it. Closing it stops the model."""
    if settings.temperature:
        options = {"temperature": settings.temperature, "top_p": settings.top_p} | options
    pieces: list[str] = []
    with closing(model.stream(messages, **{"max_new_tokens": settings.max_new_tokens} | options)) as reply:
        for piece in reply:
            clock.wrote()
            pieces.append(piece)
            yield Draft(piece)
    report, notes = reply.report, []
    if report is None or report.finish_reason == "cancelled":
        raise StoppedError("The answer was stopped. Ask again to get all of it.")
    if report.finish_reason == "length":
        notes.append(CUT_OFF)
    if report.slid_tokens:
        notes.append("The answer outgrew the model's window, so its end was written without the start of the prompt.")
    return "".join(pieces).strip(), tuple(notes)


def write_unseen(
    messages: Sequence[Message], model: TextModel, settings: AnswerSettings, clock: Clock, **options: Any
) -> str:
    return "".join(draft.text for draft in write(messages, model, settings, clock, **options)).strip()


def few_shot(task: Mapping[str, Any], *given: str) -> list[Message]:
    """A task's instruction, its examples as turns of a chat, and then what is `given`."""
    messages: list[Message] = [{"role": "system", "content": task["system"]}]
    for *shown, reply in task["examples"]:
        messages += [{"role": "user", "content": task["user"].format(*shown)}, {"role": "assistant", "content": reply}]
    return [*messages, {"role": "user", "content": task["user"].format(*(one_line(each)[:_LONGEST] for each in given))}]


def reworded(task: Mapping[str, Any], request: Request, *given: str) -> str:
    """The line that the model writes after the task's examples, or nothing if they do not fit."""
    messages = few_shot(task, *given)
    if request.model.count_tokens(messages) > request.model.input_budget(_LINE_TOKENS):
        return ""
    settings = replace(request.settings, temperature=0, max_new_tokens=task.get("tokens", _LINE_TOKENS))
    return write_unseen(messages, request.model, settings, Clock(), stop=["\n"])
