import io

import numpy as np
import pytest
from PIL import Image

from files.errors import InputError
from files.images import decode, make_rendition, pixel_hash

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)


def saved(picture, file_format, **options):
    buffer = io.BytesIO()
    picture.save(buffer, file_format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        saved(Image.fromarray(RAMP).convert("P"), "PNG"),
        saved(Image.fromarray(RAMP).convert("RGBA"), "PNG"),
        saved(Image.fromarray(RAMP).convert("LA"), "PNG"),
        saved(Image.fromarray(RAMP.astype(np.uint16) * 257), "PNG"),
        saved(Image.fromarray(RAMP.astype(np.uint16) * 16), "TIFF"),
        saved(Image.fromarray(RAMP.astype(np.float32) / 255), "TIFF"),
        saved(Image.fromarray(RAMP), "WEBP", lossless=True),
    ],
    ids=["palette", "alpha", "grey-alpha", "16-bit", "12-bit", "float", "webp"],
)
def test_every_encoding_of_a_picture_decodes_alike(data):
    assert pixel_hash(decode(data).picture) == pixel_hash(Image.fromarray(RAMP).convert("RGB"))


def test_a_photograph_is_turned_upright_and_browsers_get_no_exif():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a camera maker"
    picture = decode(saved(Image.new("RGB", (800, 400)), "JPEG", exif=exif, comment="a camera maker")).picture

    _, sent = make_rendition(picture, longest_side_px=200)

    assert (picture.size, Image.open(io.BytesIO(sent)).size) == ((400, 800), (100, 200))
    assert b"a camera maker" not in sent


def test_too_many_pixels_are_refused_before_decoding():
    with pytest.raises(InputError, match="pixels"):
        decode(saved(Image.new("1", (13_000, 13_000)), "PNG"))
