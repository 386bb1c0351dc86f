"""Has the model write the query, and then others from the places where it hesitated.

A model's own probabilities say where it could as well have chosen another column, value or function. Going on from
those places costs a few tokens each, and shows whether the result depends on the choice.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from h2o_pipeline.answer.deciding import chance_of, mass_of, replied
from h2o_pipeline.answer.tables.choosing import Scope
from h2o_pipeline.answer.tables.grammar import NONE, grammar_for
from h2o_pipeline.answer.tables.schema import quoted
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.errors import OptionError
from h2o_pipeline.generation.text_model import Logprob, Message, TextModel
from h2o_pipeline.phrases import one_line
from h2o_pipeline.resources import read_prompts

_TASK = read_prompts("tables.toml")["query"]
_TOKENS, _LIKELIEST = 128, 4
_WORTH_TRYING, _MOST_OTHERS = 0.15, 2


@dataclass(frozen=True)
class Attempt:
    sql: str
    chance: float = 1.0  # among the queries that the grammar allows
    freedom: float = 1.0  # how likely the model was to choose a real name unforced, where that was least


def script_for(scope: Scope, model: TextModel, today: date) -> str | None:
    """With as many examples as fit. They come first, so they stay in the model's cache."""
    named = [each for table in scope.tables for each in scope.named(table)]
    words, fields = keys_of(scope.question), [field for table in scope.tables for field in table.fields]
    shared = {field.name: len(keys_of(field.name) & words) / max(1, len(keys_of(field.name))) for field in fields}
    mentions = [
        name for name, share in shared.items() if share >= 0.5 and all(each.field.name != name for each in named)
    ]
    mentions += [f"{each.field.name} = {quoted(each.value)}" for each in named]
    cells = _TASK["cells"].format(", ".join(dict.fromkeys(mentions)) or _TASK["nothing"])
    asked = [*(table.described for table in scope.tables), _TASK["question"].format(one_line(scope.question)) + cells]
    examples = _TASK["examples"].strip().split("\n\n")
    for count in range(len(examples), -1, -1):
        script = _TASK["opening"].format(today=today) + "\n\n".join([*examples[:count], *asked])
        if model.count_tokens(script) + _TOKENS // 2 <= model.context_length:
            return str(script)
    return None


def attempts(script: str, scope: Scope, model: TextModel) -> Iterator[Attempt]:
    """The likeliest first. Raises `OptionError` for a remote engine, which takes no grammar."""
    options = {"grammar": grammar_for(scope), "logprobs": _LIKELIEST, "raw": True, "max_new_tokens": _TOKENS}
    sql, reply = replied(script, model, **options)
    yield _attempt(sql, tokens := reply.logprobs)
    forks = [
        [*tokens[:at], replace(other, likeliest=token.likeliest)]
        for at, token in enumerate(tokens)
        for other in token.likeliest
        if other.token != token.token and other.logprob - token.logprob > math.log(_WORTH_TRYING)
    ]
    for fork in sorted(forks, key=chance_of, reverse=True)[:_MOST_OTHERS]:
        with suppress(UnicodeDecodeError, OptionError):  # it ends within a character
            if (start := b"".join(each.token for each in fork).decode()).endswith(";") or start.startswith("-"):
                yield _attempt(start if start.endswith(";") else NONE, fork)
            else:
                rest, reply = replied(script + start, model, grammar_start=start, **options)
                yield _attempt(start + rest, [*fork, *reply.logprobs])


def unconstrained(script: str, model: TextModel, failed: tuple[str, str] | None = None) -> Attempt:
    """`failed` is an earlier query, and why it did."""
    messages: list[Message] = [{"role": "system", "content": _TASK["system"]}, {"role": "user", "content": script}]
    if failed:
        messages.append({"role": "assistant", "content": failed[0]})
        messages.append({"role": "user", "content": _TASK["correct"].format(failed[1])})
    text, _ = replied(messages, model, max_new_tokens=3 * _TOKENS)
    found = re.search(r"(?:^|\n|```\w*\s)\s*((?:SELECT|WITH)\b.*?)(?:```|\Z)", text, re.IGNORECASE | re.DOTALL)
    return Attempt(found[1].strip() if found else NONE)


def _attempt(sql: str, tokens: Sequence[Logprob]) -> Attempt:
    names = [mass_of(each) for each in tokens if re.fullmatch(rb" ?[a-z]+", each.token)]
    return Attempt(sql, chance_of(tokens), min(names, default=1.0))
