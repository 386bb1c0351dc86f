"""Judges each claim of a draft by its meaning: supported, not found, or contradicted.

Code first rules out what was not copied right. Then the judge, a model for natural language inference, reads the claim
beside its quotes. It is quick to see a contradiction and slow to see a paraphrase, and the language model is the
opposite. So that one is asked where the judge is unsure, and about the first claim, which must fit the question too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from h2o_pipeline.answer.decisions import Strength, chances, fits, strength_of
from h2o_pipeline.answer.drafting import few_shot, write_unseen
from h2o_pipeline.answer.encoders import judge_for
from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.rag.citations import Quote, Quotes, copied_from
from h2o_pipeline.answer.rag.claims import (
    CODE_BLOCK,
    Claim,
    claims_of,
    displaces,
    invented,
    is_gap,
    opens_a_list,
    plain,
)
from h2o_pipeline.answer.rag.prompt import Brief
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.terms import keys_of, terms_of
from h2o_pipeline.answer.types import Sentence
from h2o_pipeline.documents.language import is_english
from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.phrases import one_line

if TYPE_CHECKING:
    from h2o_pipeline.library.encoders.cross_encoders import Judge

# The last two claim nothing: one says what the documents lack, and the other is a letter's greeting or request.
Verdict = Literal["supported", "not_found", "contradicted", "gap", "courtesy"]
_TASK = TASKS["check"]
YES_OR_NO = re.compile(r"(yes|no)\b[,.;:!]", re.IGNORECASE)
_SURE, _DENIED, _LIKELY, _UNLIKELY = 0.9, 0.7, 0.5, 0.3  # probabilities
_ALIKE = 2.0  # the reranker's log odds
_ANSWER = TASKS["answer"]
_TOKENS = 60  # enough for one sentence


@dataclass(frozen=True)
class Checked:
    claim: Claim
    verdict: Verdict
    quotes: tuple[Quote, ...] = ()  # that support or contradict it

    @property
    def sentence(self) -> Sentence:
        is_supported = self.verdict == "supported"
        return Sentence(self.claim.text, is_supported, tuple(each.citation for each in self.quotes if is_supported))


def check(draft: str, brief: Brief, request: Request, is_letter: bool = False) -> list[Checked]:
    claims, checker = claims_of(draft), _Checker(brief, request, is_letter)
    # "The steps are:" is judged with each of its items.
    leads = {claim.lead for claim in claims}
    others = [claim for claim in claims if not (opens_a_list(claim.text) and claim.text in leads)]
    checked = {claim: checker.checked(claim, is_first=claim is others[0]) for claim in others}
    for claim in set(claims).difference(others):
        backed = [each for item, each in checked.items() if item.lead == claim.text and each.verdict == "supported"]
        checked[claim] = Checked(claim, "supported", backed[0].quotes[:1]) if backed else Checked(claim, "not_found")
    return [checked[claim] for claim in claims]


def is_entailed(checked: Checked, judge: "Judge") -> bool:
    """Stricter than supported, for which the language model's word may do."""
    return checked.verdict == "supported" and judge.infer(_premise(checked.quotes), checked.claim.whole)[0] > _LIKELY


class _Checker:
    def __init__(self, brief: Brief, request: Request, is_letter: bool) -> None:
        self._brief, self._request, self._is_letter = brief, request, is_letter
        self._strength, self._quotes = strength_of(request.model), Quotes(brief.passages, request.collection)
        self._evidence = brief.evidence
        self._question = " ".join([*(str(each["content"]) for each in brief.history[:1]), brief.question]).strip()

    def checked(self, claim: Claim, is_first: bool) -> Checked:
        if not claim.is_code and is_gap(claim.text):
            return Checked(claim, "gap")
        if (block := CODE_BLOCK.match(claim.text)) and (source := copied_from(block["code"], self._brief.passages)):
            return Checked(claim, "supported", (source,))
        quotes = tuple(self._quotes.behind(claim.text, self._question))
        english = is_english(claim.whole, *(each.passage.text for each in quotes[:1]))
        kind = self._kind_of(claim) if self._is_letter or not english else "fact"
        if kind == "missing" and not english:
            return Checked(claim, "gap")
        # A greeting has names that no document holds. A sentence with a figure is checked, however polite it is.
        if kind == "courtesy" and self._is_letter and not any(map(str.isdigit, claim.text)):
            return Checked(claim, "courtesy")
        # A small model may echo its prompt. A question, or a lead with no list, states nothing that a quote could back.
        is_idle = claim.text.endswith(("?", "？")) or (self._strength is Strength.SMALL and opens_a_list(claim.text))
        if is_idle and not self._is_letter and claim.text not in self._evidence:
            return Checked(claim, "not_found")
        if not quotes or invented(claim.whole, self._evidence, self._question, self._is_known if english else None):
            return Checked(claim, "not_found", quotes)
        verdict = self._verdict(claim, quotes, is_first)
        others = self._next_nearest(claim, quotes) if verdict == "not_found" else ()
        if others and self._verdict(claim, others, is_first) == "supported":
            return Checked(claim, "supported", others)
        return Checked(claim, verdict, quotes)

    def _next_nearest(self, claim: Claim, tried: Sequence[Quote]) -> tuple[Quote, ...]:
        """The nearest quote may be the wrong sentence. Others get a turn only if the judge is sure of them."""
        others = tuple(self._quotes.behind(claim.text, self._question, besides=tried))
        judge = (
            judge_for(self._request.settings, self._request.collection.encoders, claim.whole, _premise(others))
            if others
            else None
        )
        return others if judge and judge.infer(_premise(others), one_line(claim.whole))[0] > _SURE else ()

    def _verdict(self, claim: Claim, quotes: Sequence[Quote], is_first: bool) -> Verdict:
        is_large, premise = self._strength is Strength.LARGE, _premise(quotes)
        if not is_large and displaces(claim.text, [each.text for each in quotes], self._evidence):
            return "contradicted"
        judge = (
            None
            if claim.is_code
            else judge_for(self._request.settings, self._request.collection.encoders, claim.whole, premise)
        )
        entailment, contradiction = self._inference(judge, premise, claim) if judge else (0.0, 0.0)
        if judge and contradiction > _LIKELY and not is_large:
            return "contradicted" if self._clash(claim, quotes, judge) else "not_found"
        if judge and not is_large and quotes[1:] and self._is_opposed(claim, quotes, judge):
            return "contradicted"
        if is_first and judge and self._strength is Strength.SMALL and self._is_about_another(claim, premise, judge):
            return "not_found"
        if entailment > _SURE and not is_first:
            return "supported"
        if judge and entailment < _LIKELY and not is_large and keys_of(claim.text).isdisjoint(keys_of(premise)):
            return "not_found"  # the model may believe it from all that it read, but this quote does not show it
        if (belief := self._belief(claim)) is None:
            is_backed = entailment > _LIKELY if judge else self._is_alike(claim, premise)
        elif belief < _UNLIKELY and contradiction > _LIKELY:
            return "contradicted"
        else:
            is_backed = belief > (_UNLIKELY if entailment > _LIKELY else _SURE if judge else _LIKELY)
        return "supported" if is_backed else "not_found"

    def _inference(self, judge: "Judge", premise: str, claim: Claim) -> tuple[float, float]:
        backs, opposes = self._on_yes_or_no(judge, premise, claim)
        if opposes > _SURE:
            return 0.0, 1.0
        text = one_line(claim.whole)
        if backs > _SURE and (word := YES_OR_NO.match(text)) and word[1].lower() == "no":
            text = text[word.end() :].strip() or text  # the judge would take a right "No" to deny what follows it
        return judge.infer(premise, text)

    def _on_yes_or_no(self, judge: "Judge", premise: str, claim: Claim) -> tuple[float, float]:
        """A leading "Yes" or "No" is a claim too: that the question, read as a statement, holds or does not."""
        if not (question := self._brief.question.rstrip("? ")) or not (word := YES_OR_NO.match(claim.whole)):
            return 0.0, 0.0
        # The judge reads a bare question as neutral. It sees a denial best in one form, and agreement in the other.
        if word[1].lower() == "yes":
            return judge.infer(premise, f"{question}? Yes.")
        holds, fails = judge.infer(premise, f"{question}.")
        return fails, holds

    def _is_opposed(self, claim: Claim, quotes: Sequence[Quote], judge: "Judge") -> bool:
        """Whether one quote denies its "Yes" or "No" and none backs it. Read together, the others hide that one."""
        backs, opposes = zip(*(self._on_yes_or_no(judge, _premise([each]), claim) for each in quotes), strict=True)
        return bool(max(opposes) > _DENIED and max(backs) < _UNLIKELY)

    def _clash(self, claim: Claim, quotes: Sequence[Quote], judge: "Judge") -> bool:
        """The judge also finds contradictions between unrelated sentences, and with one that is out of its context."""
        keys = keys_of(claim.text)
        if not any(2 * len(keys & keys_of(_premise([each]))) >= len(keys) for each in quotes):
            return False
        if self._strength is Strength.SMALL and self._is_about_another(claim, _premise(quotes), judge):
            return False
        passage = quotes[0].passage
        return bool(passage.place.rows) or self._inference(judge, one_line(passage.text), claim)[1] > _LIKELY

    def _is_about_another(self, claim: Claim, premise: str, judge: "Judge") -> bool:
        """Whether the question has a word that no document has, where the quote has one that means something else.

        A small model answers about the north gate when it is asked about a south gate that is nowhere mentioned.
        """
        held = keys_of(self._evidence)
        absent = (term.written for term in terms_of(self._brief.question) if term.key not in held)
        if YES_OR_NO.match(claim.text) or all(map(self._is_known, absent)):
            return False
        return judge.infer(premise, self._brief.question)[1] > _LIKELY

    def _belief(self, claim: Claim) -> float | None:
        instruction = _TASK["supported"].format(claim=claim.whole)
        found = self._asked(self._brief.messages(instruction, self._request), ("Yes", "No"))
        return found["Yes"] if found else None

    def _kind_of(self, claim: Claim) -> str:
        found = self._asked(few_shot(TASKS["kind"], claim.text), ("fact", "missing", "courtesy"))
        return next((word for word, chance in found.items() if chance > _LIKELY), "fact")

    def _asked(self, messages: Sequence[Message], words: Sequence[str]) -> dict[str, float]:
        model = self._request.model
        return chances(messages, words, model) if self._strength > Strength.SMALL and fits(messages, model) else {}

    def _is_alike(self, claim: Claim, premise: str) -> bool:
        """The last resort, with no judge for the language and a model too small to stand in."""
        if one_line(claim.text).casefold().rstrip(".") in premise.casefold():
            return True
        found = None if claim.is_code else self._request.collection.relevance(claim.whole, [premise])
        return bool(found and found[0] > _ALIKE)

    def _is_known(self, name: str) -> bool:
        if self._is_letter:
            return True
        ticked, mentions = self._request.question.documents, self._request.collection.mentions(name)
        return any(ticked is None or each.passage.document in ticked for each in mentions)


def _premise(quotes: Sequence[Quote]) -> str:
    """The quotes with their headings. Given whole passages, the judge loses the thread.

    Each document's have their own, or what two contracts say would read as one that contradicts itself.
    """
    runs = (list(run) for _, run in groupby(quotes, lambda each: each.passage.document))
    return one_line(" ".join(f"{run[0].passage.context}. {' '.join(each.readable for each in run)}" for run in runs))


def dissent_from(first: Checked, brief: Brief, request: Request) -> Checked | None:
    """What the best passage alone answers, if that is the opposite and the judge finds that it says so.

    A small model may take its answer from a true sentence about something else that has the question's words. Given
    only the best passage it errs too, but then it seldom writes what that passage entails.
    """
    model, word = request.model, YES_OR_NO.match(first.claim.text)
    if not word or first.verdict != "supported" or strength_of(model) is not Strength.MEDIUM:
        return None
    alone = brief.best_alone()
    judge = judge_for(request.settings, request.collection.encoders, first.claim.text, alone.passages[0].text)
    if not judge or any(quote.passage in alone.passages for quote in first.quotes):
        return None
    if chances(alone.messages(_ANSWER["yes_or_no"], request), ("Yes", "No"), model)[word[1].capitalize()] > 0.5:
        return None
    messages = alone.messages(_ANSWER["write"], request)
    claims = claims_of(plain(write_unseen(messages, model, request.settings, request.clock, max_new_tokens=_TOKENS)))
    if not claims or claims[0].text.casefold().startswith(word[0].casefold()):
        return None
    other = check(claims[0].text, alone, request)[0]
    return other if is_entailed(other, judge) else None
