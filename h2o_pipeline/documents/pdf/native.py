"""PDFium's functions that are called thousands of times a page, and the way from its coordinates to ours.

With plain integers for pointers, a call costs a fraction of what it does through the typed bindings.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from ctypes import c_double, c_float, c_int, c_ulong, c_void_p
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pypdfium2 import raw

from h2o_pipeline.documents.pdf.geometry import turn


def bound(function: Any, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Its first argument is a handle."""
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result, c_void_p, *arguments))


def address(handle: Any) -> int:
    return ctypes.cast(handle, c_void_p).value or 0


char_angle = bound(raw.FPDFText_GetCharAngle, c_float, c_int)
char_matrix = bound(raw.FPDFText_GetMatrix, c_int, c_int, c_void_p)
is_unmapped = bound(raw.FPDFText_HasUnicodeMapError, c_int, c_int)
font_size = bound(raw.FPDFText_GetFontSize, c_double, c_int)
font_name = bound(raw.FPDFText_GetFontInfo, c_ulong, c_int, c_void_p, c_ulong, c_void_p)
_loose_box = bound(raw.FPDFText_GetLooseCharBox, c_int, c_int, c_void_p)
_ink_box = bound(raw.FPDFText_GetCharBox, c_int, c_int, *[c_void_p] * 4)
_origin = bound(raw.FPDFText_GetCharOrigin, c_int, c_int, c_void_p, c_void_p)
_bounds = bound(raw.FPDFPageObj_GetBounds, c_int, *[c_void_p] * 4)


def loose_boxes(text_page: int, indices: Sequence[int]) -> NDArray:
    """As high as the font. All boxes here are left, top, right and bottom, in the file, where up is more."""
    return _filled(np.zeros((len(indices), 4), np.float32), [0], _loose_box, repeat(text_page), indices)


def ink_boxes(text_page: int, indices: Sequence[int]) -> NDArray:
    return _filled(np.zeros((len(indices), 4)), [0, 2, 3, 1], _ink_box, repeat(text_page), indices)


def origins(text_page: int, indices: Sequence[int]) -> NDArray:
    return _filled(np.zeros((len(indices), 2)), [0, 1], _origin, repeat(text_page), indices)


def object_boxes(objects: Sequence[int]) -> NDArray:
    return _filled(np.zeros((len(objects), 4), np.float32), [0, 3, 2, 1], _bounds, objects)


def _filled(table: NDArray, columns: list[int], function: Callable[..., Any], *arguments: Any) -> NDArray:
    """One call a row, which is given the addresses of these columns to write to."""
    if len(table):
        first, step = table.ctypes.data, table.strides[0]
        starts = [first + column * table.itemsize for column in columns]
        deque(map(function, *arguments, *(range(at, at + table.nbytes, step) for at in starts)), maxlen=0)
        table[~np.isfinite(table)] = 0
    return table


def fractions(bounds: tuple[float, ...], boxes: ArrayLike, quarters: int) -> NDArray:
    """Boxes in the file's coordinates, as fractions of the page, with these bounds, after it is turned clockwise."""
    left, bottom, right, top = bounds
    width, height = max(right - left, 1), max(top - bottom, 1)
    shares = (np.reshape(boxes, (-1, 4)) - (left, top, left, top)) / (width, -height, width, -height)
    return np.stack(turn(tuple(shares.T), quarters), axis=1) if quarters % 4 else shares
