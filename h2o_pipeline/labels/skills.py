"""SkillGPT's first step: the language model lists a text's skills, for a person to edit before they are matched."""

import json
import re
from collections.abc import Iterator
from contextlib import closing

from h2o_pipeline.documents.sentences import sentence_spans
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.text_model import TextModel
from h2o_pipeline.labels.prompts import LISTING_PROMPT
from h2o_pipeline.labels.sentences import clean

_ANSWER_TOKENS = 160
_SKILL = {"type": "string", "minLength": 1, "maxLength": 60}
_SCHEMA = {
    "type": "object",
    "properties": {"skills": {"type": "array", "items": _SKILL, "minItems": 1, "maxItems": 5}},
    "required": ["skills"],
    "additionalProperties": False,
}
_LISTED = re.compile(r'"(?:[^"\\]|\\.)*"(?=\s*[,\]])')  # finds the whole ones in a reply that was cut off, too


def list_skills(text: str, model: TextModel, kind: str = "job description") -> list[str]:
    """Five at most, or five from each part of a text that is too long for one prompt."""
    if not text.strip():
        raise SettingError("There is no text to list the skills of. Give some.")
    skills: dict[str, str] = {}
    for prompt in _prompts(text.strip(), model, kind):
        with closing(model.stream(prompt, schema=_SCHEMA, max_new_tokens=_ANSWER_TOKENS, temperature=0)) as reply:
            listed = [clean(json.loads(each)) for each in _LISTED.findall("".join(reply).partition("[")[2])]
        skills |= {skill.casefold(): skill for skill in listed if skill and skill.casefold() not in skills}
    return list(skills.values())


def _prompts(text: str, model: TextModel, kind: str) -> Iterator[str]:
    prompt, spans = LISTING_PROMPT.format(kind=kind, text=text), sentence_spans(text)
    if model.count_tokens(prompt) <= model.input_budget(_ANSWER_TOKENS) or len(text) < 200:
        yield prompt
        return
    middle = min((start for start, _ in spans[1:]), key=lambda at: abs(at - len(text) // 2), default=len(text) // 2)
    for half in (text[:middle], text[middle:]):
        yield from _prompts(half.strip(), model, kind)
