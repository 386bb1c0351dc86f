"""Finds the marker pen's trace in the picture of a page."""

import io

import numpy as np
from PIL import Image

from h2o_pipeline.documents.pdf.drawing import HIGHLIGHT


def highlight_in(picture):
    """The box around all that is yellow, in fractions of the picture."""
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int)
    ys, xs = np.nonzero(np.abs(pixels - HIGHLIGHT).max(axis=2) < 12)
    height, width, _ = pixels.shape
    return (xs.min() / width, ys.min() / height, xs.max() / width, ys.max() / height) if len(xs) else None
