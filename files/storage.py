"""Originals and models, stored under the hash of their content, in the data folder or in a bucket.

A bucket is a network's round trip away, so work on many files keeps several requests in flight.
"""

import hashlib
import io
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from files import disk

T = TypeVar("T")
R = TypeVar("R")
IN_FLIGHT = 16
FEW_FILES = 32
SMALL_BYTES = 8 * 2**20  # The most that a request in flight holds in memory.


class LocalStorage(FileSystemStorage):
    """The data folder. A file appears under its name whole or not at all."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        assert name
        disk.write_whole(self.path(name), content)
        return name


class _Uploads(threading.local):
    """What this thread has stored and the bucket has not confirmed yet."""

    def __init__(self) -> None:
        self._pending: deque[tuple[str, bytes, Future[str]]] = deque()

    def start(self, key: str, data: bytes) -> None:
        self.finish(but=IN_FLIGHT)
        self._pending.append((key, data, _threads.submit(default_storage.save, key, ContentFile(data))))

    def finish(self, *, but: int = 0) -> None:
        while len(self._pending) > but:
            key, data, attempt = self._pending.popleft()
            if attempt.exception():
                # An earlier job may have left it, from an outage that is over.
                default_storage.save(key, ContentFile(data))


_threads = ThreadPoolExecutor(IN_FLIGHT, "storage")  # They start on first use.
_uploads = _Uploads()


def local_root() -> str:
    """Return the storage's folder, for `files.disk`, or "" if it is not on this machine."""
    return str(default_storage.location) if isinstance(default_storage, LocalStorage) else ""


def store(content: bytes | Path, *, folder: str, extension: str) -> str:
    """Store bytes or a file, and return the key. Call `flush` before reading it, or committing a row that holds it."""
    if isinstance(content, bytes) and (root := local_root()):
        return disk.keep(root, content, folder=folder, extension=extension)
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        key = disk.key_for(hashlib.file_digest(file, "sha256").hexdigest(), folder=folder, extension=extension)
        if isinstance(content, Path) or len(content) > SMALL_BYTES:
            file.seek(0)
            default_storage.save(key, File(file))
        else:
            _uploads.start(key, content)
    return key


def holds(key: str, data: bytes) -> bool:
    """Say from the key alone whether it stores these bytes."""
    return hashlib.sha256(data).hexdigest() in key


def flush(keys: Collection[str] | None = None) -> None:
    """Make what this thread stored survive a power loss. One call per batch costs far less than one per file.

    Name the `keys` where they may be few: otherwise it waits for all that the machine has yet to write.
    """
    if not (root := local_root()):
        _uploads.finish()
    elif keys is None or len(keys) > FEW_FILES:
        os.sync()
    else:
        for path in {Path(root, part) for key in keys for part in (Path(key), *Path(key).parents)}:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def read(key: str) -> bytes:
    return _contents(partial(default_storage.open, key))


def read_each(items: Iterable[T], key_of: Callable[[T], str]) -> Iterator[tuple[T, Callable[[], bytes]]]:
    """Yield each item with a function that does what `read` would for its key. A bucket is read ahead."""
    for item, opened in overlapped(lambda item: default_storage.open(key_of(item)), items):
        yield item, partial(_contents, opened)


def _contents(opened: Callable[[], "File[bytes]"]) -> bytes:
    with opened() as file:
        return file.read()


def remove_older(keys: Iterable[str], moment: datetime) -> int:
    """Remove those that were last stored before the moment, and count them."""

    def remove(key: str) -> bool:
        try:
            if old := default_storage.get_modified_time(key) < moment:
                default_storage.delete(key)
        except FileNotFoundError:
            return False
        return old

    return sum(removed() for _, removed in overlapped(remove, keys))


def overlapped(request: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Callable[[], R]]]:
    """Yield each item, in order, with a function that gives its request's result or raises its error.

    Requests to a bucket run ahead in threads, so `request` must not use the database.
    """
    if local_root():
        yield from ((item, partial(request, item)) for item in items)
        return
    ahead: deque[tuple[T, Callable[[], R]]] = deque()
    for item in items:
        ahead.append((item, _threads.submit(request, item).result))
        if len(ahead) > IN_FLIGHT:
            yield ahead.popleft()
    yield from ahead


@contextmanager
def local_path(key: str) -> Iterator[Path]:
    """Give a stored file a path, for libraries that want one."""
    if local_root():
        yield Path(default_storage.path(key))
        return
    with tempfile.TemporaryDirectory(prefix="crowdcut-") as folder:
        path = Path(folder, key.rpartition("/")[2])  # Keras goes by the extension.
        default_storage.download(key, path)  # type: ignore[attr-defined]
        yield path
