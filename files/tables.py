"""The one table reader. Every cell stays text, however a spreadsheet saved the file."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer

from files.errors import InputError
from files.limits import MAX_CELL_CHARACTERS, MAX_TABLE_BYTES, MAX_TITLE_ROWS

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = ",;\t|"
# How a cell starts that a spreadsheet would run. The writer puts a quote before it, and the reader takes it off.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

csv.field_size_limit(MAX_CELL_CHARACTERS)


def fold(text: str) -> str:
    """Return the form in which headers and classes are compared."""
    return unicodedata.normalize("NFC", text).strip().casefold()


@dataclass(frozen=True)
class Table:
    path: Path
    name: str  # What messages call the file.
    encoding: str
    delimiter: str
    header: list[str]
    header_line: int

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these columns that the table has."""
        folded = [fold(column) for column in self.header]
        for name in names:
            if folded.count(fold(name)) > 1:
                raise self.error(self.header_line, f"two columns are called {name!r}. Rename one.")
            if fold(name) in folded:
                return folded.index(fold(name))
        return None

    def rows(self, columns: Sequence[int], *, pad: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and its cells in `columns`, passing over empty rows.

        A row that ends before one of the columns was probably cut off, and is an error unless `pad` is set.
        """
        width, needed = len(self.header), max(columns) + 1
        for line, cells in _records(self.path, self.name, self.encoding, self.delimiter):
            if line <= self.header_line or not "".join(cells).strip():
                continue
            if pad:
                cells += [""] * (needed - len(cells))
            if len(cells) < needed or (len(cells) > width and "".join(cells[width:]).strip()):
                raise self.error(
                    line,
                    f"the row has {len(cells)} cells, but the header has {width}. "
                    f"Complete it, or put quotes around a cell that holds {self.delimiter!r}.",
                )
            picked = [_clean(cells[column]) for column in columns]
            # Files that were joined end to end repeat their header.
            if picked[0] != self.header[columns[0]] or list(map(_clean, cells)) != self.header:
                yield line, picked


def open_table(path: Path, *, expected: Collection[str], name: str = "") -> Table:
    """Find the header: the row, near the top, that holds most of the `expected` column names."""
    name = name or path.name
    encoding = _encoding(path, name)
    wanted = {fold(column) for column in expected}
    candidates = [
        (len(wanted.intersection(fold(_clean(cell)) for cell in cells)), -line, len(cells), delimiter, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(_records(path, name, encoding, delimiter, strict=False), MAX_TITLE_ROWS + 1)
        if "".join(cells).strip()
    ]
    if not candidates:
        raise InputError(f"{name} is empty.")
    _, negated_line, _, delimiter, cells = max(candidates)
    return Table(path, name, encoding, delimiter, [_clean(cell) for cell in cells], -negated_line)


def _encoding(path: Path, name: str) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{name} is larger than {MAX_TABLE_BYTES >> 30} GB. Split it.")
    fitting = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fitting:
        raise InputError(f"{name} is not a text table. Save it as CSV, in UTF-8.")
    # Not its best guess: that goes by language, and takes some valid UTF-8 for Windows-1252.
    encoding = min((match.encoding for match in fitting), key=ENCODINGS.index)
    return "utf_8_sig" if encoding == "utf_8" else encoding


def _records(
    path: Path, name: str, encoding: str, delimiter: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding=encoding, newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{name}, line {line}: the row cannot be read ({error}). Check its quotes.") from None


def _clean(cell: str) -> str:
    cell = cell.strip()
    if cell[:1] == "'" and FORMULA.match(cell):
        return cell[1:]
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)
