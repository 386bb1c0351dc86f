"""Reads the text in a picture, whichever way up it is, with the models that come in RapidOCR's wheel.

They find the lines of every script. Those that they cannot read go on to `misread`.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from h2o_pipeline.documents.pdf.geometry import Frame, Layer, Span
from h2o_pipeline.documents.pdf.ocr.misread import LOWEST_SCORE, PHRASE, Line, mended
from h2o_pipeline.documents.processes import silence_onnx_runtime
from h2o_pipeline.machine import usable_cores

LONGEST_SIDE = 2000  # pixels; the models gain nothing from more
_SHORTEST_SIDE = 1000
_LONGEST_SHAPE = 2.5  # a longer picture is read in strips, as shrinking it whole would blur its text
_STRIP_OVERLAP = 100
_SURE_SCORE = 0.95
_LINES_TO_TRY = 6


def recognise(picture: Image.Image, warn: Callable[[str], None] = lambda clause: None) -> Layer:
    """`warn` is given what follows the name of the page or picture in a sentence, without a full stop."""
    pixels = _pixels(picture)
    corners = _find_lines(pixels)
    turns = _turns_to_upright(pixels, corners)
    if turns:
        pixels = np.ascontiguousarray(np.rot90(pixels, -turns))
        corners = _find_lines(pixels)
    height, width = pixels.shape[:2]

    def turn_over() -> list[Line]:
        nonlocal turns, corners
        turns, corners = (turns + 2) % 4, [np.roll((width, height) - quad, 2, axis=0) for quad in corners]
        return _read_lines([np.rot90(line.crop, 2) for line in lines])

    lines = _with_stamps_turned(_read_lines(_crops(pixels, corners)))
    lines = mended(lines, cache(warn), turn_over)  # each clause once
    found = [
        (line.text.strip(), quad)
        for line, quad in zip(lines, corners, strict=True)
        if line.text.strip() and line.score >= LOWEST_SCORE
    ]
    if not found:
        return Frame(width, height), []
    size = median(float(np.linalg.norm(quad[3] - quad[0])) for _, quad in found) * 0.8
    edges = [quad[1] - quad[0] for _, quad in found]
    slope = float(median([rise / run for run, rise in edges if run > 5 * size] or [0]))
    spans = []
    for text, quad in found:
        levels = quad[:, 1] - slope * (quad[:, 0] - width / 2)
        left, right = float(quad[:, 0].min()), float(quad[:, 0].max())
        inset = min(size / 4, (right - left) / 4)  # the detector leaves a rim around each line
        spans.append(Span(text, left + inset, float(levels.min()), right - inset, float(levels.max()), size))
    return Frame(width, height, -turns, slope), spans


@cache
def _engine() -> Any:
    silence_onnx_runtime()
    import rapidocr

    # Given no paths, RapidOCR would download a model that it thinks is missing or stale.
    folder = Path(rapidocr.__file__).parent / "models"
    settings: dict[str, Any] = {"Global.log_level": "critical", "Global.max_side_len": 2 * LONGEST_SIDE}
    for stage in ("Det", "Cls", "Rec"):
        models = sorted(folder.glob(f"*_{stage.lower()}_*.onnx"))
        if not models:
            raise ImportError("RapidOCR's models are missing")
        settings[f"{stage}.model_path"] = str(models[-1])
    settings |= {"Det.limit_type": "max", "Det.limit_side_len": LONGEST_SIDE}
    settings["EngineConfig.onnxruntime.intra_op_num_threads"] = usable_cores()  # its default ignores a container
    return rapidocr.RapidOCR(params=settings)


def _pixels(picture: Image.Image) -> NDArray[np.uint8]:
    """At a size that suits the models, in their order of colours."""
    side = min(max(picture.size), min(picture.size) * _LONGEST_SHAPE)
    scale = min(LONGEST_SIDE / side, max(1, min(_SHORTEST_SIDE / max(picture.size), 3)))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return np.ascontiguousarray(np.asarray(picture.resize(size, Image.Resampling.LANCZOS).convert("RGB"))[:, :, ::-1])


def _find_lines(pixels: NDArray[np.uint8]) -> list[NDArray]:
    """The four corners of each line, clockwise from the top left."""
    lines = []
    for top, own in _strips(len(pixels)):
        strip = pixels[top : top + LONGEST_SIDE]
        strip = np.pad(strip, [(0, max(0, 32 - side)) for side in strip.shape[:2]] + [(0, 0)], mode="edge")
        boxes = _engine()(strip, use_det=True, use_cls=False, use_rec=False)
        for quad in () if getattr(boxes, "boxes", None) is None else boxes.boxes:
            quad = np.add(quad, [0, top], dtype=np.float32)
            if int(quad[:, 1].mean()) in own:
                lines.append(quad)
    return lines


def _strips(height: int) -> Iterator[tuple[int, range]]:
    """Where each starts, and the rows whose lines are its own and not its neighbour's."""
    tops = range(0, max(1, height - 2 * _STRIP_OVERLAP), LONGEST_SIDE - 2 * _STRIP_OVERLAP)
    for top in tops:
        end = height if top == tops[-1] else top + LONGEST_SIDE - _STRIP_OVERLAP
        yield top, range(top + _STRIP_OVERLAP if top else 0, end)


def _crops(pixels: NDArray[np.uint8], corners: list[NDArray]) -> list[NDArray]:
    """A tall line comes turned a quarter anticlockwise."""
    from rapidocr.utils.process_img import get_rotate_crop_image

    return [get_rotate_crop_image(pixels, quad.copy()) for quad in corners]


def _read_lines(crops: list[NDArray]) -> list[Line]:
    if not crops:
        return []
    result = _engine().recognize_txt(crops)
    return [Line(*each) for each in zip(crops, result.txts, result.scores, strict=True)]


def _with_stamps_turned(lines: list[Line]) -> list[Line]:
    """A line that runs up the margin comes upside down, and must not pass for another script."""
    misread = [index for index, line in enumerate(lines) if line.is_misread and line.length >= PHRASE]
    if len(misread) > _LINES_TO_TRY:
        return lines
    turned = dict(zip(misread, _read_lines([np.rot90(lines[index].crop, 2) for index in misread]), strict=True))
    better = {index: line for index, line in turned.items() if line.score >= _SURE_SCORE and not line.is_misread}
    return [better.get(index, line) for index, line in enumerate(lines)]


def _turns_to_upright(pixels: NDArray[np.uint8], corners: list[NDArray]) -> int:
    """The shape of the lines tells sideways from level, and reading a few of them tells up from down."""
    extents = [np.ptp(quad, axis=0) for quad in corners]
    tall = [quad for quad, (width, height) in zip(corners, extents, strict=True) if height >= 1.5 * width]
    level = [quad for quad, (width, height) in zip(corners, extents, strict=True) if width >= 1.5 * height]
    sideways = sum(np.ptp(quad[:, 1]) for quad in tall) > sum(np.ptp(quad[:, 0]) for quad in level)
    lines = sorted(tall if sideways else level, key=lambda quad: -np.ptp(quad, axis=0).max())[:_LINES_TO_TRY]
    if not lines:
        return 0
    crops = [crop[:, : 12 * len(crop)] for crop in _crops(pixels, lines)]

    def confidence(crops: list[NDArray]) -> float:
        return sum(line.score * bool(line.text.strip()) for line in _read_lines(crops)) / len(crops)

    as_found = confidence(crops)
    upside_down = as_found < _SURE_SCORE and confidence([np.rot90(crop, 2) for crop in crops]) > as_found + 0.05
    return (3 * sideways + 2 * upside_down) % 4
