"""Reading a manifest: a table of images and their metadata, or Zooniverse's export of subjects."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from files.errors import InputError
from files.folders import has_image_extension
from files.limits import MAX_TITLE_ROWS
from files.tables import DELIMITERS, Table, fold, open_table

SUBJECT_ID = "subject_id"
# Crowdcut's simulators write these. A manifest's own get RENAMED before them.
RESERVED_KEYS = ("simulator", "clarity")
RENAMED = "manifest_"
# Where to look, in a row that has no file name with an extension.
NAME_COLUMNS = ("image", "filename", "file_name", "file", "image_name", "name", "id", SUBJECT_ID)
EXPORT_COLUMNS = (SUBJECT_ID, "metadata", "locations")
# Zooniverse's marks for who may see a column. Here no volunteer sees any.
MARKS = re.compile(r"^(#|//|!|%|\s)+")
URL = re.compile(r"[a-z][a-z0-9+]*://[^/]*(/[^?#]*)", re.IGNORECASE)
WIDEST_HEADER = 500


@dataclass(frozen=True)
class Row:
    line: int
    # The ways in which it names its files, best first. Each lists all of the row's files.
    references: list[list[str]]
    metadata: dict[str, str]


class ManifestFile:
    def __init__(self, path: Path, name: str) -> None:
        self.table = _open(path, name)
        found = [self.table.find(column, column.replace("_", " ")) for column in EXPORT_COLUMNS]
        self._export_columns = [position for position in found if position is not None]
        self.is_export = len(self._export_columns) == len(EXPORT_COLUMNS)

    def rows(self) -> Iterator[Row]:
        return self._subjects() if self.is_export else self._plain_rows()

    def _plain_rows(self) -> Iterator[Row]:
        table = self.table
        for column in filter(None, table.header):
            table.find(column)  # Refuses two of one name.
        keys = _keys(table.header)
        name_column = next((keys.index(key) for usual in NAME_COLUMNS for key in keys if _plain(key) == usual), None)
        for line, cells in table.rows(range(len(keys)), pad=True):
            # R and pandas put a row number in a first column without a name.
            for position, (key, cell) in enumerate(zip(keys, cells, strict=True)):
                if cell and position and not key:
                    raise table.error(line, f"{cell[:50]!r} is in a column without a name. Name it, or remove it.")
            metadata = {key: cell for key, cell in zip(keys, cells, strict=True) if key and cell}
            if SUBJECT_ID in metadata:
                metadata[SUBJECT_ID] = metadata[SUBJECT_ID].removesuffix(".0")
            files, addresses = _file_names(cells)
            if not files and name_column is not None and cells[name_column]:
                files = [cells[name_column]]
            yield Row(line, [files, addresses, _last_parts(addresses)], metadata)

    def _subjects(self) -> Iterator[Row]:
        for line, (subject_id, fields, locations) in self.table.rows(self._export_columns):
            values = self._object(line, "metadata", fields)
            metadata = {key: value for key, value in zip(_keys(values), values.values(), strict=True) if key and value}
            files, addresses = _file_names(values.values())
            _, stored_at = _file_names(self._object(line, "locations", locations).values())
            if SUBJECT_ID in metadata:  # A column of the manifest that was uploaded to Zooniverse.
                metadata[RENAMED + SUBJECT_ID] = metadata[SUBJECT_ID]
            metadata[SUBJECT_ID] = subject_id.removesuffix(".0")
            yield Row(line, [files, _last_parts(stored_at), _last_parts(addresses), [metadata[SUBJECT_ID]]], metadata)

    def _object(self, line: int, column: str, cell: str) -> dict[str, str]:
        """Read a cell of JSON. Its values become text, as they were in the manifest that they came from."""
        try:
            found = json.loads("{}" if cell in ("", "NA") else cell, parse_int=str, parse_float=str)
            return {
                key.strip(): value.strip() if isinstance(value, str) else json.dumps(value)
                for key, value in found.items()
                if value is not None
            }
        except (ValueError, AttributeError, RecursionError):
            raise self.table.error(
                line, f"the {column} cell is not a JSON object. Export the subjects again."
            ) from None


def _keys(columns: Iterable[str]) -> list[str]:
    """Drop the marks, except where they are all that tells two columns apart."""
    bare = {column: MARKS.sub("", column) for column in columns}
    uses = Counter(bare.values())
    keys = [bare[column] if uses[bare[column]] == 1 else column for column in columns]
    return [RENAMED + key if key in RESERVED_KEYS else SUBJECT_ID if _plain(key) == SUBJECT_ID else key for key in keys]


def _plain(column: str) -> str:
    return fold(column).replace(" ", "_")


def _file_names(cells: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the cells that are names of image files, and the paths of those that are web addresses of some."""
    files, addresses = [], []
    for cell in cells:
        if "://" in cell and (url := URL.match(cell)):
            if has_image_extension(url[1]):
                addresses.append(unquote(url[1]))
        elif "." in cell and has_image_extension(cell):
            files.append(cell)
    return files, addresses


def _last_parts(addresses: list[str]) -> list[str]:
    return [address.rpartition("/")[2] for address in addresses]


def _open(path: Path, name: str) -> Table:
    """A manifest's columns can have any names, so its header is known by lying above the file names."""
    table = open_table(path, expected=[*NAME_COLUMNS, *EXPORT_COLUMNS], name=name)
    if table.delimiter and (above := max((_row_above_file_names(table, mark) for mark in DELIMITERS), key=len)):
        table = open_table(path, expected=above, name=name)
    if files := _file_names(table.header)[0]:
        raise table.error(table.header_line, f"the header holds the file name {files[0]!r}. Add a row of column names.")
    return table


def _row_above_file_names(table: Table, delimiter: str) -> list[str]:
    from_the_top = replace(table, delimiter=delimiter, header=[""] * WIDEST_HEADER, header_line=0)
    above: list[list[str]] = []
    with suppress(InputError):  # With the wrong delimiter, quotes make no sense.
        for _, cells in islice(from_the_top.rows(range(WIDEST_HEADER), pad=True), MAX_TITLE_ROWS + 2):
            if files := _file_names(cells)[0]:
                column = cells.index(files[0])
                return next(([cell for cell in row if cell] for row in reversed(above) if row[column]), [])
            above.append(cells)
    return []
