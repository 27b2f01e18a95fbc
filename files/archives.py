"""Zip files, written as a stream."""

import marshal
import zipfile
from collections.abc import Iterable, Iterator

PIECE_BYTES = 2**18


class _Pipe:
    """Collects what ZipFile writes. Having no `seek` makes it write each byte once, in order."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def write(self, data: bytes, /) -> int:
        self.pending += data
        return len(data)

    def drain(self) -> bytes:
        data = bytes(self.pending)
        self.pending.clear()
        return data

    def flush(self) -> None: ...

    def close(self) -> None: ...


class _Directory:
    """Stands in for ZipFile's list of members, in half the memory."""

    FIELDS = (
        *("filename", "header_offset", "CRC", "file_size", "compress_size", "compress_type", "flag_bits"),
        *("external_attr", "create_version", "extract_version"),
    )

    def __init__(self) -> None:
        self._packed: list[bytes] = []

    def append(self, entry: zipfile.ZipInfo) -> None:
        self._packed.append(marshal.dumps([getattr(entry, field) for field in self.FIELDS]))

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        for packed in self._packed:
            entry = zipfile.ZipInfo()
            for field, value in zip(self.FIELDS, marshal.loads(packed), strict=True):
                setattr(entry, field, value)
            yield entry


def stream_zip(members: Iterable[tuple[str, bytes | Iterable[bytes]]]) -> Iterator[bytes]:
    """Yield a zip of (name, content). Bytes are stored as they are; content in pieces is compressed."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.filelist = _Directory()  # type: ignore[assignment]
        for name, content in members:
            archive.NameToInfo.clear()
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            whole = isinstance(content, bytes)
            entry.compress_type = zipfile.ZIP_STORED if whole else zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=not whole) as file:
                for piece in [content] if isinstance(content, bytes) else content:
                    file.write(piece)
                    if len(pipe.pending) >= PIECE_BYTES:
                        yield pipe.drain()
    yield pipe.drain()
