"""Reads one reply of the model, and a turn in which it may call tools.

The model writes freely until it opens a call. The name and then the arguments are each written under a schema, so a
call always names a real function and fits its parameters. Each step goes on from the last, whose tokens are cached.
"""

import json
import secrets
import string
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import Any

from h2o_pipeline.errors import ContextLengthError, OptionError, StoppedError
from h2o_pipeline.generation.text_model import Prompt, Reply, Report, TextModel
from h2o_pipeline.server.api.openai.types import Arguments, Call, Finish, Piece, Text, Tools, Usage

_GLANCE = 8  # tokens, enough to see whether a call comes next


def texts(reply: Reply) -> Iterator[Text]:
    """A token's logprob goes with the text that it starts in, so those of a stop string are never sent."""
    sent = ahead = 0  # logprobs; and the bytes of text that they do not yet cover
    for text in reply:
        start, ahead = sent, ahead + len(text.encode())
        while ahead > 0 and sent < len(reply.logprobs):
            ahead -= len(reply.logprobs[sent].token)
            sent += 1
        yield Text(text, reply.logprobs[start:sent])
    if reply.logprobs[sent:] and ended(reply).stopped_by in (None, "eos", "schema"):
        yield Text("", reply.logprobs[sent:])


def ended(reply: Reply) -> Report:
    if (report := reply.report) is None or report.finish_reason == "cancelled":
        raise StoppedError("The answer was stopped before it was whole. Send the request again.")
    return report


class _OutOfTokensError(Exception):
    pass


class ToolTurn:
    def __init__(self, model: TextModel, prompt: Prompt, tools: Tools, options: Mapping[str, Any]) -> None:
        if not model.tool_format:
            raise OptionError("tools", "This model's chat template has no place for tools. Serve one that has.")
        if unfit := {"ignore_eos", "min_new_tokens"} & options.keys():
            raise OptionError(min(unfit), "A turn with tools cannot be kept from ending. Leave one of the two out.")
        self._model, self._prompt, self._tools, self._format = model, prompt, tools, model.tool_format
        self._options = {**options, "tools": [{"type": "function", "function": each} for each in tools.functions]}
        self._most_tokens, self._schema = self._options.pop("max_new_tokens"), self._options.pop("schema", None)
        stop = self._options.pop("stop", [])
        self._stops = [stop] if isinstance(stop, str) else stop
        self._parameters = {each["name"]: self._enforceable(each) for each in tools.functions}
        self._written, self._usage = "", Usage()

    def pieces(self) -> Iterator[Piece]:
        try:
            if self._schema is not None:
                self._model.stream(".", raw=True, schema=self._schema).close()  # refused before anything is sent
            calls = self._tools.required or bool(self._tools.only) or (yield from self._say())
            if calls:
                yield from self._call()
                while self._tools.parallel and self._another_follows():
                    yield from self._call()
            yield Finish("tool_calls" if calls else "stop", self._usage)
        except _OutOfTokensError:
            yield Finish("length", self._usage)

    def _say(self) -> Generator[Text, None, bool]:
        """True if the model went on to open a call. A schema is for an answer that makes none."""
        if self._schema is not None and self._opens_call():
            return True
        ends = (
            {"stop": [*self._stops, self._format.sign]}
            if self._schema is None
            else {"schema": self._schema, "stop": self._stops}
        )
        with closing(self._start(**ends)) as reply:
            for text in texts(reply):
                self._written += text.text
                yield text
        return self._whole(reply).stopped_by == self._format.sign

    def _call(self) -> Iterator[Piece]:
        self._written += self._format.opening + '{"name":'
        names = [self._tools.only] if self._tools.only else list(self._parameters)
        name = names[0] if len(names) == 1 else json.loads("".join(self._value({"enum": names})))
        self._written += f' "{name}", "{self._format.arguments}":'
        yield Call(_call_id(), name)
        arguments = ""
        for text in self._value(self._parameters[name]):
            arguments += text
            yield Arguments(text)
        self._written += f" {arguments}}}{self._format.closing}"

    def _another_follows(self) -> bool:
        if self._format.between is None:
            return False
        try:
            follows = self._opens_call()
        except _OutOfTokensError:  # the calls so far are whole
            return False
        self._written += self._format.between
        return follows

    def _opens_call(self) -> bool:
        with closing(self._start(_GLANCE, stop=[self._format.sign])) as reply:
            before = "".join(reply)
        return self._counted(reply).stopped_by == self._format.sign and not before.strip()

    def _value(self, schema: Mapping[str, Any]) -> Iterator[str]:
        with closing(self._start(schema=schema, logprobs=None)) as reply:
            yield from reply
        self._whole(reply)

    def _start(self, most: int | None = None, **options: Any) -> Reply:
        if (left := self._most_tokens - self._usage.completion) < 1:
            raise _OutOfTokensError
        options = self._options | options | {"max_new_tokens": min(left, most or left), "answer_start": self._written}
        try:
            return self._model.stream(self._prompt, **options)
        except ContextLengthError:
            if self._usage.prompt:
                raise _OutOfTokensError from None
            raise

    def _counted(self, reply: Reply) -> Report:
        report = ended(reply)
        self._usage += Usage(completion=report.completion_tokens) if self._usage.prompt else Usage.of(report)
        return report

    def _whole(self, reply: Reply) -> Report:
        if (report := self._counted(reply)).finish_reason != "stop":
            raise _OutOfTokensError
        return report

    def _enforceable(self, function: Mapping[str, Any]) -> dict[str, Any]:
        """Unless the schema says otherwise, no argument is made up."""
        given = function["parameters"]
        closed = {"additionalProperties": False} if not given or "properties" in given else {}
        schema = {"type": "object", **closed, **given}
        try:
            self._model.stream(".", raw=True, schema=schema).close()
        except OptionError as error:
            raise OptionError("tools", f"{function['name']}: {error}") from error
        return schema


def _call_id() -> str:
    """Mistral's templates refuse any id but nine letters or digits."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))
