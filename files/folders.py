"""The files of a folder, named by their path below it."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from files.errors import InputError
from files.image_formats import EXTENSIONS, check_file_size

# What operating systems leave in folders, besides names that start with a dot.
STRAY_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir"}


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    folder: str  # Shared with its neighbours, which matters for a million files.
    spelling: str = ""  # The file's name on disk, where `name` does not end with it.

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.spelling or self.name.rpartition('/')[2]}"

    def read(self) -> bytes:
        try:
            with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123
                check_file_size(size := os.fstat(file.fileno()).st_size)
                data = file.read(size)
                return data if len(data) == size else data + file.readall()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}).") from None


def is_stray(file_name: str) -> bool:
    return file_name.startswith(".") or file_name.casefold() in STRAY_NAMES


def has_image_extension(name: str) -> bool:
    return "." + name.rpartition(".")[2].lower() in EXTENSIONS


def list_members(path: Path, *, prefix: str = "") -> list[Member]:
    """List a folder and its subfolders in order of name, without stray files. A file lists itself."""
    if path.is_file():
        return [Member(prefix + as_name(path.name), str(path.parent), path.name)]
    if not path.is_dir():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    return sorted(_walk(path, prefix, frozenset()), key=attrgetter("name"))


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[Member]:
    real = folder.resolve()
    if real in ancestors:  # A link back up the tree.
        return
    try:
        entries = os.scandir(folder)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read ({error.strerror}).") from None
    place = str(folder)
    with entries:
        for entry in entries:
            if is_stray(part := as_name(entry.name)):
                continue
            name = prefix + part
            # A broken link is listed, to be reported.
            if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                yield Member(name, place, entry.name)
            elif entry.is_dir():
                yield from _walk(Path(entry.path), name + "/", ancestors | {real})
            elif entry.is_file():
                yield Member(name, place, "" if name.rpartition("/")[2] == entry.name else entry.name)


def as_name(part: str) -> str:
    """Spell a file or folder as a table would, whose cells lose their outer spaces."""
    return as_text(part).strip() or "_"


def as_text(file_name: str) -> str:
    """Spell a name one way: macOS decomposes accents, and Linux allows bytes that are not text."""
    if file_name.isascii():
        return file_name
    return unicodedata.normalize("NFC", os.fsencode(file_name).decode(errors="backslashreplace"))
