"""Reading a zip's directory as a stream. `zipfile` holds all of it, at about 650 bytes a file.

Damage to the directory raises ValueError or struct.error.
"""

import bz2
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED

from files.errors import InputError
from files.image_formats import check_file_size

END = struct.Struct("<4sH4xH4xI2x")  # Mark, disk, count, where the directory starts.
END_64 = struct.Struct("<4s28xQ8xQ")  # Mark, count, where the directory starts.
END_64_LOCATOR = struct.Struct("<4s4xQ4x")
RECORD = struct.Struct("<4s4xHH4xIIIHHH4xII")
FILE_HEADER = struct.Struct("<4s22xHH")
PLACE = struct.Struct("<HIQQ")  # Method, checksum, packed size, where the file's header starts.
LONGEST_COMMENT = 0xFFFF
SEE_ZIP64 = 0xFFFFFFFF
ENCRYPTED, ZIP64_FIELD, UNICODE_NAME_FIELD = 1, 1, 0x7075
DAMAGED = "is damaged in the archive. Pack it again."


@dataclass(slots=True)
class Entry:
    name: str
    file: IO[bytes]
    size: int
    place: bytes  # As PLACE: a third of the memory that four numbers take.

    def read(self) -> bytes:
        method, checksum, packed_size, start = PLACE.unpack(self.place)
        check_file_size(max(self.size, packed_size))
        try:
            mark, *lengths = FILE_HEADER.unpack(os.pread(self.file.fileno(), FILE_HEADER.size, start))
            data = os.pread(self.file.fileno(), packed_size, start + FILE_HEADER.size + sum(lengths))
            if method != ZIP_STORED:
                inflater = zlib.decompressobj(-zlib.MAX_WBITS) if method == ZIP_DEFLATED else bz2.BZ2Decompressor()
                data = inflater.decompress(data, self.size + 1)
        except (struct.error, zlib.error, OSError, OverflowError):
            raise InputError(DAMAGED) from None
        if mark != b"PK\3\4" or len(data) != self.size or zlib.crc32(data) != checksum:
            raise InputError(DAMAGED)
        return data


def read_directory(file: IO[bytes], name: str) -> tuple[int, Iterator[tuple[Entry, bool]]]:
    """Return how many records the zip claims, and each one but the folders, with whether it is a plain file."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - END_64_LOCATOR.size - END.size - LONGEST_COMMENT))
    tail = file.read()
    at = tail.rindex(b"PK\5\6")
    _, disk, count, start = END.unpack_from(tail, at)
    if disk not in (0, 0xFFFF):
        raise InputError(f"{name} is one part of a split zip. Pack it as one file.")
    if at >= END_64_LOCATOR.size:
        mark, end_64 = END_64_LOCATOR.unpack_from(tail, at - END_64_LOCATOR.size)
        if mark == b"PK\6\7":
            file.seek(min(end_64, size))
            mark, count, start = END_64.unpack(file.read(END_64.size))
            _expect(mark == b"PK\6\6")
    file.seek(min(start, size))
    return count, _records(file, name, count)


def _records(file: IO[bytes], archive_name: str, count: int) -> Iterator[tuple[Entry, bool]]:
    for _ in range(count):
        mark, flags, method, checksum, packed_size, size, *lengths, attributes, start = RECORD.unpack(
            file.read(RECORD.size)
        )
        _expect(mark == b"PK\1\2")
        raw_name, extra, _comment = map(file.read, lengths)
        fields = _fields(extra)
        if SEE_ZIP64 in (size, packed_size, start):
            wide = fields.get(ZIP64_FIELD, b"")
            for position, value in enumerate(values := [size, packed_size, start]):
                if value == SEE_ZIP64:
                    (values[position],), wide = struct.unpack_from("<Q", wide), wide[8:]
            size, packed_size, start = values
        name = _name(fields.get(UNICODE_NAME_FIELD, b"")[5:] or raw_name)
        if name.endswith("/"):
            continue
        if flags & ENCRYPTED:
            raise InputError(f"{archive_name} is encrypted. Pack it again without a password.")
        if method not in (ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2):
            raise InputError(f"{archive_name} uses a rare compression (method {method}). Pack it again with Deflate.")
        entry = Entry(name, file, size, PLACE.pack(method, checksum, packed_size, start))
        yield entry, stat.S_IFMT(attributes >> 16) in (0, stat.S_IFREG)
    # With a wrong count, files would go missing unnoticed.
    _expect(file.read(4) in (b"PK\5\6", b"PK\6\6"))


def _fields(extra: bytes) -> dict[int, bytes]:
    fields, start = {}, 0
    while start + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, start)
        fields[kind] = extra[start + 4 : start + 4 + length]
        start += 4 + length
    return fields


def _name(raw: bytes) -> str:
    """macOS writes UTF-8 without saying so, and some Windows programs write backslashes."""
    try:
        name = raw.decode()
    except UnicodeDecodeError:
        name = raw.decode("cp437")
    return name.replace("\\", "/")


def _expect(condition: bool) -> None:
    if not condition:
        raise ValueError("not a zip directory")
