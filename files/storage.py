"""Originals and models, stored under the hash of their content."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage, storages


class LocalStorage(FileSystemStorage):
    """The data folder. A file appears under its name whole or not at all."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        assert name
        path = Path(self.path(name))
        draft = path.with_name(f".{secrets.token_hex(8)}.part")
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                shutil.copyfileobj(content, file)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        return name

    def save_bytes(self, name: str, data: bytes) -> str:
        """Like `save`, at a third of the cost for a small file."""
        path = f"{self.location}/{name}"
        folder = path.rpartition("/")[0]
        draft = f"{folder}/.{secrets.token_hex(8)}.part"
        try:
            with open(draft, "wb", buffering=io.DEFAULT_BUFFER_SIZE) as file:  # noqa: PTH123
                file.write(data)
            os.replace(draft, path)  # noqa: PTH105
        except FileNotFoundError:  # The first file of its folder.
            return self.save(name, io.BytesIO(data))
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
        return name


def store(content: bytes | Path, *, folder: str, extension: str) -> str:
    """Store bytes or a file, and return the key. Call `flush` before committing a row that holds the key."""

    def key(digest: str) -> str:
        return f"{folder}/{digest[:2]}/{digest}{extension}"

    if isinstance(content, bytes) and isinstance(local := storages["default"], LocalStorage):
        return local.save_bytes(key(hashlib.sha256(content).hexdigest()), content)
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        return default_storage.save(key(digest), File(file))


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
