"""Decoding many images, in processes beside this one where that pays.

Threads would wait for each other, since a small image's time goes on Python. `multiprocessing` either forks,
which a worker's threads forbid, or loads all of Django again. These processes load only Pillow, and end when
their input closes, so none outlives a killed command.
"""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

from files import disk, pipes
from files.errors import InputError
from files.images import decode, make_rendition, pixel_hash
from files.pipes import Frame

Key = TypeVar("Key")
ORIGINALS = "images"  # Their folder in the storage.
MAX_PROCESSES = 4
PARCEL_FILES = 200
PARCEL_BYTES = 2**20
# How far decoding runs ahead, so that it goes on while the caller waits for the disk.
PARCELS_AHEAD = 16
BYTES_AHEAD = 16 * 2**20
# With fewer parcels than this, starting processes costs more than it saves.
FEWEST_PARCELS = 4
CRASHED = "stopped the decoder: it is damaged, or needs more memory than there is. Save it again, or smaller."


class Work(NamedTuple):
    data: bytes
    keep_in: str = ""  # The storage's root, if a readable file is to be written there.


class Summary(NamedTuple):
    """What the database keeps of an image."""

    extension: str
    pixel_hash: str
    width: int
    height: int
    media_type: str
    rendition: bytes
    key: str  # Empty unless it was kept.


def summarise(data: bytes, longest_side_px: int, keep_in: str = "") -> Summary | str:
    """Return the reason instead, if the file is refused."""
    try:
        decoded = decode(data)
    except InputError as error:
        return str(error)
    rendition = make_rendition(decoded.picture, longest_side_px=longest_side_px, bare_png=decoded.bare_png)
    key = keep_in and disk.keep(keep_in, data, folder=ORIGINALS, extension=decoded.extension)
    return Summary(decoded.extension, pixel_hash(decoded.picture), *decoded.picture.size, *rendition, key)


def summarise_all(
    files: Iterable[tuple[Key, Work]], longest_side_px: int
) -> Generator[tuple[Key, bytes, Summary | str], None, None]:
    """Yield each file's key, data and summary, in order. Close the iterator to stop early."""
    parcels = _parcels(files)
    first = deque(islice(parcels, FEWEST_PARCELS))
    if len(first) < FEWEST_PARCELS:
        for key, (data, keep_in) in chain.from_iterable(first):
            yield key, data, summarise(data, longest_side_px, keep_in)
        return
    with _Pool(longest_side_px) as pool:
        pending: deque[tuple[list[tuple[Key, Work]], int, Future[list[Summary | str]]]] = deque()
        while True:
            while _has_room([size for _, size, _ in pending], pool.size):
                if not (parcel := first.popleft() if first else next(parcels, None)):
                    break
                size = sum(len(work.data) for _, work in parcel)
                pending.append((parcel, size, pool.submit([work for _, work in parcel])))
            if not pending:
                return
            parcel, _, future = pending.popleft()
            for (key, work), summary in zip(parcel, future.result(), strict=True):
                yield key, work.data, summary


def _has_room(sizes: list[int], processes: int) -> bool:
    return len(sizes) < processes or (len(sizes) < PARCELS_AHEAD and sum(sizes) < BYTES_AHEAD)


def _parcels(files: Iterable[tuple[Key, Work]]) -> Iterator[list[tuple[Key, Work]]]:
    parcel, size = [], 0
    for file in files:
        parcel.append(file)
        size += len(file[1].data)
        if len(parcel) >= PARCEL_FILES or size >= PARCEL_BYTES:
            yield parcel
            parcel, size = [], 0
    if parcel:
        yield parcel


class _Pool:
    def __init__(self, longest_side_px: int) -> None:
        self.size = min(os.cpu_count() or 1, MAX_PROCESSES)
        self._threads = ThreadPoolExecutor(self.size)
        self._decoders = [_Decoder(longest_side_px) for _ in range(self.size)]
        self._idle: SimpleQueue[_Decoder] = SimpleQueue()
        for decoder in self._decoders:
            self._idle.put(decoder)

    def submit(self, files: list[Work]) -> Future[list[Summary | str]]:
        return self._threads.submit(self._summarise, files)

    def _summarise(self, files: list[Work]) -> list[Summary | str]:
        decoder = self._idle.get()
        try:
            return decoder.summarise(files)
        finally:
            self._idle.put(decoder)

    def __enter__(self) -> "_Pool":
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        for decoder in self._decoders:
            decoder.stop()


class _Decoder:
    """One process, started when it is first needed, and again after a file has crashed it."""

    def __init__(self, longest_side_px: int) -> None:
        self._longest_side_px = longest_side_px
        self._process: subprocess.Popen[bytes] | None = None

    def summarise(self, files: list[Work]) -> list[Summary | str]:
        if not self._process:
            self._start()
        try:
            answer = self._ask(files)
        except (EOFError, OSError, ValueError):
            self.stop()
            return [CRASHED] if len(files) == 1 else [self.summarise([work])[0] for work in files]
        if isinstance(answer, OSError):
            raise answer
        return answer

    def _start(self) -> None:
        self._process = pipes.start(__name__, self._longest_side_px)
        self._ask([])  # A failure to start is no file's fault.

    def _ask(self, files: list[Work]) -> list[Summary | str] | OSError:
        assert self._process and self._process.stdin and self._process.stdout  # noqa: PT018
        pipes.send(self._process.stdin, [(work.keep_in, work.data) for work in files])
        answers: list[Summary | str] = []
        for facts, rendition in pipes.receive(self._process.stdout):
            if isinstance(facts, dict):
                return OSError(*facts["error"])
            answers.append(facts if isinstance(facts, str) else Summary._make([*facts[:-1], rendition, facts[-1]]))
        return answers

    def stop(self) -> None:
        if self._process:
            pipes.stop(self._process)
        self._process = None


def serve(longest_side_px: int) -> None:
    """Answer each parcel on standard input, until it closes."""
    os.nice(5)  # Volunteers come first.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError):
        while True:
            pipes.send(sys.stdout.buffer, _answer(pipes.receive(sys.stdin.buffer), longest_side_px))


def _answer(files: Sequence[Frame], longest_side_px: int) -> Sequence[Frame]:
    """Each file's reason, or its summary with the rendition set apart."""
    try:
        summaries = [summarise(data, longest_side_px, keep_in) for keep_in, data in files]
    except OSError as error:  # A full disk is no file's fault.
        return [({"error": [error.errno, error.strerror, error.filename] if error.errno else [str(error)]}, b"")]
    return [(one, b"") if isinstance(one, str) else ([*one[:-2], one.key], one.rendition) for one in summaries]
