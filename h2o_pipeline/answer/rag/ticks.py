"""Puts a form's tick boxes into words. Small models take ☒ for a refusal, and ☐ Yes for a yes."""

import re

from h2o_pipeline.answer.prompts import TASKS

_WORDS = TASKS["ticks"]
_BOX = re.compile(r"([☐☒☑]) ?")
# An empty box and a short label. A longer one may hold the form's next question.
_EMPTY_OPTION = re.compile(r"☐ ?((?:[^\s☐☒☑|?:]+ ){0,3}[^\s☐☒☑|?:]+) *(?=[☐☒☑|]|$)", re.MULTILINE)


def in_words(text: str) -> str:
    return _BOX.sub(lambda box: _WORDS["empty" if box[1] == "☐" else "ticked"], text)


def as_answered(text: str) -> str:
    """Only the options that were chosen, if any was: the others' words would seem to back a claim."""
    if "☒" not in text and "☑" not in text:
        return in_words(text)
    return in_words(re.sub("[☒☑] ?(?=\\w)", "", _EMPTY_OPTION.sub("", text))).strip()
