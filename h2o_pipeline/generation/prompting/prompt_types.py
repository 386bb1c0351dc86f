"""Prompt types, read from TOML: ours from `prompts/types/`, then the user's from `$H2O_HOME/prompts/`."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from h2o_pipeline.errors import SettingError
from h2o_pipeline.resources import PROMPTS, read_toml
from h2o_pipeline.settings import default_home


@dataclass(frozen=True)
class PromptFormat:
    """A prompt is: preamble, start, past turns (user, text, sep, bot, answer, turn), then user, text, sep, bot."""

    name: str
    id: int | None = None
    system: str = ""
    system_with_input: str = ""
    system_wrapper: str = "{system}"
    system_in_first_turn: bool = False
    start: str = ""
    user: str = ""
    input: str = "\n"
    bot: str = ""
    sep: str = "\n"
    turn: str = "\n"
    space_before_answer: bool = False
    generates_leading_space: bool = False
    stops: tuple[str, ...] = ()
    encounters: tuple[int, ...] = (1,)
    user_tag: str = ""
    bot_tag: str = ""
    uses_chat_template: bool = False


_H2OGPT_KEYS = {
    "promptA": "system_with_input",
    "promptB": "system",
    "PreInstruct": "user",
    "PreInput": "input",
    "PreResponse": "bot",
    "terminate_response": "stops",
    "chat_sep": "sep",
    "chat_turn_sep": "turn",
    "humanstr": "user_tag",
    "botstr": "bot_tag",
    "system_prompt": "system",
    "generates_leading_space": "generates_leading_space",
}


def _read_formats(files: Iterable[Path], known: Mapping[str, PromptFormat]) -> dict[str, PromptFormat]:
    formats = dict(known)
    for path in sorted(files):
        for name, table in read_toml(path).items():
            if not isinstance(table, dict):
                raise SettingError(f"{path} has {name} outside any prompt type. Start the file with [a_name].")
            like = table.pop("like", None)
            if like is not None and str(like) not in formats:
                raise SettingError(f"{name} in {path} is like {like!r}, which is no prompt type. Correct the name.")
            if "sep" in table:
                table.setdefault("turn", table["sep"])
            base = replace(formats[like], name=name, id=None) if like else PromptFormat(name)
            formats[name] = _changed(base, table, f"{name} in {path}")
    return formats


def _changed(base: PromptFormat, changes: Mapping[str, Any], source: str) -> PromptFormat:
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in changes.items()}
    examples = vars(PromptFormat("", id=0, stops=("",)))
    for key, value in values.items():
        if key not in examples or key == "name":
            raise SettingError(f"{source} has the unknown key {key!r}. The keys are: {', '.join(list(examples)[1:])}.")
        example = examples[key]
        if type(value) is not type(example) or (
            isinstance(value, tuple) and any(type(item) is not type(example[0]) for item in value)
        ):
            kind = f"list of {type(example[0]).__name__}" if isinstance(example, tuple) else type(example).__name__
            raise SettingError(f"{source} has {key} = {changes[key]!r}. Make it a {kind}.")
    return replace(base, **values)


BUILT_IN = _read_formats((PROMPTS / "types").glob("*.toml"), {})
PromptType = Enum("PromptType", {name: name if each.id is None else each.id for name, each in BUILT_IN.items()})  # type: ignore[misc]


def find_format(
    prompt_type: object, prompt_dict: Mapping[str, Any] | str | None, home: Path | None = None
) -> PromptFormat:
    """`prompt_type` is a name, an id, an id as text, or a `PromptType`."""
    formats = _read_formats(((home or default_home()) / "prompts").glob("*.toml"), BUILT_IN)
    wanted = prompt_type.name if isinstance(prompt_type, Enum) else str(prompt_type)
    by_id = {str(format.id): format for format in formats.values() if format.id is not None}
    format = formats.get(wanted) or by_id.get(wanted)
    if format is None:
        raise SettingError(f"There is no prompt type {prompt_type!r}. Use one of {', '.join(formats)}.")
    return _custom(format, prompt_dict) if format.name == "custom" else format


def _custom(base: PromptFormat, prompt_dict: Mapping[str, Any] | str | None) -> PromptFormat:
    try:
        given = ast.literal_eval(prompt_dict) if isinstance(prompt_dict, str) else prompt_dict
    except (ValueError, SyntaxError):
        given = None
    if not isinstance(given, Mapping):
        raise SettingError("The custom prompt type needs a prompt_dict. Pass a dict, or the text of one.")
    changes = {_H2OGPT_KEYS.get(key, key): value for key, value in given.items() if value is not None}
    if isinstance(changes.get("stops"), str):
        changes["stops"] = [changes["stops"]]
    if given.get("promptB"):
        changes["system"] = given["promptB"]
    return _changed(replace(base, input=""), changes, "prompt_dict")
