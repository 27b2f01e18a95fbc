"""The one table writer, and files that appear whole or not at all."""

import csv
import io
import json
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from files.errors import InputError
from files.tables import FORMULA

T = TypeVar("T")
MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl", "zip": "application/zip"}
TABLE_FORMATS = ("csv", "jsonl", "parquet")
BATCH_ROWS = 5000


@dataclass
class Rows:
    """A table on its way out. Cells are str, int, float, bool or None, and `rows` is read once."""

    columns: dict[str, type]
    rows: Iterable[Sequence[Any]]
    written: int = 0

    def batches(self, size: int = BATCH_ROWS) -> Iterator[list[Sequence[Any]]]:
        for batch in batched(self.rows, size):
            yield batch
            self.written += len(batch)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def stream_table(table: Rows, file_format: str) -> Iterator[bytes]:
    """Yield a `csv` or `jsonl` file piece by piece."""
    return _csv(table) if file_format == "csv" else _json_lines(table)


def format_of(path: Path, allowed: Sequence[str] = TABLE_FORMATS) -> str:
    """Check an output path before the work starts, and return the format that its extension asks for."""
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in allowed:
        endings = " or ".join(f".{name}" for name in allowed)
        raise InputError(f"The name of the output file picks its format: end {path.name} with {endings}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.")
    return file_format


def write_table(table: Rows, path: Path) -> int:
    """Write the format that the path's extension names, and return the number of rows."""
    file_format = format_of(path)
    if file_format == "parquet":
        with _draft_of(path) as draft:
            _parquet(table, draft)
    else:
        write_stream(stream_table(table, file_format), path)
    return table.written


def write_stream(pieces: Iterable[bytes], path: Path) -> None:
    with _draft_of(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _csv(table: Rows) -> Iterator[bytes]:
    def encode(rows: Iterable[Sequence[Any]]) -> bytes:
        buffer = io.StringIO()
        csv.writer(buffer).writerows(rows)
        return buffer.getvalue().encode()

    yield encode([_csv_column(list(table.columns), str)])
    for batch in table.batches():
        columns = map(_csv_column, zip(*batch, strict=True), table.columns.values())
        yield encode(zip(*columns, strict=True))


def _csv_column(cells: Sequence[Any], kind: type) -> Sequence[Any]:
    if kind is bool:
        spelling = {True: "true", False: "false"}
    elif kind is str:
        spelling = {cell: f"'{cell}" for cell in set(cells) if cell and FORMULA.match(cell)}
    else:
        return cells
    return [spelling.get(cell, cell) for cell in cells] if spelling else cells


def _json_lines(table: Rows) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for batch in table.batches():
        yield "".join(encode(dict(zip(table.columns, row, strict=True))) + "\n" for row in batch).encode()


def _parquet(table: Rows, path: Path) -> None:
    import polars as pl

    # Polars cannot append to a file, so the batches wait on disk and are streamed into one.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = [Path(folder, "0")]
        pl.DataFrame(schema=table.columns).write_parquet(parts[0])
        for batch in table.batches(10 * BATCH_ROWS):
            parts.append(Path(folder, str(len(parts))))
            pl.DataFrame(batch, schema=table.columns, orient="row").write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(path)
