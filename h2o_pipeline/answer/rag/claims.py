"""Cuts a draft into claims, and finds what each must have copied: commands, options, numbers and names."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from h2o_pipeline.answer.prompts import TASKS
from h2o_pipeline.answer.terms import Term, keys_of, terms_of
from h2o_pipeline.documents.language import is_english
from h2o_pipeline.documents.sentences import line_spans, sentence_spans

CODE_BLOCK = re.compile(r"```[^\n`]*\n(?P<code>.*?)(?:\n?[ \t]*```|\Z)", re.DOTALL)
CODE_SPAN = re.compile(r"`([^`\n]+)`")
MARKER = re.compile(r"[ \t]*(?:[-+*•]|\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
NESTED = 2  # spaces by which an item must be indented further, to be part of the one above
_FENCED_SPAN = re.compile(r"```([^`\n]+)```")
_GAP, _TURN = (re.compile(TASKS["check"][name], re.IGNORECASE) for name in ("gap", "turn"))
_LABEL = re.compile(r"(?:\w+\. )?[^\W\d]+ [\d.]+\.")
_EMPHASIS = re.compile(
    rf"({CODE_BLOCK.pattern}|{CODE_SPAN.pattern})|\*\*(?P<bold>[\w`][^*\n]*)\*\*|^#{{1,6}} +", re.DOTALL | re.MULTILINE
)
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][A-Za-z\d-]*")
# Comments, quoted text, paths and placeholders are the user's to fill in.
_FILLED_IN = re.compile(r"""(?:^|\s)#.*|<[^<>]*>|\[[^\]]*\]|"[^"]*"|'[^']*'|[^\s=]*[/\\~][^\s]*""", re.MULTILINE)
_WORD = re.compile(r"[\w-]+")
_PROMPTED = re.compile(r"^\s*\$ (.+)", re.MULTILINE)
_LONG_RUN = 4  # telling words
_BEFORE, _AFTER = 2, 4  # how far from its number a unit may stand, in telling words
_PERIODS = {term.exact for term in terms_of(TASKS["words"]["periods"])}


@dataclass(frozen=True)
class Claim:
    text: str  # an exact part of the draft, from `start` on
    start: int
    lead: str = ""  # the sentence that opens its list or its code, without which it says little

    @property
    def is_code(self) -> bool:
        return self.text.startswith("```")

    @property
    def whole(self) -> str:
        return f"{self.lead} {self.text}".strip()


def plain(draft: str) -> str:
    """Without bold type and headings. Lists and code stay as Markdown has them."""
    draft = _FENCED_SPAN.sub(r"`\1`", draft)  # or its second fence would open a block
    return _EMPHASIS.sub(lambda found: found[1] or found["bold"] or "", draft).strip()


def claims_of(draft: str) -> list[Claim]:
    claims: list[Claim] = []
    leads: list[Claim] = []
    for start, end, is_item in _spans(draft):
        text = draft[start:end]
        if claims and _is_bare(claims[-1].text) and not is_item and "\n" not in draft[claims[-1].start : start]:
            start = claims.pop().start
            text = draft[start:end]
        while leads and (not is_item or _has_ended(leads[-1], draft, start)):
            leads.pop()
        claims.append(Claim(text, start, leads[-1].text if leads else ""))
        leads += claims[-1:] * opens_a_list(text)
    return claims


def _has_ended(lead: Claim, draft: str, at: int) -> bool:
    """What opened one step's code or sub-items says nothing about the next step. "- Fees:" may head a flat list."""
    first, second = (MARKER.match(draft, draft.rfind("\n", 0, each) + 1) for each in (lead.start, at))
    if not first or not second or first.start() == second.start():
        return False
    deeper = second[0].index(second[0].strip()) - first[0].index(first[0].strip())
    is_alike = first[0].strip()[0].isdigit() == second[0].strip()[0].isdigit()
    heads_a_flat_list = draft[lead.start + len(lead.text) :].lstrip(" ").lstrip("\n").startswith(first[0])
    return deeper <= -NESTED or (deeper < NESTED and is_alike and not heads_a_flat_list)


def is_gap(sentence: str) -> bool:
    """Whether it says what the documents lack."""
    return bool(_GAP.search(sentence))


def opens_a_list(text: str) -> bool:
    return text.endswith((":", "："))


def _is_bare(text: str) -> bool:
    """A "Yes." or a "Section 1." says nothing alone, and is judged with what follows."""
    return not keys_of(text) or bool(_LABEL.fullmatch(text))


def _spans(draft: str) -> Iterator[tuple[int, int, bool]]:
    """Where each claim stands, and whether it is code or part of a list."""
    at = 0
    for block in [*CODE_BLOCK.finditer(draft), None]:
        for first, last in line_spans(draft[at : block.start() if block else None]):
            marker = MARKER.match(draft, at + first, at + last)
            start = marker.end() if marker else at + first
            for low, high in sentence_spans(draft[start : at + last]):
                if any(map(str.isalnum, draft[start + low : start + high])):
                    yield from ((*span, bool(marker)) for span in _halves(draft, start + low, start + high))
        if block:
            yield *block.span(), True
            at = block.end()


def _halves(draft: str, start: int, end: int) -> list[tuple[int, int]]:
    """A sentence that both states something and names a gap is cut in two, so that what it states is checked."""
    for turn in _TURN.finditer(draft, start, end):
        if is_gap(draft[start : turn.start()]) != is_gap(draft[turn.end() : end]):
            return [(start, turn.start() + 1), (turn.end(), end)]
    return [(start, end)]


def invented(claim: str, evidence: str, question: str, is_known: Callable[[str], bool] | None) -> list[str]:
    """Those of the claim's literals that the evidence lacks.

    The asker's own values may be repeated, but not an option, nor a name that `is_known` finds in no document. Without
    `is_known`, names are not checked: they are spelt differently in another language, and some capitalise every noun.
    """
    prose = _OPTION.sub(" ", CODE_SPAN.sub(" ", CODE_BLOCK.sub(" ", claim)))
    return [*invented_commands(claim, evidence, question), *_numbers_and_names(prose, evidence, question, is_known)]


def invented_commands(claim: str, evidence: str, question: str) -> list[str]:
    """Its options, arguments and subcommands that the evidence lacks."""
    code = [block["code"] for block in CODE_BLOCK.finditer(claim)]
    claim = CODE_BLOCK.sub(" ", claim)
    code += CODE_SPAN.findall(claim)
    prose, commands = CODE_SPAN.sub(" ", claim), _FILLED_IN.sub(" ", "\n".join(code))
    options, words = set(_OPTION.findall(evidence)), set(_WORD.findall(f"{evidence} {question}".casefold()))
    arguments = [word for word in _WORD.findall(_OPTION.sub(" ", commands)) if any(map(str.isalpha, word))]
    return [
        *(option for option in _OPTION.findall(f"{prose} {commands}") if option not in options),
        *(word for word in arguments if word.casefold() not in words and not word[0].isdigit()),
        *_subcommands_not_shown(commands, evidence, question),
    ]


def has_own_figures(draft: str, evidence: str, question: str) -> bool:
    """Whether it has a number that it did not copy, and so may have worked out in its head."""
    prose = re.sub(r"(?m)^\s*\d+[.)] ", "", CODE_SPAN.sub(" ", CODE_BLOCK.sub(" ", draft)))
    return any(_numbers_and_names(prose, evidence, question, None))


def displaces(claim: str, quotes: Sequence[str], evidence: str) -> bool:
    """Whether the claim follows a quote word for word, but has a number or name from elsewhere in the place of its own.

    The judges miss these most, as every word is in the evidence.
    """
    claimed, held = terms_of(claim), {term.exact for term in terms_of(evidence)}
    swapped, copied = set[int](), set[int]()
    for said in map(terms_of, quotes):
        ours, theirs = ([term.exact for term in terms] for terms in (claimed, said))
        steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
        for at, (step, first, last, start, end) in enumerate(steps):
            around = sum(each[2] - each[1] for each in steps[max(0, at - 1) : at + 2] if each[0] == "equal")
            if step == "equal" and last - first > _LONG_RUN:
                copied.update(range(first, last))
            elif step == "replace" and last - first == end - start == 1 and around >= _LONG_RUN:
                swapped.update([first] if claimed[first].kind == said[start].kind != "word" else [])
    return any(claimed[at].exact in held for at in swapped - copied)


def _subcommands_not_shown(commands: str, evidence: str, question: str) -> Iterator[str]:
    """Where the evidence shows a program being run, it must somewhere have the word that the claim puts after it."""
    shown = {words[0] for line in _PROMPTED.findall(evidence) if (words := _bare_words(line))}
    pairs = {pair for line in evidence.splitlines() for pair in pairwise(_bare_words(line))}
    for words in map(_bare_words, commands.splitlines()):
        is_new = len(words) > 1 and words[0] in shown and (words[0], words[1]) not in pairs
        if is_new and words[1] not in _bare_words(question) and f"{words[1]} command" not in evidence:
            yield " ".join(words[:2])


def _bare_words(line: str) -> list[str]:
    return _WORD.findall(_OPTION.sub(" ", _FILLED_IN.sub(" ", line)))


def _numbers_and_names(
    prose: str, evidence: str, question: str, is_known: Callable[[str], bool] | None
) -> Iterator[str]:
    held, asked = ({term.exact for term in terms_of(text)} for text in (evidence, question))
    named = {term.exact for term in terms_of(question) if term.kind == "name"}  # even where they open a sentence
    if is_known is None:  # 1.200 is another number in German than in English
        held |= {re.sub(r"\D", "", term.written) for term in terms_of(evidence)}

    def is_copied(term: Term) -> bool:
        if term.kind == "number":  # one in words often counts what the text lists, so it is left to the judges
            digits = re.sub(r"\D", "", term.written)
            return not digits or term.exact in held | asked or (is_known is None and digits in held)
        is_word = term.kind == "word" and not (term.exact in named and term.written[0].isupper())
        if is_word or is_known is None or any(_akin(term.exact, other) for other in held):
            return True
        return term.exact in asked and is_known(term.written)

    yield from (term.written for term in terms_of(prose) if not is_copied(term))
    for number, unit in pairwise(terms_of(prose)):
        is_period = number.written[0].isdigit() and unit.exact in _PERIODS and is_copied(number)
        if is_period and not _is_period_in(f"{evidence}\n{question}", number, unit):
            yield number.written


def _is_period_in(text: str, number: Term, unit: Term) -> bool:
    """A small number is in most texts, if only as a clause's. So "15 months" needs months near its 15.

    A table may name the unit far above, and a text in another language has other words for it.
    """
    terms = [term.exact for term in terms_of(text)]
    rows = "\n".join(line for line in text.splitlines() if " | " in line)
    is_near = any(
        unit.exact in terms[max(0, at - _BEFORE) : at + _AFTER + 1]
        for at, each in enumerate(terms)
        if each == number.exact
    )
    return is_near or number.key in keys_of(rows) or not is_english(text)


def _akin(name: str, other: str) -> bool:
    """The same, or as German and Germany are."""
    short, long = sorted((name, other), key=len)
    return name == other or (len(short) >= 4 and long.removeprefix(short) in ("i", "n", "an", "ian"))
