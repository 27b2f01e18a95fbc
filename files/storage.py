"""Originals and models, stored under the hash of their content."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from files import disk


class LocalStorage(FileSystemStorage):
    """The data folder. A file appears under its name whole or not at all."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        assert name
        disk.write_whole(self.path(name), content)
        return name


def local_root() -> str:
    """Return the storage's folder, for `files.disk`, or "" if it is not on this machine."""
    return str(default_storage.location) if isinstance(default_storage, LocalStorage) else ""


def store(content: bytes | Path, *, folder: str, extension: str) -> str:
    """Store bytes or a file, and return the key. Call `flush` before committing a row that holds the key."""
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        return default_storage.save(disk.key_for(digest, folder=folder, extension=extension), File(file))


def holds(key: str, data: bytes) -> bool:
    """Say from the key alone whether it stores these bytes."""
    return hashlib.sha256(data).hexdigest() in key


def flush() -> None:
    """Make all that was stored survive a power loss. One call per batch costs far less than one per file."""
    if isinstance(default_storage, LocalStorage):
        os.sync()


def read(key: str) -> bytes:
    with default_storage.open(key) as file:
        return file.read()


@contextmanager
def local_path(key: str) -> Iterator[Path]:
    """Give a stored file a path, for libraries that want one."""
    yield Path(default_storage.path(key))
