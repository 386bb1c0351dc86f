"""Has the model reword a question for search: to stand without the chat, in the documents' words, or side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from h2o_pipeline.answer.decisions import Strength, strength_of
from h2o_pipeline.answer.drafting import reworded
from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.request import Request, cannot_fit
from h2o_pipeline.answer.terms import keys_of
from h2o_pipeline.answer.types import Question
from h2o_pipeline.documents.language import language_of
from h2o_pipeline.generation.text_model import Message

_TASK = TASKS["follow_up"]
_LEANS = re.compile(_TASK["signs"], re.IGNORECASE)
_SECOND_CLAUSE = re.compile(r",? (?:and|but|or) (?=wh|how)|[.?!] ")
_MOST_KEYS = 6  # a question with more words of its own usually holds what its "it" stands for
_NEW_SUBJECT = 4  # words that the chat does not have
_QUESTION_WORDS, _ANSWER_WORDS = 30, 30
_NEW_TOKENS = 48
_TURNS = 2
_LONGEST = 400  # characters; a longer question stands alone
_MOST_SIDES = 3


@dataclass(frozen=True)
class Asked:
    text: str
    earlier: str = ""  # the question before, if `text` could not be made to stand without it
    history: Sequence[Message] = ()  # the last turn, if the model still needs it to understand the question
    notes: tuple[str, ...] = ()

    @property
    def query(self) -> str:
        return f"{self.earlier} {self.text}".strip()


def resolve(request: Request) -> Asked:
    """A small model spoils questions that already stand alone, so it only gets those that show signs of leaning."""
    text, history = request.question.text, request.question.history
    if not (turns := [at for at, message in enumerate(history) if message["role"] == "user"]):
        return Asked(text)
    (*questions, answer), notes = _recent(history), _left_out(request, turns)
    if strength_of(request.model) > Strength.SMALL:
        stands_alone = len(text) > _LONGEST or changes_the_subject(text, " ".join([*questions, answer]))
        rewritten = "" if stands_alone else _rewritten(request, " ".join(questions), answer)
        if rewritten and keys_of(rewritten) - keys_of(text):
            return Asked(rewritten, notes=(f"Understood as: {rewritten}", *notes))
        return Asked(text, notes=notes)
    if not leans_on_the_chat(text):
        return Asked(text, notes=notes)
    # If the last question leaned too, its subject is in the one before.
    earlier = " ".join(questions if leans_on_the_chat(questions[-1]) else questions[-1:])
    if _is_faithful(rewritten := _rewritten(request, earlier, answer), text, f"{earlier} {answer}"):
        return Asked(rewritten, notes=(f"Understood as: {rewritten}", *notes))
    return Asked(text, earlier, history[turns[-1] :], notes)


def talked_about(question: Question) -> str:
    *questions, answer = _recent(question.history)
    return " ".join([*reversed(questions), answer]).strip()


def in_other_words(query: str, request: Request) -> str:
    """Empty if the model is too small."""
    return "" if strength_of(request.model) is Strength.SMALL else reworded(TASKS["restate"], request, query)


def sides_of(query: str, request: Request) -> list[str]:
    return [side for side in reworded(TASKS["sides"], request, query).split("|") if keys_of(side)][:_MOST_SIDES]


def _recent(history: Sequence[Message]) -> list[str]:
    """The starts of the last questions, and then of the last answer."""
    questions = [_start(each["content"], _QUESTION_WORDS) for each in history if each["role"] == "user"][-_TURNS:]
    is_answered = history and history[-1]["role"] == "assistant"
    return [*questions, _start(history[-1]["content"], _ANSWER_WORDS) if is_answered else ""]


def _left_out(request: Request, turns: Sequence[int]) -> tuple[str, ...]:
    """Older turns never count, but that is only worth a note once the chat has outgrown the context."""
    model, history = request.model, request.question.history
    if len(turns) <= _TURNS:
        return ()
    chat, budget = history[: turns[-1] + 1], model.input_budget(_NEW_TOKENS)
    if not cannot_fit("".join(str(each["content"]) for each in chat), budget) and model.count_tokens(chat) <= budget:
        return ()
    return (f"The chat is long, so the oldest {len(turns) - _TURNS} of its turns were left out.",)


def leans_on_the_chat(text: str) -> bool:
    own, first_clause = len(keys_of(text)), _SECOND_CLAUSE.split(text)[0]
    # In "Who keeps the bees, and where do they live?", the question names what it then refers to.
    signs = _LEANS.search(first_clause if len(keys_of(first_clause)) > 1 else text)
    return own <= 1 or (own <= _MOST_KEYS and bool(signs))


def changes_the_subject(text: str, chat: str) -> bool:
    """Then the model would only mix the old subject in."""
    own = keys_of(text)
    return len(own) >= _NEW_SUBJECT and not own & keys_of(chat) and not _LEANS.search(text)


def _rewritten(request: Request, earlier: str, answer: str) -> str:
    text, written = request.question.text, request.model.languages
    if written and (language_of(f"{earlier} {text}", ["en"]) or "en") not in written:
        return ""
    return reworded(_TASK, request, earlier, answer, text)


def _is_faithful(rewritten: str, text: str, chat: str) -> bool:
    """Whether it keeps the question's words, and adds only words of the chat."""
    own, said, new = keys_of(text), keys_of(chat), keys_of(rewritten)
    return len(own - new) <= len(own) // 3 and len(new - own - said) <= 1 and bool((new - own) & said)


def _start(content: object, words: int) -> str:
    return " ".join(str(content).split()[:words])[: 10 * words]
