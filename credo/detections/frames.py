"""A detection's `frame_content`: the crop around the hit, as a base64 PNG."""

import base64
import io
from dataclasses import dataclass

from PIL import Image

from files import storage
from files.decoders import ORIGINALS, Summary
from files.errors import InputError
from files.images import decode, encode_png, make_rendition, pixel_hash
from files.limits import MAX_CREDO_FRAME_PIXELS


@dataclass(frozen=True)
class Frame:
    picture: Image.Image
    png: bytes  # The pixels alone: a picture's own tags could say where it was taken.


def read_frame(content: str) -> Frame | None:
    """Return None for one that is damaged, or far too large for a crop."""
    try:
        data = base64.b64decode(content)
        source = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if source.width * source.height > MAX_CREDO_FRAME_PIXELS:
            return None
        decoded = decode(data)
    except (InputError, ValueError, OSError, Image.DecompressionBombError):
        return None
    if decoded.bare_png:
        return Frame(decoded.picture, decoded.bare_png)
    picture = decoded.picture
    if source.has_transparency_data:  # CREDO drops the alpha channel. Our grey backdrop would count as light.
        picture = Image.frombytes("RGB", source.size, source.convert("RGBA").convert("RGB").tobytes())
    return Frame(picture, encode_png(picture))


def store_frame(frame: Frame, *, longest_side_px: int) -> Summary:
    """Call `storage.flush` before committing a row that holds its key."""
    key = storage.store(frame.png, folder=ORIGINALS, extension=".png")
    rendition = make_rendition(frame.picture, longest_side_px=longest_side_px, bare_png=frame.png)
    return Summary(".png", pixel_hash(frame.picture), *frame.picture.size, *rendition, key)
