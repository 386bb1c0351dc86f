"""What a claim must have copied: commands, options, numbers and names. Code checks these, and no model overrules it."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from h2o_pipeline.answer.rag.claims import CODE_BLOCK, CODE_SPAN
from h2o_pipeline.answer.terms import Term, terms_of

_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][A-Za-z\d-]*")
# Comments, quoted text, paths and placeholders are the user's to fill in.
_FILLED_IN = re.compile(r"""(?:^|\s)#.*|<[^<>]*>|\[[^\]]*\]|"[^"]*"|'[^']*'|[^\s=]*[/\\~][^\s]*""", re.MULTILINE)
_WORD = re.compile(r"[\w-]+")
_PROMPTED = re.compile(r"^\s*\$ (.+)", re.MULTILINE)
_LONG_RUN = 4  # telling words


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
    if is_known is None:  # 1.200 is another number in German than in English
        held |= {re.sub(r"\D", "", term.written) for term in terms_of(evidence)}

    def is_copied(term: Term) -> bool:
        if term.kind == "number":  # one in words often counts what the text lists, so it is left to the judges
            digits = re.sub(r"\D", "", term.written)
            return not digits or term.exact in held | asked or (is_known is None and digits in held)
        if term.kind == "word" or is_known is None or any(_akin(term.exact, other) for other in held):
            return True
        return term.exact in asked and is_known(term.written)

    return (term.written for term in terms_of(prose) if not is_copied(term))


def _akin(name: str, other: str) -> bool:
    """The same, or as German and Germany are."""
    short, long = sorted((name, other), key=len)
    return name == other or (len(short) >= 4 and long.removeprefix(short) in ("i", "n", "an", "ian"))
