"""Which files can be images. It stands apart from the decoder, so that listing files does not load Pillow."""

from files.errors import InputError
from files.limits import MAX_IMAGE_BYTES

# Pillow's name for each format that is accepted, and the extension under which it is stored.
FORMATS = {"PNG": ".png", "JPEG": ".jpg", "TIFF": ".tif", "WEBP": ".webp", "BMP": ".bmp", "GIF": ".gif"}
EXTENSIONS = {*FORMATS.values(), ".jpeg", ".tiff"}


def check_file_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise InputError(f"is larger than {MAX_IMAGE_BYTES >> 20} MB. Save it smaller.")
