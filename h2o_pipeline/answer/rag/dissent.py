"""Gets a second opinion on a "Yes" or "No" that passes over the best passage.

A model of a few billion weights may take its answer from a true sentence about something else that has the question's
words. Given only the best passage it errs too, but then it seldom writes what that passage entails.
"""

from h2o_pipeline.answer.deciding import Strength, chances, strength_of
from h2o_pipeline.answer.helpers import judge_for
from h2o_pipeline.answer.rag.checking import YES_OR_NO, Checked, check, is_entailed
from h2o_pipeline.answer.rag.claims import claims_of, plain
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.tasks import TASKS
from h2o_pipeline.answer.writing import write_unseen

_TASK = TASKS["answer"]
_TOKENS = 60  # enough for one sentence


def dissent_from(first: Checked, brief: Brief, request: Request) -> Checked | None:
    """What the best passage alone answers, if that is the opposite and the judge finds that it says so."""
    model, word = request.model, YES_OR_NO.match(first.claim.text)
    if not word or first.verdict != "supported" or strength_of(model) is not Strength.MEDIUM:
        return None
    alone = brief.best_alone()
    judge = judge_for(request.settings, first.claim.text, alone.passages[0].text)
    if not judge or any(quote.passage in alone.passages for quote in first.quotes):
        return None
    if chances(alone.messages(_TASK["yes_or_no"], request), ("Yes", "No"), model)[word[1].capitalize()] > 0.5:
        return None
    messages = alone.messages(_TASK["write"], request)
    claims = claims_of(plain(write_unseen(messages, model, request.settings, request.clock, max_new_tokens=_TOKENS)))
    if not claims or claims[0].text.casefold().startswith(word[0].casefold()):
        return None
    other = check(claims[0].text, alone, request)[0]
    return other if is_entailed(other, judge) else None
