"""Reading Parquet in another process, whose memory is capped.

A few bytes of Parquet can unpack to any size, whatever the file says of itself, and one damaged byte can make Polars
end its process. So the caller's process never parses the file, and gets only batches that have been measured.
"""

import os
import resource
import subprocess
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from files import limits, pipes
from files.errors import InputError
from files.pipes import Frame

if TYPE_CHECKING:
    from polars import DataFrame, LazyFrame

# Parquet is costly to enter in the middle, so batches grow for as long as they hold little text.
FEWEST_ROWS, MOST_ROWS, MOST_CELLS, USUAL_TEXT_BYTES = 5000, 50_000, 4_000_000, 16 * 2**20
TEXT_CELL_BYTES, NUMBER_BYTES = 16, 4  # What a cell takes once it is unpacked, apart from its text.
THREADS = 2  # Each counts against the cap, so their number must not depend on the machine.


class Reader:
    """Its process ends when it is dropped."""

    def __init__(self, path: Path, name: str) -> None:
        self._name, self._file_bytes = name, path.stat().st_size
        self._cap_bytes = limits.PARQUET_MEMORY_BYTES + limits.PARQUET_MEMORY_PER_BYTE * self._file_bytes
        self._process = pipes.start(__name__, str(path), self._cap_bytes, stderr=subprocess.DEVNULL)
        weakref.finalize(self, pipes.stop, self._process)
        shape, _ = self._ask()
        self.columns: list[str] = shape["columns"]
        self.rows: int = shape["rows"]

    def batches(self, texts: Sequence[int], numbers: Sequence[int] = ()) -> Iterator["DataFrame"]:
        """Yield the columns at `texts` as text, empty past the last column, and then those at `numbers` as Float32."""
        import polars as pl

        most_rows = max(1, min(MOST_ROWS, MOST_CELLS // (len(texts) + len(numbers))))
        done, size = 0, FEWEST_ROWS
        bytes_left = min(limits.most_unpacked(self._file_bytes), limits.MAX_TABLE_BYTES)
        bytes_left -= self.rows * (TEXT_CELL_BYTES * len(texts) + NUMBER_BYTES * len(numbers))
        while bytes_left >= 0:
            facts, data = self._ask(texts=list(texts), numbers=list(numbers), start=done, size=min(size, most_rows))
            if not data:
                raise InputError(
                    f"{self._name}, row {done + 1}: the table holds too much text from here on. Check its columns."
                )
            batch = pl.read_ipc_stream(data)
            if batch.is_empty():
                return
            yield batch
            done, bytes_left = done + batch.height, bytes_left - facts["text_bytes"]
            size = max(FEWEST_ROWS, batch.height * USUAL_TEXT_BYTES // (facts["text_bytes"] + 1))
        raise InputError(f"{self._name} would unpack to more than the limit for its size. Split it.")

    def _ask(self, **request: Any) -> Frame:
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        try:
            pipes.send(self._process.stdin, [(request, b"")])
            [(facts, data)] = pipes.receive(self._process.stdout)
        except (EOFError, BrokenPipeError):
            cause = f"it is damaged, or needs more than {self._cap_bytes >> 20:,} MB of memory to unpack"
            raise self._unreadable(cause) from None
        if "error" in facts:
            raise self._unreadable(facts["error"])
        return facts, data

    def _unreadable(self, cause: str) -> InputError:
        return InputError(f"{self._name} cannot be read as a Parquet table ({cause}). Export it again, or as CSV.")


def serve(path: str, cap_bytes: int) -> None:
    """Answer each request on standard input, until it closes."""
    _cap_memory(cap_bytes)
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    import polars as pl

    table = pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)
    with suppress(EOFError):
        while True:
            [(request, _)] = pipes.receive(sys.stdin.buffer)
            try:
                pipes.send(sys.stdout.buffer, [_batch(table, **request) if request else _shape(table)])
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                pipes.send(sys.stdout.buffer, [({"error": str(error).partition("\n")[0][:300]}, b"")])


def _cap_memory(most_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    inherited, _ = resource.getrlimit(resource.RLIMIT_DATA)
    # macOS has no cap that covers mapped memory.
    if sys.platform == "linux" and not 0 <= inherited < most_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def _shape(table: "LazyFrame") -> Frame:
    import polars as pl

    return {"columns": table.collect_schema().names(), "rows": table.select(pl.len()).collect().item()}, b""


def _batch(table: "LazyFrame", texts: list[int], numbers: list[int], start: int, size: int) -> Frame:
    """A batch with too much text comes without its data."""
    import polars as pl

    width = len(table.collect_schema())
    blank = pl.repeat("", pl.len())
    cells = [
        *(pl.nth(column).cast(pl.String).fill_null("") if column < width else blank for column in texts),
        *(pl.nth(column).cast(pl.Float32) for column in numbers),
    ]
    batch = table.slice(start, size).select(cell.alias(str(place)) for place, cell in enumerate(cells)).collect()
    text_bytes = sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in batch[:, : len(texts)])
    fits = text_bytes <= limits.MAX_PARQUET_TEXT_BYTES
    return {"text_bytes": text_bytes}, batch.write_ipc_stream(None).getvalue() if fits else b""
