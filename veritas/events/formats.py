"""Reading events from a table or from NumPy's files, a few at a time."""

import errno
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from files import limits
from files.errors import InputError
from files.sources import Opened
from files.tables import Parquet, fold, open_table, tidy
from veritas.core.camera import Camera
from veritas.events.cells import as_numbers

IMAGE = ("image", "# image", "id")  # NumPy's savetxt marks its header as a comment.
TELESCOPE, CHARGES = "telescope", "charges"
FLOAT = re.compile(r"[0-9]+\.[0-9]+(e\+[0-9]{2})?")
CHARGE_COLUMN = re.compile(r"q([0-9]{1,9})")
ONLY_TELESCOPE = "1"
CHUNK_CHARGES = 250_000  # How many are in memory at once.
NPY_START, ZIP_START = b"\x93NUM", b"PK\x03\x04"

# Gives a range of rows of one column, or of all the charges.
Column = Callable[[slice], np.ndarray]


class Chunk(NamedTuple):
    places: list[str]  # Where each event is, for messages: the file and its line or row.
    names: list[str]
    telescopes: list[str]
    charges_pe: np.ndarray


def read_chunks(file: Opened, camera: Camera) -> Iterator[Chunk]:
    """Formats are told apart by their content."""
    if not file.path.is_file():
        raise InputError(f"{file.name} is a folder. Give one file of events.")
    with file.path.open("rb") as stream:
        start = stream.read(4)
    if start == NPY_START:
        yield from _array_chunks(file.name, _columns_of(file.path, file.name, len(camera)), len(camera))
    elif start == ZIP_START and (members := _arrays_in(file)):
        with _unpacked(file, members) as paths:
            yield from _array_chunks(file.name, _named_arrays(paths, file.name, len(camera)), len(camera))
    else:
        yield from _table_chunks(file, len(camera))


def _charge_columns(names: Sequence[str], file_name: str, pixels: int) -> list[int]:
    """The positions of q0, q1 and so on among the names."""
    found = sorted((int(match[1]), place) for place, name in enumerate(names) if (match := _as_charge(name)))
    if not found:
        raise InputError(f"{file_name} holds no charges. It needs the columns image, telescope, q0, q1 and so on.")
    for wanted, (number, _) in enumerate(found):
        if number != wanted:
            fault = f"two columns q{number}" if number < wanted else f"no column q{wanted}"
            raise InputError(f"{file_name} has {fault}. Give each pixel one column, counting from q0.")
    _check_width(len(found), file_name, pixels)
    return [place for _, place in found]


def _as_charge(name: str) -> re.Match[str] | None:
    return CHARGE_COLUMN.fullmatch(fold(name))


def _check_width(width: int, file_name: str, pixels: int) -> None:
    if width != pixels:
        raise InputError(
            f"{file_name} has {width:,} charges for each event, but the camera has {pixels:,} pixels. "
            "For another camera, give a table of its pixels' positions with --camera."
        )


def _table_chunks(file: Opened, pixels: int) -> Iterator[Chunk]:
    table = open_table(file.path, expected=[*IMAGE, TELESCOPE, "q0"], name=file.name)
    charges = _charge_columns(table.header, file.name, pixels)
    image, telescope = table.find(*IMAGE), table.find(TELESCOPE)
    if image is None:
        raise InputError(f"{file.name} has no column image. Add one that gives each event a name of its own.")
    texts = [image] if telescope is None else [image, telescope]
    if isinstance(table, Parquet):
        yield from _parquet_chunks(table, texts, charges)
        return
    for lines, cells in table.batches([*texts, *charges], max(1, CHUNK_CHARGES // pixels)):
        numbers = [as_numbers(table, column, lines, cells[place]) for place, column in enumerate(charges, len(texts))]
        yield _chunk(list(map(table.place, lines)), cells[: len(texts)], np.stack(numbers, axis=1))


def _parquet_chunks(table: Parquet, texts: list[int], charges: list[int]) -> Iterator[Chunk]:
    """The table reader would turn every charge into text, at many times the cost."""
    done, size = 0, max(1, CHUNK_CHARGES // len(charges))
    for batch in table.reader.batches(texts, charges):
        cells = [list(map(tidy, column)) for column in batch[:, : len(texts)]]
        numbers = batch[:, len(texts) :].to_numpy()
        for start in range(0, len(numbers), size):
            rows = slice(start, start + size)
            places = [table.place(done + row + 1) for row in range(len(numbers))[rows]]
            yield _chunk(places, [column[rows] for column in cells], numbers[rows])
        done += len(numbers)


def _chunk(places: list[str], texts: list[list[str]], charges_pe: np.ndarray) -> Chunk:
    """`texts` holds the names, and the telescopes if the file has any."""
    telescopes = list(map(_without_point, texts[1])) if texts[1:] else [ONLY_TELESCOPE] * len(places)
    return Chunk(places, texts[0], telescopes, charges_pe)


def _without_point(telescope: str) -> str:
    """A table of floats writes telescope 2 as 2.0."""
    return f"{float(telescope):.0f}" if FLOAT.fullmatch(telescope) and float(telescope).is_integer() else telescope


def _array_chunks(file_name: str, columns: dict[str, Column], pixels: int) -> Iterator[Chunk]:
    """`columns` has CHARGES, or else q0, q1 and so on. Without names, events are named after the file."""
    names = list(columns)
    charges = [CHARGES] if CHARGES in columns else [names[at] for at in _charge_columns(names, file_name, pixels)]
    texts = [name for name in (next((name for name in IMAGE if name in columns), None), TELESCOPE) if name in columns]
    shapes = {name: columns[name](slice(None)).shape for name in [*charges, *texts]}
    events = shapes[charges[0]][0]
    for name, shape in shapes.items():
        if shape[0] != events or len(shape) != (2 if name == CHARGES else 1):
            wanted = "a row of charges" if name == CHARGES else "one value"
            raise InputError(f"In {file_name}, {name} has the shape {shape}. It needs {wanted} for each event.")
    if CHARGES in shapes:
        _check_width(shapes[CHARGES][1], file_name, pixels)
    size = max(1, CHUNK_CHARGES // pixels)
    for start in range(0, events, size):
        rows = slice(start, start + size)
        numbers = np.column_stack([np.array(columns[name](rows)) for name in charges])
        if numbers.dtype.kind not in "fiu":
            raise InputError(f"The charges in {file_name} are not plain numbers. Save them as floats.")
        cells = [_as_texts(columns[name](rows), name, file_name) for name in texts]
        if texts[:1] in ([], [TELESCOPE]):
            cells.insert(0, [f"{PurePath(file_name).stem}-{row:06}" for row in range(events)[rows]])
        yield _chunk([f"{file_name}, row {row + 1}" for row in range(events)[rows]], cells, numbers)


def _as_texts(values: np.ndarray, name: str, file_name: str) -> list[str]:
    if values.dtype.kind == "f":
        # Past this, a float no longer holds every whole number, so neighbouring names would have merged.
        exact = np.abs(values) <= 2.0 ** (np.finfo(values.dtype).nmant + 1)
        if not (exact & (values == np.floor(values))).all():
            raise InputError(f"In {file_name}, {name} holds floats that are not exact whole numbers. Use integers.")
        values = values.astype(np.int64)
    texts = (value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.tolist())
    return list(map(tidy, texts))


def _columns_of(path: Path, file_name: str, pixels: int) -> dict[str, Column]:
    """One array: records with named fields, or a matrix of charges, before which image and telescope may stand."""
    array = _mapped(path, file_name)
    if array.dtype.names:
        return {fold(field): partial(_rows, path, file_name, field) for field in array.dtype.names}
    parts: dict[str, Any] = {CHARGES: np.s_[:]}
    if array.shape[1:] == (pixels + 2,):
        parts = {IMAGE[0]: np.s_[:, 0], TELESCOPE: np.s_[:, 1], CHARGES: np.s_[:, 2:]}
    return {name: partial(_rows, path, file_name, part) for name, part in parts.items()}


def _named_arrays(paths: dict[str, Path], file_name: str, pixels: int) -> dict[str, Column]:
    if len(paths) == 1:
        return _columns_of(next(iter(paths.values())), file_name, pixels)
    if not any(name in (CHARGES, "q") or _as_charge(name) for name in paths):
        raise InputError(f"{file_name} has no array called charges. Name its arrays image, telescope and charges.")
    return {CHARGES if name == "q" else name: partial(_rows, path, file_name, np.s_[:]) for name, path in paths.items()}


def _rows(path: Path, file_name: str, part: Any, rows: slice) -> np.ndarray:
    # Mapped anew each time, so that what has been read leaves the memory.
    return np.asarray(_mapped(path, file_name)[part][rows])


def _mapped(path: Path, file_name: str) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r", max_header_size=2**20)
    except (ValueError, OverflowError, TokenError) as error:
        raise InputError(
            f"{file_name} cannot be read ({str(error).rstrip('.')[:200]}). "
            "Save it again, with numbers or text and no Python objects."
        ) from None
    return np.atleast_1d(array)


def _arrays_in(file: Opened) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            return [member for member in archive.infolist() if member.filename.endswith(".npy")]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{file.name} is a damaged or cut-off archive. Save or copy it again.") from None


@contextmanager
def _unpacked(file: Opened, members: list[zipfile.ZipInfo]) -> Iterator[dict[str, Path]]:
    """Each array as a file of its own, by name, since compressed ones cannot be mapped."""
    allowed = limits.most_unpacked(file.path.stat().st_size)
    if sum(member.file_size for member in members) > min(allowed, limits.MAX_TABLE_BYTES):
        raise InputError(f"{file.name} would unpack to more than the limit for its size. Split it.")
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(file.path) as archive:
        paths = {}
        for number, member in enumerate(members):
            path = paths[fold(member.filename.removesuffix(".npy"))] = Path(folder, str(number))
            try:
                with archive.open(member) as packed, path.open("wb") as plain:
                    shutil.copyfileobj(packed, plain)
            except (
                zipfile.BadZipFile,
                zlib.error,
                EOFError,
                RuntimeError,
                ValueError,
                lzma.LZMAError,
                OSError,
            ) as error:
                if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                    raise  # A full disk is no fault of the file's.
                raise InputError(f"{file.name} cannot be unpacked ({error}). Save or copy it again.") from None
        yield paths
