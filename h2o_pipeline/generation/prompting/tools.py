"""How a model writes a call of a tool, told from its chat template."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolFormat:
    """A call is `opening`, then `{"name": ..., ARGUMENTS: {...}}`, then `closing`."""

    sign: str  # once the model has written this, it is making a call
    opening: str = ""
    closing: str = ""
    arguments: str = "arguments"
    between: str | None = None  # parts the calls of one turn; None if a turn has only one
    result: str = "{}"  # how a tool's result is set apart from what the user says

    def written(self, name: str, arguments: Any) -> str:
        return self.opening + json.dumps({"name": name, self.arguments: arguments}, ensure_ascii=False) + self.closing

    def quoted(self, text: str, quote: Callable[[str], str]) -> str:
        """Leaves this format's own tags as the control tokens that they are."""
        tags = "|".join(re.escape(tag) for tag in (self.sign, self.closing.strip()) if tag)
        return "".join(part if index % 2 else quote(part) for index, part in enumerate(re.split(f"({tags})", text)))


_RESULT = "<tool_response>\n{}\n</tool_response>"
_TAGGED = (
    ToolFormat("<tool_call>", "<tool_call>\n", "\n</tool_call>", between="\n", result=_RESULT),  # SmolLM3, Qwen
    ToolFormat("[TOOL_CALLS]", "[TOOL_CALLS] [", "]"),  # Mistral
)
_BARE = '{"name":'  # Llama 3 writes the object alone


def tool_format_of(template: str | Mapping[str, str] | None) -> ToolFormat | None:
    """None if the template takes no tools."""
    text = template.get("tool_use", template.get("default")) if isinstance(template, Mapping) else template
    if not text or not re.search(r"\{[{%][^}]*\btools\b", text):
        return None
    bare = ToolFormat(_BARE, arguments="parameters" if '"parameters":' in text else "arguments")
    return next((format for format in _TAGGED if format.sign in text), bare)


def quoted_value(value: Any, quote: Callable[[str], str]) -> Any:
    """Every text in a JSON value, keys too."""
    if isinstance(value, Mapping):
        return {quoted_value(key, quote): quoted_value(item, quote) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [quoted_value(item, quote) for item in value]
    return quote(value) if isinstance(value, str) else value
