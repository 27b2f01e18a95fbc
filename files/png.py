"""A short cut through small, plain PNGs, of which a project can have a million.

Their pixels are inflated once, and go on to browsers without being compressed again.
"""

import re
import struct
import zlib

from PIL import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"\0\0\0\0IEND\xaeB`\x82"
# By colour type. Palettes are left out: browsers differ on an index that has no colour.
MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}
# Chunks that the decoder ignores. Any other may change the picture.
IGNORED = {b"bKGD", b"cHRM", b"gAMA", b"iCCP", b"pHYs", b"sBIT", b"sRGB", b"tIME"}
MAY_TURN_IT = re.compile(rb"exif|xmp")
# What a stream without any compression adds to its pixels, with room to spare.
SLACK_BYTES = 1024


def read_plain_png(data: bytes, *, most_pixels: int) -> tuple[Image.Image, bytes] | None:
    """Return the picture, and the file with nothing but its header and pixels. Any other file gives None.

    Pillow forgives faults that browsers do not, so checksums and the length of the pixels must be exact.
    """
    if not data.startswith(SIGNATURE + b"\0\0\0\rIHDR") or len(data) < 33:
        return None
    width, height, depth, colour_type, *methods = struct.unpack_from(">IIBBBBB", data, 16)
    if depth != 8 or colour_type not in MODES or any(methods) or not 0 < width * height <= most_pixels:
        return None
    if not (chunks := _header_and_pixels(data)):
        return None
    mode, bare = MODES[colour_type], b"".join([SIGNATURE, *chunks, END])
    expected = height * (1 + width * len(mode))
    inflater = zlib.decompressobj()
    try:
        rows = inflater.decompress(b"".join([chunk[8:-4] for chunk in chunks[1:]]), expected + 1)
    except zlib.error:
        return None
    if len(rows) != expected or not inflater.eof or inflater.unused_data or len(bare) > expected + SLACK_BYTES:
        return None
    # Pillow undoes the rows' filters, but takes them only as a zlib stream.
    return Image.frombytes(mode, (width, height), zlib.compress(rows, level=0), "zip", mode), bare


def _header_and_pixels(data: bytes) -> list[bytes] | None:
    chunks: list[bytes] = []
    start = len(SIGNATURE)
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        chunk = data[start : start + 12 + length]
        if kind == b"IEND":
            return chunks
        if kind == (b"IDAT" if chunks else b"IHDR") and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            chunks.append(chunk)
        elif kind not in IGNORED and (kind != b"tEXt" or MAY_TURN_IT.search(chunk)):
            return None
        start += 12 + length
    return None
