"""Images of more than 8 bits a channel, for `files.images.decode`."""

import io
import sys

import numpy as np
from PIL import Image, ImageFile, ImageOps

STRIP_VALUES = 2**18
OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def to_8_bits(source: ImageFile.ImageFile, data: bytes) -> Image.Image:
    """Return the upright picture, stretched to its own range. `source` is `data`, opened and not yet loaded."""
    if source.mode in ("RGB", "RGBA"):
        values, alpha = _colour(source, data)
    else:
        values, alpha = _upright(source), None
    picture = Image.fromarray(_stretch(values))
    if "transparency" in source.info:  # A PNG can name one colour as clear.
        differs = values != source.info["transparency"]
        alpha = (differs.any(axis=2) if differs.ndim == 3 else differs).astype(np.uint8) * 255
    if alpha is not None:
        picture.putalpha(Image.fromarray(alpha))
    return picture


def _upright(source: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(source, in_place=True)
    return np.asarray(source)


def _colour(source: ImageFile.ImageFile, data: bytes) -> tuple[np.ndarray, np.ndarray | None]:
    """Pillow keeps only the high byte of 16-bit colour. Told the wrong byte order, it gives the low one."""
    args = source.tile[0].args
    layout = args if isinstance(args, str) else str(args and args[0])
    high = _upright(source)
    alpha = high[..., 3] if source.mode == "RGBA" else None
    if layout.startswith("RGBa"):  # Premultiplied: Pillow has divided the bytes, so the low ones mean nothing.
        return high[..., :3].astype(np.uint16) * 257, alpha
    if layout == "LA;16B":  # Its four bytes fit the four channels.
        low = _read_as(data, "RGBA")[..., 1:2]
    else:
        low = _read_as(data, layout[:-1] + OTHER_BYTE_ORDER[layout[-1]])[..., :3]
    values = high[..., :3].astype(np.uint16)
    values <<= 8
    values |= low
    return values, alpha


def _read_as(data: bytes, layout: str) -> np.ndarray:
    again = Image.open(io.BytesIO(data), formats=["PNG", "TIFF"])
    again.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout) for tile in again.tile
    ]
    return _upright(again)


def _stretch(values: np.ndarray) -> np.ndarray:
    """Span the image's own range: instruments seldom fill 16 bits, and floats have no fixed scale."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if low == high:
        low, high = 0, 65535
    flat, result = values.reshape(-1), np.empty(values.size, np.uint8)
    with np.errstate(invalid="ignore"):
        for start in range(0, values.size, STRIP_VALUES):
            part = slice(start, start + STRIP_VALUES)
            scaled = (flat[part].astype(np.float64) - low) * (255 / (high - low))
            result[part] = np.rint(np.nan_to_num(scaled).clip(0, 255))
    return result.reshape(values.shape)
