"""Taking everything but the pixels out of a PNG, without compressing them again."""

import struct
import zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"\0\0\0\0IEND\xaeB`\x82"
# By colour type. Palettes are left out: browsers differ on an index that has no colour.
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
# What a stream without any compression adds to its pixels, with room to spare.
SLACK_BYTES = 1024


def bare_png(data: bytes) -> bytes | None:
    """Return the header and pixel chunks of a plain 8-bit PNG, or None for any other file.

    Pillow forgives faults that browsers do not, so checksums and the length of the pixels must be exact.
    """
    if not data.startswith(SIGNATURE + b"\0\0\0\rIHDR") or len(data) < 33:
        return None
    width, height, depth, colour_type, *methods = struct.unpack_from(">IIBBBBB", data, 16)
    if depth != 8 or colour_type not in CHANNELS or any(methods):
        return None
    chunks = _pixel_chunks(data)
    if not chunks or any(chunk[4:8] != b"IDAT" for chunk in chunks[1:]):
        return None
    expected = height * (1 + width * CHANNELS[colour_type])
    inflater = zlib.decompressobj()
    try:
        pixels = inflater.decompress(b"".join(chunk[8:-4] for chunk in chunks[1:]), expected + 1)
    except zlib.error:
        return None
    bare = b"".join([SIGNATURE, *chunks, END])
    exact = len(pixels) == expected and inflater.eof and not inflater.unused_data
    return bare if exact and len(bare) <= expected + SLACK_BYTES else None


def _pixel_chunks(data: bytes) -> list[bytes] | None:
    chunks, start = [], len(SIGNATURE)
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        end = start + 12 + length
        if kind == b"IEND":
            return chunks
        if kind in (b"acTL", b"fcTL"):  # Animated.
            return None
        if kind in (b"IHDR", b"IDAT"):
            chunks.append(chunk := data[start:end])
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                return None
        start = end
    return None
