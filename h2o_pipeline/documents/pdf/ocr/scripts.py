"""Tells which script some lines are in, and reads them with Tesseract. For the scripts that RapidOCR's model lacks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import mean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageStat

from h2o_pipeline.documents.pdf.geometry import is_right_to_left
from h2o_pipeline.documents.pdf.ocr import tessdata
from h2o_pipeline.errors import ModelError


@dataclass(frozen=True)
class Script:
    letters: str
    probe: str  # a small model, which is enough to tell the script by
    models: tuple[str, ...]  # each reads every line, and the surest reading is kept
    handicap: float = 0


GREEK = Script("[\u0370-\u03ff]", "ell", ("ell+eng",))
SCRIPTS = (
    Script("[\u0400-\u052f]", "rus", ("Cyrillic+eng",)),
    Script("[\uac00-\ud7af]", "kor", ("kor+eng",)),
    Script("[\u0600-\u06ff]", "ara", ("ara+eng", "Arabic")),  # one is better at Latin words, one at Arabic digits
    Script("[\u0590-\u05ff]", "heb", ("Hebrew",)),
    Script("[\u0900-\u097f]", "hin", ("Devanagari",)),
    Script("[\u0e00-\u0e7f]", "tha", ("tha+eng",), handicap=0.2),  # it is fairly sure of any round letters
    GREEK,
)

_LIKELY, _CERTAIN = 0.65, 0.9
_UNSEEN_WORD = 0.1  # the cost of a Latin word that RapidOCR, which is better at them, did not see
_RIM = 10


def identify(crops: Sequence[NDArray]) -> tuple[Script, bool] | None:
    """The script of these lines, and whether they are upside down. Raises if a missing model might have known it."""
    best, found, missing = _LIKELY, None, None
    for upside_down in (False, True):
        for script in SCRIPTS:
            try:
                readings = [_read(script.probe, np.rot90(crop, 2 * upside_down)) for crop in crops]
            except ModelError as error:
                missing = error
                continue
            score = mean(score * bool(re.search(script.letters, text)) for text, score in readings)
            if score >= _CERTAIN:
                return script, upside_down
            if score - script.handicap > best:
                best, found = score - script.handicap, (script, upside_down)
    if missing and not found:
        raise missing
    return found


def read_line(script: Script, crop: NDArray, latin: str) -> tuple[str, float]:
    """Its text, in the order of typing, and a score up to 1. `latin` is what RapidOCR made of it."""

    def merit(reading: tuple[str, float]) -> float:
        return reading[1] - _UNSEEN_WORD * sum(word not in latin for word in re.findall("[A-Za-z]{2,}", reading[0]))

    text, score = max((_read(model, crop) for model in script.models), key=merit)
    return _mend_brackets(text) if is_right_to_left(text) else text, score


def _mend_brackets(text: str) -> str:
    """One may come by its shape and the next by its meaning, but the spaces around them tell."""
    return re.sub(r"(?<=\S)\((?=[\s.,،]|$)", ")", re.sub(r"(?<!\S)\)(?=\w)", "(", text))


@cache
def _engine(model: str) -> Any:
    folder = tessdata.fetch(model.split("+"))
    import tesserocr

    try:
        return tesserocr.PyTessBaseAPI(str(folder), model, psm=tesserocr.PSM.SINGLE_LINE)
    except RuntimeError as error:
        raise ModelError(f"The OCR model {model} in {folder} is damaged. Delete it.") from error


def _read(model: str, crop: NDArray) -> tuple[str, float]:
    line = ImageOps.autocontrast(Image.fromarray(np.ascontiguousarray(crop[:, :, ::-1])).convert("L"))
    levels = ImageStat.Stat(line)
    if levels.median[0] < levels.mean[0]:  # light letters on a dark ground
        line = ImageOps.invert(line)
    engine = _engine(model)
    engine.SetImage(ImageOps.expand(line, _RIM, ImageStat.Stat(line).median[0]))
    text = " ".join(re.sub("[\u200e\u200f]", "", engine.GetUTF8Text()).split())
    # It spells Thai's "am" in two parts and Greek's mu as the micro sign, unlike anyone who types a search.
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\xb5", "\u03bc"), engine.MeanTextConf() / 100
