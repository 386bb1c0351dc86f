"""Finds what a page draws besides text: its straight lines, its pictures and its small shapes."""

import ctypes
import zlib
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_int, c_ulong, c_void_p
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfMatrix, PdfPage, raw

from h2o_pipeline.documents.pdf.geometry import Rule
from h2o_pipeline.documents.pdf.native import address, bound, object_boxes

_THIN = 3.2  # points
_TOUCHING = 1.5
_MOST_SEGMENTS = 2000  # of one path; more make a drawing
_MOST_SHAPES = 5000
_LARGEST_TICK_BOX = 24
_DEEPEST = 8

_page_object = bound(raw.FPDFPage_GetObject, c_void_p, c_int)
_form_object = bound(raw.FPDFFormObj_GetObject, c_void_p, c_ulong)
_count_in_form = bound(raw.FPDFFormObj_CountObjects, c_int)
_kind = bound(raw.FPDFPageObj_GetType, c_int)
_matrix = bound(raw.FPDFPageObj_GetMatrix, c_int, c_void_p)
_picture_data = bound(raw.FPDFImageObj_GetImageDataRaw, c_ulong, c_void_p, c_ulong)
_draw_mode = bound(raw.FPDFPath_GetDrawMode, c_int, c_void_p, c_void_p)
_fill_colour = bound(raw.FPDFPageObj_GetFillColor, c_int, *[c_void_p] * 4)
_count_segments = bound(raw.FPDFPath_CountSegments, c_int)
_segment = bound(raw.FPDFPath_GetPathSegment, c_void_p, c_int)
_segment_kind = bound(raw.FPDFPathSegment_GetType, c_int)
_segment_point = bound(raw.FPDFPathSegment_GetPoint, c_int, c_void_p, c_void_p)


@dataclass
class Graphics:
    """Boxes, in the file's coordinates."""

    lines: list[list[float]] = field(default_factory=list)
    pictures: list[list[float]] = field(default_factory=list)
    picture_keys: list[int] = field(default_factory=list)  # alike where a picture is used again
    shapes: list[tuple[list[float], str]] = field(default_factory=list)  # small ones, which may be tick boxes
    count: int = 0  # of all objects


def read_graphics(page: PdfPage) -> Graphics:
    graphics = Graphics()
    _collect(graphics, _page_object, address(page.raw), raw.FPDFPage_CountObjects(page), [])
    return graphics


def rules_of(lines: NDArray) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
    """The level ones and the upright ones. Tables are often drawn a cell at a time, so pieces are joined."""
    is_level = lines[:, 2] - lines[:, 0] >= lines[:, 3] - lines[:, 1]
    return _joined(lines[is_level]), _joined(lines[~is_level][:, [1, 0, 3, 2]])


def _joined(lines: NDArray) -> tuple[Rule, ...]:
    if not len(lines):
        return ()
    places = (lines[:, 1] + lines[:, 3]) / 2
    order = np.argsort(places)
    lines, places = lines[order], places[order]
    tracks = np.cumsum(np.diff(places, prepend=places[0]) > 0.6)
    offsets = tracks * (np.ptp(lines) + 10)  # lays the tracks end to end
    order = np.argsort(lines[:, 0] + offsets)
    starts, reach = (lines[:, 0] + offsets)[order], np.maximum.accumulate((lines[:, 2] + offsets)[order])
    firsts = np.flatnonzero(np.append(True, starts[1:] > reach[:-1] + _TOUCHING))
    rules = np.stack([places[order][firsts], lines[order, 0][firsts], np.maximum.reduceat(lines[order, 2], firsts)], 1)
    return tuple(sorted(map(Rule._make, rules[rules[:, 2] - rules[:, 1] > 2].tolist())))


def _collect(graphics: Graphics, get: Callable[..., int], parent: int, count: int, around: list[PdfMatrix]) -> None:
    """`around` has the matrices of the forms that hold these objects, the innermost first."""
    objects = np.fromiter(map(get, repeat(parent), range(count)), np.uint64)
    kinds = np.fromiter(map(_kind, objects.tolist()), int)
    graphics.count += count
    if len(paths := objects[kinds == raw.FPDF_PAGEOBJ_PATH]):
        boxes = _placed(object_boxes(paths.tolist()), around)
        sides = np.abs(boxes[:, :2] - boxes[:, 2:])
        is_thin = sides.min(axis=1) <= _THIN
        graphics.lines += boxes[is_thin & (sides.max(axis=1) > 2 * sides.min(axis=1))].tolist()
        is_small = ~is_thin & (sides.max(axis=1) < _LARGEST_TICK_BOX)
        small = paths[is_small][:_MOST_SHAPES].tolist()
        graphics.shapes += zip(boxes[is_small].tolist(), map(_kind_of_shape, small), strict=False)
        for path in paths[~is_thin][:_MOST_SHAPES].tolist():
            if lines := list(_lines_in(path)):
                boxes = _placed(np.array(lines), [_matrix_of(path), *around])
                sides = np.abs(boxes[:, :2] - boxes[:, 2:])
                graphics.lines += boxes[
                    (sides.min(axis=1) <= _THIN) & (sides.max(axis=1) > 4 * sides.min(axis=1))
                ].tolist()
    if pictures := objects[kinds == raw.FPDF_PAGEOBJ_IMAGE].tolist():
        graphics.pictures += _placed(object_boxes(pictures), around).tolist()
        graphics.picture_keys += map(_checksum, pictures)
    for form in objects[kinds == raw.FPDF_PAGEOBJ_FORM].tolist() if len(around) < _DEEPEST else ():
        _collect(graphics, _form_object, form, max(0, _count_in_form(form)), [_matrix_of(form), *around])


def _lines_in(path: int) -> Iterator[list[float]]:
    """The straight strokes of an outline, or the boxes of the pieces of a filled shape."""
    is_filled, is_stroked, count = c_int(), c_int(), _count_segments(path)
    _draw_mode(path, byref(is_filled), byref(is_stroked))
    if count > _MOST_SEGMENTS or (count <= 5 and not is_stroked):  # one filled box is shading
        return
    pieces: list[list[tuple[float, float]]] = []
    x, y = c_float(), c_float()
    for segment in map(_segment, repeat(path), range(count)):
        _segment_point(segment, byref(x), byref(y))
        kind = _segment_kind(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO and not is_stroked:
            return  # such as a letter that was turned into its outline
        if kind == raw.FPDF_SEGMENT_MOVETO or not pieces:
            pieces.append([])
        elif kind == raw.FPDF_SEGMENT_LINETO and is_stroked:
            yield [*pieces[-1][-1], x.value, y.value]
        pieces[-1].append((x.value, y.value))
    for piece in () if is_stroked else pieces:
        xs, ys = zip(*piece, strict=True)
        yield [min(xs), max(ys), max(xs), min(ys)]


def _kind_of_shape(path: int) -> str:
    is_filled, is_stroked, *colour = (c_int() for _ in range(6))
    _draw_mode(path, byref(is_filled), byref(is_stroked))
    _fill_colour(path, *map(byref, colour))
    if is_stroked and not is_filled and _count_segments(path) < 5:
        return "tick" if _is_tick(path) else "stroke"
    return "hollow" if not is_filled or min(part.value for part in colour[:3]) > 200 else "solid"


def _is_tick(path: int) -> bool:
    """A short stroke down and a long one up, where an arrow's head has two alike."""
    strokes = list(_lines_in(path))
    if len(strokes) != 2:
        return False
    matrix = _matrix_of(path)
    start, turn, end = sorted(matrix.on_point(*point) for point in (strokes[0][:2], strokes[0][2:], strokes[1][2:]))
    return 0 < 1.3 * (start[1] - turn[1]) < end[1] - turn[1]


def _checksum(picture: int) -> int:
    data = ctypes.create_string_buffer(_picture_data(picture, None, 0))
    _picture_data(picture, data, len(data))
    return zlib.crc32(data)


def _matrix_of(drawn: int) -> PdfMatrix:
    matrix = raw.FS_MATRIX()
    _matrix(drawn, ctypes.addressof(matrix))
    return PdfMatrix.from_raw(matrix)


def _placed(boxes: NDArray, matrices: list[PdfMatrix]) -> NDArray:
    for m in matrices:
        xs, ys = boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]]
        xs, ys = m.a * xs + m.c * ys + m.e, m.b * xs + m.d * ys + m.f
        boxes = np.stack([xs.min(axis=1), ys.max(axis=1), xs.max(axis=1), ys.min(axis=1)], axis=1)
    return boxes
