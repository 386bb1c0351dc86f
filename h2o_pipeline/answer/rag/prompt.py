"""Lays the evidence and the question out for the model.

Every prompt about them starts alike and ends with its own instruction. So the model reads the evidence once, and
deciding, writing and checking all go on from its cache.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from h2o_pipeline.answer.decisions import Strength, chances, fits, strength_of
from h2o_pipeline.answer.drafting import fit, fixed_opening
from h2o_pipeline.answer.injection import as_reported
from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.rag.claims import MARKER
from h2o_pipeline.answer.rag.ticks import in_words
from h2o_pipeline.answer.request import Request
from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.library import Passage

_TASK = TASKS["answer"]
_LEAST_ITEMS = 3
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Brief:
    question: str
    passages: tuple[Passage, ...]  # best first
    history: Sequence[Message] = ()  # the last turn, if the question cannot be understood without it
    notes: tuple[str, ...] = ()  # what did not fit
    earlier: tuple[Passage, ...] = ()  # those of the passages that the chat's last question had, as it had them

    @property
    def evidence(self) -> str:
        return "\n".join(f"{each.document}\n{each.searchable_text}" for each in self.passages)

    @property
    def has_a_list(self) -> bool:
        """Whether the best excerpt has one. Its items may have been cut into several passages."""
        lines = (line for each in self.best_alone().passages for line in each.text.splitlines())
        return sum(bool(MARKER.match(line)) for line in lines) >= _LEAST_ITEMS

    def best_alone(self) -> "Brief":
        return replace(self, passages=next((tuple(best) for _, best in groupby(self.passages, _excerpt)), ()))

    def messages(self, instruction: str, request: Request) -> list[Message]:
        rules = _TASK["short_system" if strength_of(request.model) is Strength.SMALL else "system"]
        held = set(map(identity, self.passages))
        earlier = [each for each in self.earlier if identity(each) in held]
        new = [each for each in self.passages if identity(each) not in map(identity, earlier)]
        question = _TASK["question"].format(question=self.question) if self.question else ""
        user = f"{_laid_out(earlier)}{_laid_out(new)}{question}{instruction}".strip()
        own = request.settings.system_prompt
        system = [{"role": "system", "content": f"{rules} {own}".strip()}] if own else fixed_opening(rules)
        return [*system, *self.history, {"role": "user", "content": user}]

    def sureness(self, request: Request) -> float:
        """How likely the model finds it that the evidence answers the question."""
        messages, model = self.messages(_TASK["answerable"], request), request.model
        return chances(messages, ("Answerable", "Unanswerable"), model)["Answerable"] if fits(messages, model) else 1.0

    def fitted(self, instruction: str, request: Request) -> "Brief":
        def compose(passages: Sequence[Passage], history: Sequence[Message]) -> list[Message]:
            return replace(self, passages=tuple(passages), history=history).messages(instruction, request)

        prompt = fit(compose, self.passages, self.history, request.model, request.settings.max_new_tokens)
        return replace(self, passages=prompt.passages, history=prompt.messages[1:-1], notes=prompt.notes)


def identity(passage: Passage) -> tuple[str, str]:
    """The same for one passage, whichever search scored it."""
    return passage.document, passage.text


def _laid_out(passages: Sequence[Passage]) -> str:
    """The best excerpt goes last, nearest the question, where small models attend most."""
    excerpts = [
        _TASK["excerpt"].format(
            source=_short(source), text="\n\n".join(in_words(as_reported(each.text)) for each in run)
        )
        for (source, _), run in groupby(passages, _excerpt)
    ]
    return "".join(reversed(excerpts))


def _short(source: str) -> str:
    """Without a file's name that only repeats the title after it."""
    name, *path = source.split(" > ")
    is_repeated = path and set(_WORD.findall(name.casefold())) <= set(_WORD.findall(path[0].casefold()))
    return " > ".join(path) if is_repeated else source


def _excerpt(passage: Passage) -> tuple[str, float]:
    """The parts of a list that was joined have one score, and stay in their order."""
    return passage.context or passage.document, passage.score
