"""The one image decoder. Volunteers, training and prediction all see what `decode` returns."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from files.errors import InputError
from files.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS

# Pillow's name for each format that is accepted, and the extension under which it is stored.
FORMATS = {"PNG": ".png", "JPEG": ".jpg", "TIFF": ".tif", "WEBP": ".webp", "BMP": ".bmp", "GIF": ".gif"}
EXTENSIONS = {*FORMATS.values(), ".jpeg", ".tiff"}
# Dark and light drawings both stay visible on grey.
BACKDROP = (128, 128, 128)
LOSSLESS_UP_TO_PIXELS = 128 * 128

Image.MAX_IMAGE_PIXELS = None  # Pillow only warns at its limit. `decode` refuses at ours.


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image  # Upright, 8-bit RGB, without metadata.
    extension: str


def decode(data: bytes) -> Decoded:
    """Read an image file. The InputError's text completes a sentence that begins with the file's name."""
    if len(data) > MAX_IMAGE_BYTES:
        raise InputError(f"is larger than {MAX_IMAGE_BYTES >> 20} MB. Save it smaller.")
    try:
        source = Image.open(io.BytesIO(data), formats=list(FORMATS))
        if source.width * source.height > MAX_IMAGE_PIXELS:
            raise InputError(f"has more than {MAX_IMAGE_PIXELS:,} pixels. Save it smaller.")
        # Pillow calls a JPEG with a second, embedded picture MPO.
        extension = FORMATS.get(source.format or "", ".jpg")
        ImageOps.exif_transpose(source, in_place=True)
        picture = _to_rgb(source)
    except Image.UnidentifiedImageError:
        raise InputError("is not an image. Save it as PNG, JPEG, TIFF or WebP, or remove it.") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"is damaged ({error}). Copy or save it again.") from None
    picture.info = {}
    return Decoded(picture, extension)


def _to_rgb(source: Image.Image) -> Image.Image:
    if source.mode.startswith(("I", "F")):
        return Image.fromarray(_to_8_bits(np.asarray(source))).convert("RGB")
    if not source.has_transparency_data:
        return source.convert("RGB")
    layer = source.convert("RGBA")
    picture = Image.new("RGB", source.size, BACKDROP)
    picture.paste(layer, mask=layer)
    return picture


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Span the image's own range: instruments seldom fill 16 bits, and floats have no fixed scale."""
    values = values.astype(np.float32)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if low == high:
        low, high = 0, 65535
    scaled = np.nan_to_num((values - low) * (255 / (high - low)))
    return np.rint(scaled.clip(0, 255)).astype(np.uint8)


def pixel_hash(picture: Image.Image) -> str:
    """Identify a picture, whatever file it was saved in."""
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:32]


def encode_png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def make_rendition(picture: Image.Image, *, longest_side_px: int) -> tuple[str, bytes]:
    """Return the media type and bytes of the picture as browsers get it.

    In a small picture single pixels carry the meaning, so it loses nothing.
    """
    if max(picture.size) > longest_side_px:
        picture = picture.copy()
        picture.thumbnail((longest_side_px, longest_side_px), Image.Resampling.LANCZOS)
    elif picture.width * picture.height <= LOSSLESS_UP_TO_PIXELS:
        return "image/png", encode_png(picture)
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88, subsampling=0)
    return "image/jpeg", buffer.getvalue()
