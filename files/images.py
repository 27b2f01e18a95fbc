"""The one image decoder. Volunteers, training and prediction all see what `decode` returns."""

import hashlib
import io
import warnings
from dataclasses import dataclass

from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin

from files.errors import InputError
from files.image_formats import FORMATS, check_file_size
from files.limits import MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE_PX
from files.png import read_plain_png

# Dark and light drawings both stay visible on grey.
BACKDROP = (128, 128, 128)
LOSSLESS_UP_TO_PIXELS = 128 * 128
STRIP_PIXELS = 2**18
TOO_LARGE = f"has more than {MAX_IMAGE_PIXELS:,} pixels, or {MAX_IMAGE_SIDE_PX:,} along a side. Save it smaller."

# Pillow refuses at twice its limit. It must do so itself, since merely opening a GIF or a WebP can fill a whole canvas.
Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# They are about odd metadata, and name no file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image  # Upright, 8-bit RGB, without metadata.
    extension: str
    bare_png: bytes = b""  # A small PNG of exactly this picture, where the file gave one for free.


def decode(data: bytes, *, enough_px: int = 0) -> Decoded:
    """Read an image file. The InputError's text completes a sentence that begins with the file's name.

    With `enough_px`, a JPEG may come out smaller and sooner, with both sides at least that long.
    """
    check_file_size(len(data))
    if not data:
        raise InputError("is empty, or cannot be read. Copy or save it again.")
    try:
        return _decode(data, enough_px)
    except InputError:
        raise
    except Image.UnidentifiedImageError:
        raise InputError("is not an image. Save it as PNG, JPEG, TIFF or WebP, or remove it.") from None
    except Image.DecompressionBombError:
        raise InputError(TOO_LARGE) from None
    except MemoryError:
        raise InputError("needs more memory than there is. Save it smaller.") from None
    except Exception as error:  # Pillow's parsers raise errors of almost every type.
        raise InputError(f"is damaged ({str(error)[:100]!r}). Copy or save it again.") from None


def _decode(data: bytes, enough_px: int) -> Decoded:
    if plain := read_plain_png(data, most_pixels=LOSSLESS_UP_TO_PIXELS):
        picture, opaque = _flatten(plain[0])
        return Decoded(picture, ".png", plain[1] if opaque else b"")
    source = Image.open(io.BytesIO(data), formats=list(FORMATS))
    if max(source.size) > MAX_IMAGE_SIDE_PX:
        raise InputError(TOO_LARGE)
    if enough_px:
        source.draft(None, (enough_px, enough_px))
    # Pillow calls a JPEG with a second, embedded picture MPO.
    extension = FORMATS.get(source.format or "", ".jpg")
    picture = source
    if source.mode.startswith(("I", "F")) or _has_16_bit_colour(source):
        from files.depth import to_8_bits  # It needs NumPy, which takes longer to load than a thousand small images.

        picture = to_8_bits(source, data)
    else:
        ImageOps.exif_transpose(source, in_place=True)
    picture, _ = _flatten(picture)
    picture = picture._new(picture.im)  # It shares the pixels, and leaves the file's tags behind.
    picture.info = {}
    return Decoded(picture, extension)


def _has_16_bit_colour(source: ImageFile.ImageFile) -> bool:
    if source.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(source, TiffImagePlugin.TiffImageFile):
        deep = 16 in source.tag_v2[ExifTags.Base.BitsPerSample]
        if deep and source.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
            raise InputError("keeps its 16-bit colours in separate planes. Save it interleaved, or as PNG.")
        return deep
    return source.format == "PNG" and ";16" in str(source.tile[0].args)


def _flatten(source: Image.Image) -> tuple[Image.Image, bool]:
    """Return the picture as RGB, and whether it was opaque. A large photograph is not copied."""
    if not source.has_transparency_data:
        return source if source.mode == "RGB" else source.convert("RGB"), True
    layer = source if source.mode == "RGBA" else source.convert("RGBA")
    if layer.getchannel("A").getextrema() == (255, 255):
        return layer.convert("RGB"), True
    picture = Image.new("RGB", source.size, BACKDROP)
    picture.paste(layer, mask=layer)
    return picture, False


def pixel_hash(picture: Image.Image) -> str:
    """Identify a picture, whatever file it was saved in."""
    digest = hashlib.sha256(repr(picture.size).encode())
    width, height = picture.size
    rows = max(1, STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = picture if rows >= height else picture.crop((0, top, width, min(top + rows, height)))
        digest.update(strip.tobytes())
    return digest.hexdigest()[:32]


def encode_png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def make_rendition(picture: Image.Image, *, longest_side_px: int, bare_png: bytes = b"") -> tuple[str, bytes]:
    """Return the media type and bytes of the picture as browsers get it.

    In a small picture single pixels carry the meaning, so it loses nothing.
    """
    if (scale := longest_side_px / max(picture.size)) < 1:
        size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        picture = picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=1.5)
    elif picture.width * picture.height <= LOSSLESS_UP_TO_PIXELS:
        return "image/png", bare_png or encode_png(picture)
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88, subsampling=0)
    return "image/jpeg", buffer.getvalue()
