"""Streaming a CREDO export, `{"detections": [{…}, …]}`, with one row in memory at a time."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import ijson

from credo.detections.records import FIELDS, Record, clean
from files.bounded import JsonFeed
from files.errors import InputError
from files.limits import MAX_ARCHIVE_EXPANSION, MAX_CREDO_ROW_BYTES, most_unpacked
from files.tables import open_text

Events = Iterator[tuple[str, Any]]
GZIP_SIGNATURE = b"\x1f\x8b"
NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
EXPECTED = 'Give JSON as CREDO exports it: {"detections": [...]}, or the same with "pings", "users" or "teams".'


def read_export(path: Path, name: str) -> Iterator[tuple[str, Record]]:
    """Yield (the name of its list, the row). Only a file that was read to its end is known to be sound."""
    with path.open("rb") as file:
        packed = file.read(2) == GZIP_SIGNATURE
    with gzip.open(path, "rt", encoding="utf-8-sig") if packed else open_text(path) as text:
        reader = _Reader(text, name, most_bytes=most_unpacked(path.stat().st_size))
        try:
            yield from reader.rows()
        except (ijson.JSONError, UnicodeError, EOFError, zlib.error, gzip.BadGzipFile):
            # The parser's own message quotes the file, which could put a location on the job's record.
            if reader.kind:
                raise InputError(f"{reader.place} is cut off, or is not valid JSON. Export the file again.") from None
            raise InputError(f"{name} is not valid JSON. {EXPECTED}") from None


class _Reader:
    def __init__(self, text: IO[str], name: str, *, most_bytes: int) -> None:
        self._name = name
        self.kind, self._number = "", 0  # The list that is being read, and the row in it.
        self._feed = JsonFeed(text, lambda: self.place, most_bytes=MAX_CREDO_ROW_BYTES)
        self._room = most_bytes

    @property
    def place(self) -> str:
        return f"{self._name}: row {self._number:,} of {self.kind}" if self.kind else self._name

    def read(self, size: int) -> bytes:
        data = self._feed.read(size)
        self._room -= len(data)
        if self._room < 0:
            raise InputError(f"{self._name} unpacks to over {MAX_ARCHIVE_EXPANSION} times its size. Unpack it first.")
        return data

    def rows(self) -> Iterator[tuple[str, Record]]:
        events: Events = ijson.basic_parse(self, use_float=True)
        lists = 0
        if next(events)[0] == "start_map":
            for event, key in events:  # To the very end, where anything more is an error.
                if event != "map_key":
                    continue
                opening, _ = next(events)
                if key in FIELDS and opening == "start_array":
                    lists += 1
                    yield from self._list(events, key)
                else:
                    _skip(events, opening)
        if not lists:
            raise InputError(f"{self._name} is not a CREDO export. {EXPECTED}")

    def _list(self, events: Events, kind: str) -> Iterator[tuple[str, Record]]:
        self.kind, self._number = kind, 1
        while (event := next(events)[0]) != "end_array":
            if event != "start_map":
                raise InputError(f"{self.place} is not a JSON object. {EXPECTED}")
            row = _object(events)
            try:
                record = clean(kind, row)
            except InputError as error:
                raise InputError(f"{self.place} {error}") from None
            yield kind, record
            self._number += 1
            self._feed.item_read()
        self.kind = ""


def _object(events: Events) -> dict[str, Any]:
    """Read an object that has begun. No nested value is of use, so each is read as an empty list."""
    row = {}
    for event, key in events:
        if event == "end_map":
            break
        opening, row[key] = next(events)
        if opening in NESTING:
            _skip(events, opening)
            row[key] = []
    return row


def _skip(events: Events, opening: str) -> None:
    depth = NESTING.get(opening, 0)
    while depth:
        depth += NESTING.get(next(events)[0], 0)
