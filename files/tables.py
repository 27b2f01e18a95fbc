"""The one table reader: CSV however a spreadsheet saved it, JSON Lines and Parquet. Every cell stays text."""

import codecs
import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, product
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

from files import bounded, limits, parquet
from files.errors import InputError

DELIMITERS = ",;\t|"
# How a cell starts that a spreadsheet would run. The writer puts a quote before it, and the reader takes it off.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
# What to do with a file that starts with these bytes.
NOT_TABLES = {
    b"PK\x03\x04": "is a workbook, such as .xlsx, or a zip. Save the sheet as CSV, or unpack the zip",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "is compressed. Unpack it first",
}
BLOCK_CHARACTERS = 2**18
KEYED_LINES = 1000  # The first lines of JSON Lines, whose keys are its columns.

# A line's number, and its cells in the wanted columns.
Record = tuple[int, Sequence[str]]
# Line numbers, and a list of cells for each wanted column.
Batch = tuple[Sequence[int], list[list[str]]]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)
csv.field_size_limit(limits.MAX_ROW_CHARACTERS)


def tidy(text: str) -> str:
    """Return the form in which names are compared."""
    return unicodedata.normalize("NFC", text).strip()


def fold(text: str) -> str:
    """Return the form in which headers and classes are compared."""
    return tidy(text).casefold()


def as_header(text: str) -> str:
    """Like `fold`, and "Created At" is `created_at`."""
    return fold(text).replace(" ", "_")


def open_text(path: Path) -> IO[str]:
    """Stream UTF-8 or UTF-16. Bytes that are neither are Windows-1252, so valid UTF-8 is never misread."""
    return path.open(encoding=json.detect_encoding(_start_of(path)), errors="windows-1252", newline="")


def shape_of(path: Path, name: str) -> str:
    """Tell `csv`, `jsonl`, `parquet` and `json` (one list) apart by their content, and refuse other files."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(f"{name} is larger than {limits.MAX_TABLE_BYTES >> 30} GB. Split it.")
    signature = _start_of(path)
    if signature == b"PAR1":
        return "parquet"
    for start, advice in NOT_TABLES.items():
        if signature.startswith(start):
            raise InputError(f"{name} {advice}.")
    with open_text(path) as file:
        text = file.read(4096)
    if "\0" in text:
        raise InputError(f"{name} is not a text table. Save it as CSV, in UTF-8.")
    return "json" if re.match(r"\s*\[\s*[{\]]", text) else "jsonl" if re.match(r'\s*\{\s*"', text) else "csv"


def _check_size(name: str, *, columns: int = 0, rows: int = 0) -> None:
    if columns > limits.MAX_TABLE_COLUMNS:
        raise InputError(f"{name} has more than {limits.MAX_TABLE_COLUMNS:,} columns. Check that it is a table.")
    if rows > limits.MAX_TABLE_ROWS:
        raise InputError(f"{name} has more than {limits.MAX_TABLE_ROWS:,} rows. Split it.")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


@dataclass(frozen=True)
class Table:
    path: Path
    name: str  # What messages call the file.
    header: list[str]
    header_line: int
    delimiter: str  # Empty unless the file is CSV.

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these columns that the table has."""
        for name, spelling in product(names, (fold, as_header)):
            spelt = list(map(spelling, self.header))
            if spelt.count(spelling(name)) > 1:
                raise self.error(self.header_line, f"two columns are called {name!r}. Rename one.")
            if spelling(name) in spelt:
                return spelt.index(spelling(name))
        return None

    def rows(self, columns: Sequence[int], *, pad: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and its cells in `columns`, passing over empty rows.

        A row that ends before one of the columns was probably cut off, and is an error unless `pad` is set.
        """
        for line, cells in self._records(columns, pad):
            yield line, [self._checked(line, cell) for cell in cells]

    def batches(self, columns: Sequence[int], size: int = 5000) -> Iterator[Batch]:
        """Like `rows`, and quicker for short cells: up to `size` rows at a time."""
        return self._batched(self._records(columns, False), size)

    def _batched(self, records: Iterator[Record], size: int) -> Iterator[Batch]:
        while batch := list(islice(records, size)):
            lines, rows = zip(*batch, strict=True)
            yield lines, [self._column(lines, cells) for cells in zip(*rows, strict=True)]

    def _column(self, lines: Sequence[int], cells: Sequence[str]) -> list[str]:
        text = "".join(cells)
        if text.isascii() and "'" not in text and "\0" not in text:
            return list(map(str.strip, cells))
        return list(map(self._checked, lines, cells))

    def _checked(self, line: int, cell: str) -> str:
        if "\0" in cell:
            raise self.error(line, "a cell holds a NUL character, so the file is damaged. Export it again.")
        return self._clean(cell)

    @staticmethod
    def _clean(cell: str) -> str:
        return tidy(cell)

    def _records(self, columns: Sequence[int], pad: bool) -> Iterator[Record]:
        raise NotImplementedError


@dataclass(frozen=True)
class _Delimited(Table):
    @classmethod
    def open(cls, path: Path, name: str, expected: Collection[str], counted: Collection[str]) -> Table:
        wanted, words = set(map(as_header, expected)), set(map(as_header, counted))
        candidates, widest = [], 0
        for delimiter in DELIMITERS:
            rows = {}
            for line, cells in islice(_csv_rows(path, name, delimiter, strict=False), limits.MAX_TITLE_ROWS + 1):
                widest = max(widest, len(cells))
                if len(cells) <= limits.MAX_TABLE_COLUMNS and "".join(cells).strip():
                    rows[line] = list(map(cls._clean, cells))
            spelt = [list(map(as_header, cells)) for cells in rows.values()]
            for place, (line, width) in enumerate(zip(rows, _widths(spelt), strict=True)):
                known = len(wanted.intersection(spelt[place]) | _above_counts(words, spelt[place], spelt[place + 1 :]))
                candidates.append((known, 0 if known else width, -line, len(rows[line]), delimiter, rows[line]))
        if not any(known for known, *_ in candidates):  # Else the wide row is a long cell, split wrongly.
            _check_size(name, columns=widest)
        if not candidates:
            raise InputError(f"{name} is empty.")
        _, _, negated_line, _, delimiter, header = max(candidates)
        return cls(path, name, header, -negated_line, delimiter)

    @staticmethod
    def _clean(cell: str) -> str:
        cell = tidy(cell)
        return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell

    def batches(self, columns: Sequence[int], size: int = 5000) -> Iterator[Batch]:
        """Split whole blocks for as long as they are plain, which takes a third of the time that parsing does."""
        width, done = len(self.header), self.header_line
        with open_text(self.path) as file:
            for _ in range(done):
                file.readline()
            while block := file.read(BLOCK_CHARACTERS) + file.readline(BLOCK_CHARACTERS):
                if not (cells := self._plain_cells(block, columns[0])):
                    break
                for start in range(0, len(cells), size * width):
                    part = cells[start : start + size * width]
                    lines = range(done + 1, done + 1 + len(part) // width)
                    _check_size(self.name, rows=(done := lines[-1]))
                    yield lines, [self._column(lines, part[column::width]) for column in columns]
            else:
                return
        yield from self._batched(dropwhile(lambda row: row[0] <= done, self._records(columns, False)), size)

    def _plain_cells(self, block: str, first: int) -> list[str]:
        """Return the block's cells, or none unless each of its lines is a full row of data, without quotes."""
        width, text = len(self.header), block.replace("\r\n", "\n")
        if len(block) < BLOCK_CHARACTERS:  # The end of the file.
            text = text.rstrip("\n") + "\n"
        marks = text.encode().translate(None, bytes(set(range(256)).difference(f'{self.delimiter}"\r\n'.encode())))
        if text[-1] != "\n" or marks != f"{self.delimiter * (width - 1)}\n".encode() * (len(marks) // width):
            return []
        cells = text[:-1].replace("\n", self.delimiter).split(self.delimiter)
        return cells if self._doubtful(first).isdisjoint(map(str.strip, cells[first::width])) else []

    def _doubtful(self, column: int) -> set[str]:
        """A row whose cell in the column is none of these is neither empty nor a header."""
        return {"", self.header[column], f"\ufeff{self.header[column]}"}

    def _records(self, columns: Sequence[int], pad: bool) -> Iterator[Record]:
        width, first, needed = len(self.header), columns[0], max(columns) + 1
        pick: Callable[[list[str]], Any] = itemgetter(*columns) if columns[1:] else itemgetter(slice(first, first + 1))
        doubtful, rows = self._doubtful(first), _csv_rows(self.path, self.name, self.delimiter)
        for line, cells in dropwhile(lambda row: row[0] <= self.header_line, rows):
            if len(cells) != width or cells[first].strip() in doubtful:
                # Files that were joined end to end repeat their header.
                if not "".join(cells).strip() or [self._clean(cell.lstrip("\ufeff")) for cell in cells] == self.header:
                    continue
                if pad:
                    cells += [""] * (needed - len(cells))
                if len(cells) < needed or "".join(cells[width:]).strip():
                    raise self.error(
                        line,
                        f"the row has {len(cells)} cells, but the header has {width}. "
                        f"Complete it, or put quotes around a cell that holds {self.delimiter!r}.",
                    )
            yield line, pick(cells)


def _widths(rows: list[list[str]]) -> list[int]:
    """A row that is mostly padding, or whose length no other shares, is a title and has no width."""
    lengths, filled = Counter(map(len, rows)), [sum(map(bool, row)) for row in rows]
    return [
        len(row) if lengths[len(row)] > 1 and 2 * cells > max(filled) else 0
        for row, cells in zip(rows, filled, strict=True)
    ]


def _above_counts(words: set[str], row: list[str], below: list[list[str]]) -> set[str]:
    """Return the row's `words` that cannot be data, since they stand over numbers and over no other such word."""
    found = set()
    for position, cell in enumerate(row):
        if cell in words and not cell.isdecimal():
            column = [other[position] for other in below if position < len(other)]
            if words.isdisjoint(column) and any(map(str.isdecimal, column)):
                found.add(cell)
    return found


def _csv_rows(path: Path, name: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    with open_text(path) as file:
        lines = bounded.Lines(file, name)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                _check_size(name, rows=line)
                yield line, cells
                line, lines.room = reader.line_num + 1, limits.MAX_ROW_CHARACTERS
        except csv.Error as error:
            raise InputError(f"{name}, line {line}: the row cannot be read ({error}). Check its quotes.") from None


@dataclass(frozen=True)
class _JsonLines(Table):
    keys: list[str]

    @classmethod
    def open(cls, path: Path, name: str) -> Table:
        keys: dict[str, None] = {}
        for _, row in islice(_objects(path, name), KEYED_LINES):
            keys |= dict.fromkeys(row)
            _check_size(name, columns=len(keys))
        return cls(path, name, [cls._clean(key) for key in keys], 1, "", list(keys))

    def _records(self, columns: Sequence[int], pad: bool) -> Iterator[Record]:
        keys = [self.keys[column] if column < len(self.keys) else "" for column in columns]
        for line, row in _objects(self.path, self.name):
            yield line, [cell if isinstance(cell, str) else _json_text(cell) for cell in map(row.get, keys)]


def _objects(path: Path, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    with open_text(path) as file:
        lines = bounded.Lines(file, name)
        for line, text in enumerate(lines, 1):
            lines.room = limits.MAX_ROW_CHARACTERS
            _check_size(name, rows=line)
            if text.isspace():
                continue
            try:
                row = decode(text)
                if "\\u" in text:
                    json.dumps(row, ensure_ascii=False).encode()  # Half a surrogate pair could not be stored.
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError(f"{name}, line {line}: each line must be one whole JSON object. Export it again.")
            yield line, row


def _json_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


@dataclass(frozen=True)
class Parquet(Table):
    reader: parquet.Reader

    @classmethod
    def open(cls, path: Path, name: str) -> Table:
        reader = parquet.Reader(path, name)
        _check_size(name, columns=len(reader.columns), rows=reader.rows)
        return cls(path, name, [cls._clean(column) for column in reader.columns], 0, "", reader)

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}" if line else self.name

    def _records(self, columns: Sequence[int], pad: bool) -> Iterator[Record]:
        return enumerate(chain.from_iterable(batch.iter_rows() for batch in self.reader.batches(columns)), 1)


def open_table(path: Path, *, expected: Collection[str], counted: Collection[str] = (), name: str = "") -> Table:
    """In a CSV file, the header is the row near the top with most of the `expected` names, else the first widest.

    `counted` are words that may head a column of counts, but may as well be data.
    """
    name = name or path.name
    match shape_of(path, name):
        case "csv":
            return _Delimited.open(path, name, expected, counted)
        case "jsonl":
            return _JsonLines.open(path, name)
        case "parquet":
            return Parquet.open(path, name)
    raise InputError(f"{name} is one JSON list, not a table. Save it as CSV, or as JSON Lines.")
