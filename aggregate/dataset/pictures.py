"""Images as files in which other programs see what volunteers saw."""

import io

from PIL import ExifTags, Image

from files.images import decode, encode_png

PNG_BIT_DEPTH_AT = 24


def portable(original: bytes) -> tuple[bytes, str]:
    """Return the original where loaders read it as our decoder does, else a PNG; and the file's extension."""
    if extension := _plain_extension(original):
        return original, extension
    return encode_png(decode(original).picture), ".png"


def _plain_extension(original: bytes) -> str | None:
    try:
        source = Image.open(io.BytesIO(original), formats=["PNG", "JPEG"])
    except Image.UnidentifiedImageError:
        return None
    is_png = source.format == "PNG"
    plain = (
        source.mode in ("L", "RGB")
        and not source.has_transparency_data
        and not (is_png and (original[PNG_BIT_DEPTH_AT] != 8 or getattr(source, "is_animated", False)))
        and source.getexif().get(ExifTags.Base.Orientation, 1) == 1
    )
    return (".png" if is_png else ".jpg") if plain else None
