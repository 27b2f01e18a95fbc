"""The files of a zip or a tar, read where they lie. Nothing is ever written under a name from an archive."""

import bz2
import gzip
import lzma
import os
import re
import struct
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, Protocol

from files import limits, zips
from files.errors import InputError
from files.folders import as_name, as_text, is_stray, list_members
from files.image_formats import check_file_size

COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
OTHER_ARCHIVES = (b"Rar!", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd")
ARCHIVE_ENDING = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
DOWNLOAD_NUMBER = re.compile(r" ?\([0-9]+\)$")  # What a browser adds to a name that is taken.
OUTSIDE = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
PIECE_BYTES = 2**20
NOT_A_FILE = "is a link or a device, not a file. Put the file itself in the archive."
LEAVES_FOLDER = "has a path that leaves the archive's folder. Pack it with a relative path."


class NamedFile(Protocol):
    @property
    def name(self) -> str: ...

    def read(self) -> bytes:
        """The InputError's text completes a sentence that begins with the name."""


@dataclass(slots=True)
class _Unusable:
    name: str
    reason: str

    def read(self) -> bytes:
        raise InputError(self.reason)


@dataclass(slots=True)
class _Slice:
    name: str
    file: IO[bytes]
    start: int
    size: int

    def read(self) -> bytes:
        check_file_size(self.size)
        return os.pread(self.file.fileno(), self.size, self.start)


_Entry = _Unusable | _Slice | zips.Entry


@contextmanager
def open_members(
    path: Path, *, name: str = "", prefix: str = "", progress: Callable[[int], None] = lambda found: None
) -> Iterator[list[NamedFile]]:
    """List a folder, an archive or one file in order of name, without stray files. `name` is what to call `path`.

    An archive is known by its content. Its members have the names that its unpacked folder would give them.
    """
    name = as_text(name or path.name)
    if not path.is_file():
        yield list(list_members(path, prefix=prefix))
        return
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        size = path.stat().st_size
        try:
            entries = _entries(file, name, _Budget(name, size, progress), stack)
            found = None if entries is None else list(_tidied(entries))
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, struct.error, ValueError):
            raise InputError(f"{name} is damaged or cut off. Copy or pack it again.") from None
        if found is None:
            yield [_Slice(prefix + as_name(name), file, 0, size)]
            return
        # photos.zip usually holds the folder photos/, and that folder is what its owner imports.
        stem = ARCHIVE_ENDING.sub("", name)
        tops = [as_name(spelling) + "/" for spelling in (stem, DOWNLOAD_NUMBER.sub("", stem))]
        cut = next((len(top) for top in tops if all(entry.name.startswith(top) for entry in found)), 0)
        for entry in found:
            entry.name = prefix + entry.name[cut:]
        found.sort(key=attrgetter("name"))
        yield list(found)


class _Budget:
    """Counts what an archive says that it holds, before any of it is unpacked."""

    def __init__(self, name: str, size: int, progress: Callable[[int], None]) -> None:
        self.name, self._progress = name, progress
        self._members = 0
        self._bytes_left = limits.most_unpacked(size)

    def spend(self, size: int, *, members: int = 0) -> None:
        self._members += members
        self._bytes_left -= size
        if self._members > limits.MAX_ARCHIVE_MEMBERS:
            raise InputError(f"{self.name} holds more than {limits.MAX_ARCHIVE_MEMBERS:,} files. Split it.")
        if self._bytes_left < 0:
            raise InputError(
                f"{self.name} would unpack to more than {limits.MAX_ARCHIVE_EXPANSION} times its size. "
                "If that is right, unpack it yourself and import the folder."
            )
        if members:
            self._progress(self._members)


def _entries(file: IO[bytes], name: str, budget: _Budget, stack: ExitStack) -> Iterator[_Entry] | None:
    """Return None for a file that is no archive."""
    head = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    if head.startswith(b"PK"):
        return _zip_entries(file, budget)
    if head[257:262] == b"ustar":
        return _tar_entries(file, budget, spool=None)
    for magic, decompress in COMPRESSIONS.items():
        if head.startswith(magic):
            spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            return _tar_entries(stack.enter_context(decompress(file)), budget, spool=spool)
    if head.startswith(OTHER_ARCHIVES):
        raise InputError(f"{name} is a kind of archive that cannot be read. Pack it as zip, tar or tar.gz.")
    # The oldest tars have no mark of their own, and anything else under such a name is damaged.
    return _tar_entries(file, budget, spool=None) if ARCHIVE_ENDING.search(name) else None


def _zip_entries(file: IO[bytes], budget: _Budget) -> Iterator[_Entry]:
    count, entries = zips.read_directory(file, budget.name)
    budget.spend(0, members=count)
    for entry, is_file in entries:
        budget.spend(entry.size)
        yield entry if is_file else _Unusable(entry.name, NOT_A_FILE)


class _TarStream:
    """Keeps tarfile from reading a giant header into memory, and remembers where it stopped."""

    def __init__(self, file: IO[bytes], budget: _Budget) -> None:
        self._file, self._budget = file, budget
        self.seek, self.tell = file.seek, file.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= PIECE_BYTES:
            raise tarfile.ReadError
        try:
            self.last = self._file.read(size)
        except OSError as error:
            raise error if error.errno else tarfile.ReadError from None  # How bz2 reports damage.
        self._budget.spend(len(self.last))
        return self.last


def _tar_entries(file: IO[bytes], budget: _Budget, *, spool: IO[bytes] | None) -> Iterator[_Entry]:
    """A compressed tar cannot be read out of order, so its files are copied to the `spool`."""
    stream: Any = _TarStream(file, budget)
    archive = tarfile.TarFile(fileobj=stream)
    while member := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
        if member.size < 0:
            raise tarfile.ReadError
        budget.spend(member.size, members=1)
        if member.isdir():
            continue
        if not member.isfile() or member.issparse():
            yield _Unusable(member.name, NOT_A_FILE)
        elif spool is None:
            yield _Slice(member.name, file, member.offset_data, member.size)
        else:
            yield _Slice(member.name, spool, spool.tell(), member.size)
            budget.spend(-member.size)  # The stream counts it again.
            for start in range(0, member.size, PIECE_BYTES):
                spool.write(stream.read(min(PIECE_BYTES, member.size - start)))
    # tarfile takes a damaged or missing header for the end.
    if stream.last != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError
    if spool:
        spool.flush()
        while stream.read(PIECE_BYTES):  # The checksum comes last.
            pass


def _tidied(entries: Iterable[_Entry]) -> Iterator[_Entry]:
    for entry in entries:
        name = as_text(entry.name)
        parts = [as_name(part) for part in name.split("/") if part not in ("", ".")]
        if OUTSIDE.search(name):
            yield _Unusable(name, LEAVES_FOLDER)
        elif parts and not any(map(is_stray, parts)):
            entry.name = "/".join(parts)
            yield entry
