"""Bringing a decoded picture to a model's size. Training and prediction both come through here."""

import numpy as np
from PIL import Image


def to_square(picture: Image.Image, side: int) -> np.ndarray:
    """Scale an RGB picture to (side, side, 3), keeping its proportions: a ring must stay round.

    Any margin gets the picture's median colour, which adds no edge to a mark on a plain background.
    """
    scale = side / max(picture.size)
    width, height = (max(1, round(length * scale)) for length in picture.size)
    pixels = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
    if width == height:
        return pixels
    square = np.full((side, side, 3), np.median(pixels, axis=(0, 1)), np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = pixels
    return square
