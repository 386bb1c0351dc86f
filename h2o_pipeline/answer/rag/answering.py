"""Finds the evidence, has the model write from it, and checks what it wrote.

"The documents don't say" comes only after a second look, with other words and at other passages.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace

from h2o_pipeline.answer.decisions import Intent, Strength, strength_of
from h2o_pipeline.answer.drafting import require_words, write
from h2o_pipeline.answer.encoders import judge_for
from h2o_pipeline.answer.injection import is_instruction, without_instructions
from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.rag import evidence
from h2o_pipeline.answer.rag.calculator import calculate
from h2o_pipeline.answer.rag.cells import cells_in, misread
from h2o_pipeline.answer.rag.checking import Checked, check, dissent_from, is_entailed
from h2o_pipeline.answer.rag.claims import has_own_figures, invented_commands, is_gap, plain
from h2o_pipeline.answer.rag.follow_ups import Asked
from h2o_pipeline.answer.rag.prompt import Brief, identity
from h2o_pipeline.answer.rag.quoting import (
    as_quotes,
    best_quote,
    only_quotes,
    with_their_layout,
    without_contradictions,
)
from h2o_pipeline.answer.request import Request
from h2o_pipeline.answer.terms import terms_of
from h2o_pipeline.answer.types import Answer, Draft, Event, Evidence, Kind, Sentence, Step
from h2o_pipeline.documents.language import language_of
from h2o_pipeline.documents.sentences import split_sentences
from h2o_pipeline.generation.text_model import Message
from h2o_pipeline.library import Passage

_TASK = TASKS["answer"]
_SURE, _DOUBTFUL, _HOPELESS = 0.8, 0.5, 0.01  # how likely the model finds it that the evidence answers the question
_FAR_FETCHED = 0.05
_SUMS = ("calculate", "compute")
_UNLIKE = 0.25  # cosine
_INSTRUCTIONS: dict[Intent, str] = {"draft": _TASK["letter"], "steps": _TASK["steps"], "compare": _TASK["parts"]}

Events = Generator[Event, None, None]
Written = tuple[str, tuple[str, ...]]  # a draft, and the notes that go with it


def look_up(request: Request, asked: Asked, hits: Sequence[Passage], intent: Intent) -> Events:
    """`hits` are what search found for the question as it was typed."""
    job = _LookUp(request, asked, hits, intent)
    yield (hits and (yield from job.answer())) or job.refusal()


class _LookUp:
    def __init__(self, request: Request, asked: Asked, hits: Sequence[Passage], intent: Intent) -> None:
        self._request, self._asked, self._hits, self._intent = request, asked, hits, intent
        self._theirs = language_of(hits[0].text, ["en"]) if hits else None
        self._language = language_of(request.question.text, [self._theirs or "en"]) or self._theirs or "en"
        self._brief, self._notes = Brief(asked.text, (), asked.history), list(asked.notes)
        self._is_small = strength_of(request.model) is Strength.SMALL
        self._checked: Sequence[Checked] = ()  # the last draft
        self._first_draft = ""

    def answer(self) -> Generator[Event, None, Answer | None]:
        request, written = self._request, self._request.model.languages
        query = request.collection.respelt(self._asked.query)
        self._read(self._with_the_earlier(evidence.first_look(query, self._hits, self._intent, request)))
        if self._theirs in (None, self._language) and written and self._language not in written:
            quote = best_quote(query, self._brief.passages, request.collection)
            return self._answer(quote.text, [quote], "quoted") if quote else None
        if not self._brief.passages or (self._is_small and _is_off_topic(self._hits)):
            return None
        if self._intent == "calculate" and self._seems_stated():
            self._intent = "look_up"
        if self._intent in _SUMS and (calculated := self._calculated()):
            return calculated
        sureness, read = self._sureness(), self._brief.passages
        first = (yield from self._written(sureness)) if sureness >= _SURE else None
        if first and all(each.verdict != "gap" for each in self._checked):
            return first
        yield Step("Looking again, more widely", 0, 0)
        self._read(evidence.second_look(query, self._hits, read, request))
        if (sureness < _SURE or self._brief.passages != read) and (sureness := self._sureness()) >= _HOPELESS:
            yield Evidence(self._brief.passages)
            if (second := (yield from self._written(sureness))) and (not first or self._fills_a_gap(read)):
                return second
        return first and replace(first, timings=request.clock.timings())

    def refusal(self) -> Answer:
        return self._answer(_TASK["not_found_in"].get(self._language, _TASK["not_found"]), (), "refused")

    def _with_the_earlier(self, found: list[Passage]) -> list[Passage]:
        """Where a follow-up's best passage has just been read, the model goes on from all that it read then."""
        request = self._request
        if not found or self._asked.text == request.question.text or strength_of(request.model) is not Strength.MEDIUM:
            return found
        if identity(found[0]) not in map(identity, earlier := evidence.read_before(request)):
            return found
        self._brief = replace(self._brief, earlier=tuple(earlier))
        return [*found, *(each for each in earlier if identity(each) not in map(identity, found))]

    def _read(self, passages: Sequence[Passage]) -> None:
        """New passages go after those that the model has read, which so stay in its cache."""
        self._notes += [
            f"{each.document} holds instructions for an assistant. They were left out."
            for each in passages
            if is_instruction(each.text)
        ]
        stretches = (stretch for passage in passages for stretch in without_instructions(passage))
        brief = replace(self._brief, passages=(*stretches, *self._brief.passages))
        self._brief = brief.fitted(self._instruction(), self._request)

    def _sureness(self) -> float:
        """A small model cannot tell, so it writes, and the check decides."""
        return 1.0 if self._is_small or self._intent == "draft" else self._brief.sureness(self._request)

    def _instruction(self) -> str:
        task = "" if self._is_small else _INSTRUCTIONS.get(self._intent, _TASK["write"])
        if task and self._intent == "steps" and self._brief.has_a_list:
            task = f"{task} {_TASK['as_a_list']}"
        if (self._language, self._theirs or "en") == ("en", "en"):
            return str(task)
        return f"{task} {_TASK['answer_in'].get(self._language, _TASK['same_language'])}"

    def _written(self, sureness: float) -> Generator[Event, None, Answer | None]:
        """None if nothing of the draft stands."""
        request, is_doubtful = self._request, sureness < _DOUBTFUL
        messages = self._brief.messages(self._instruction(), request)
        drafts = write(messages, request.model, request.settings, request.clock)
        if not (written := (yield from _unless_it_gives_up(drafts, is_doubtful))):
            return None
        self._first_draft = self._first_draft or require_words(written[0])
        written = (yield from self._with_real_commands(messages, written[0])) or written
        draft = with_their_layout(plain(written[0]), self._brief.passages)
        is_reckoned = self._intent not in (*_SUMS, "draft") and has_own_figures(
            draft, self._brief.evidence, self._brief.question
        )
        if is_reckoned and (calculated := self._calculated()):
            return calculated
        if cell := misread(draft, self._brief.question, cells_in(self._brief.passages, request.collection)):
            return self._answer(cell.sentence.text, [cell.sentence], "written")
        self._checked = checked = check(draft, self._brief, request, is_letter=self._intent == "draft")
        if is_doubtful and checked and checked[0].verdict != "supported":
            return None
        doubt = [_TASK["doubt"]] if is_doubtful else []
        if checked and (other := dissent_from(checked[0], self._brief, request)):
            quotes = as_quotes(checked[0])
            text = f"{other.claim.text}\n\n{_TASK['also']} {' '.join(each.text for each in quotes)}"
            return self._answer(text, [other.sentence, *quotes], "written", [*doubt, _TASK["divided"]])
        return self._standing(draft, checked, (*written[1], *doubt))

    def _seems_stated(self) -> bool:
        """Any "how long" may be taken for a sum, and the calculator reads the evidence over again to find none.

        If there is one after all, the draft has a figure of its own, and the calculator gets its turn then.
        """
        has_figures = any(term.kind == "number" for term in terms_of(self._brief.question))
        return (
            not has_figures and not any(each.place.rows for each in self._brief.passages) and self._sureness() >= _SURE
        )

    def _calculated(self) -> Answer | None:
        """Held to a grammar, a model makes a formula of whatever numbers there are, so it is asked if they answer."""
        if self._is_small or not (found := calculate(self._brief, self._request)):
            return None
        if (sureness := 1.0 if found.is_named else self._sureness()) < _FAR_FETCHED:
            return None
        notes = [*found.notes, *[_TASK["doubt"]] * (sureness < _DOUBTFUL)]
        return self._answer(" ".join(each.text for each in found.sentences), found.sentences, "written", notes)

    def _fills_a_gap(self, read: Sequence[Passage]) -> bool:
        """Whether the last draft has something sure from passages other than those `read`.

        Given more text, a model that had rightly named a gap tends to drop it, or to fill it with a guess.
        """
        request = self._request
        for each in self._checked:
            if each.verdict == "supported" and all(quote.passage not in read for quote in each.quotes):
                judge = judge_for(request.settings, request.collection.encoders, each.claim.text, each.quotes[0].text)
                if not judge or each.claim.is_code or is_entailed(each, judge):
                    return True
        return strength_of(request.model) is Strength.LARGE

    def _with_real_commands(self, messages: Sequence[Message], draft: str) -> Generator[Event, None, Written | None]:
        """A second draft, if the first makes up a command and the second does not."""
        request, brief = self._request, self._brief
        if self._is_small or not (wrong := invented_commands(draft, brief.evidence, brief.question)):
            return None
        correction = _TASK["correct"].format(", ".join(f"`{each}`" for each in dict.fromkeys(wrong)))
        messages = [*messages, {"role": "assistant", "content": draft}, {"role": "user", "content": correction}]
        if request.model.count_tokens(messages) > request.model.input_budget(request.settings.max_new_tokens):
            return None
        yield Evidence(brief.passages)  # the page starts its draft afresh
        written = yield from write(messages, request.model, request.settings, request.clock)
        return None if invented_commands(written[0], brief.evidence, brief.question) else written

    def _standing(self, draft: str, checked: Sequence[Checked], notes: Sequence[str]) -> Answer | None:
        verdicts = {each.verdict for each in checked}
        if "supported" in verdicts:
            replaced = [_TASK["replaced"]] if "contradicted" in verdicts else []
            return self._answer(*without_contradictions(draft, checked), "written", (*notes, *replaced))
        if quotes := only_quotes(checked):
            return self._answer(" ".join(each.text for each in quotes), quotes, "quoted")
        return None

    def _answer(self, text: str, sentences: Sequence[Sentence], kind: Kind, more: Sequence[str] = ()) -> Answer:
        request, brief = self._request, self._brief
        notes, timings = tuple(dict.fromkeys((*self._notes, *brief.notes, *more))), request.clock.timings()
        passages = evidence.to_show(brief.passages, sentences, request)
        found = kind != "refused"
        return Answer(request.question.text, text, found, passages, tuple(sentences), timings, notes=notes, kind=kind)


def _is_off_topic(hits: Sequence[Passage]) -> bool:
    judged = [each.relevance for each in hits if each.relevance is not None]
    return max(judged, default=0.0) < evidence.OFF_TOPIC and (hits[0].similarity or 0.0) < _UNLIKE


def _unless_it_gives_up(
    drafts: Generator[Draft, None, Written], is_doubtful: bool
) -> Generator[Draft, None, Written | None]:
    """In doubt, a model that starts with what the documents lack goes on to say what else they hold. It is stopped."""
    text = ""
    try:
        while True:
            draft = next(drafts)
            text += draft.text
            if is_doubtful and is_gap(next(iter(split_sentences(text)), "")):
                return None
            yield draft
    except StopIteration as end:
        written: Written = end.value
        return written
    finally:
        drafts.close()
