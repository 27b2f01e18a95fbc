"""The files of a folder, named by their path below it."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from files.errors import InputError
from files.images import EXTENSIONS
from files.limits import MAX_IMAGE_BYTES

# What operating systems leave in folders, besides names that start with a dot.
STRAY_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir"}


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    path: str

    def read(self) -> bytes:
        """Return at most one byte more than an image may have."""
        try:
            with open(self.path, "rb") as file:  # noqa: PTH123
                return file.read(min(os.fstat(file.fileno()).st_size, MAX_IMAGE_BYTES + 1))
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}).") from None


def is_stray(file_name: str) -> bool:
    return file_name.startswith(".") or file_name.casefold() in STRAY_NAMES


def has_image_extension(name: str) -> bool:
    return "." + name.rpartition(".")[2].lower() in EXTENSIONS


def list_members(path: Path, *, prefix: str = "") -> list[Member]:
    """List a folder and its subfolders in order of name, without stray files. A file lists itself."""
    if path.is_file():
        return [Member(prefix + _as_text(path.name), str(path))]
    if not path.is_dir():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    return sorted(_walk(path, prefix, frozenset()), key=lambda member: member.name)


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[Member]:
    real = folder.resolve()
    if real in ancestors:  # A link back up the tree.
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read ({error.strerror}).") from None
    for entry in entries:
        if is_stray(entry.name):
            continue
        name = prefix + _as_text(entry.name)
        if entry.is_dir():
            yield from _walk(Path(entry.path), name + "/", ancestors | {real})
        elif entry.is_file() or not Path(entry.path).exists():  # A broken link is listed, to be reported.
            yield Member(name, entry.path)


def _as_text(file_name: str) -> str:
    """Spell a name one way: macOS decomposes accents, and Linux allows bytes that are not text."""
    return unicodedata.normalize("NFC", os.fsencode(file_name).decode(errors="backslashreplace"))
