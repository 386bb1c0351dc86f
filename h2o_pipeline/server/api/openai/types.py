"""What is asked of the model and what comes back, whichever route it came by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from h2o_pipeline.answer import Answer
from h2o_pipeline.generation.text_model import Logprob, Prompt, Report
from h2o_pipeline.server.runner import Given


@dataclass(frozen=True)
class Tools:
    functions: Sequence[Mapping[str, Any]]  # each has a name, and may have a description and parameters
    required: bool = False
    only: str | None = None  # the one function that must be called, once
    parallel: bool = True


@dataclass(frozen=True)
class Order:
    model: str
    prompts: Sequence[Prompt]
    options: Mapping[str, Any]  # of `TextModel.stream`, as far as the client set them
    n: int = 1
    tools: Tools | None = None
    names: Mapping[str, str] = field(default_factory=dict)  # the request's name for an option, where it differs

    @property
    def given(self) -> Given:
        tools = str(self.tools.functions) if self.tools else ""
        return [("The prompt", tools + _text_of(prompt)) for prompt in self.prompts]


def _text_of(prompt: Prompt) -> str:
    """Token ids have none, and need no tokeniser."""
    if isinstance(prompt, str):
        return prompt
    return "".join(str(value) for each in prompt if isinstance(each, Mapping) for value in each.values())


@dataclass(frozen=True)
class Usage:
    prompt: int = 0
    cached: int = 0
    completion: int = 0

    @classmethod
    def of(cls, report: Report) -> "Usage":
        return cls(report.prompt_tokens, report.cached_tokens, report.completion_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt + other.prompt, self.cached + other.cached, self.completion + other.completion)

    def to_json(self) -> dict[str, Any]:
        return {
            "prompt_tokens": self.prompt,
            "completion_tokens": self.completion,
            "total_tokens": self.prompt + self.completion,
            "prompt_tokens_details": {"cached_tokens": self.cached},
        }


@dataclass(frozen=True)
class Text:
    text: str
    logprobs: Sequence[Logprob] = ()
    answer: Answer | None = None  # from a collection


@dataclass(frozen=True)
class Call:
    """The start of a tool call. Its `Arguments` follow."""

    id: str
    name: str


@dataclass(frozen=True)
class Arguments:
    text: str


@dataclass(frozen=True)
class Finish:
    """The last piece of each choice."""

    reason: Literal["stop", "length", "tool_calls"]
    usage: Usage


Piece = Text | Call | Arguments | Finish


def logprob_json(logprob: Logprob) -> dict[str, Any]:
    def plain(each: Logprob) -> dict[str, Any]:
        # OpenAI's stand-in for minus infinity, which JSON does not have.
        return {
            "token": each.token.decode(errors="replace"),
            "logprob": max(each.logprob, -9999.0),
            "bytes": [*each.token],
        }

    return plain(logprob) | {"top_logprobs": [plain(each) for each in logprob.likeliest]}
