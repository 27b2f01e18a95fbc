"""The two plain tables of votes: one row per vote, and one row per image with a count per class."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice

from dateutil import parser as dates

from annotate.core import tallies
from annotate.importers.ballots import ABSTAIN, DROPPED, EPOCH, NO_TIME, BallotReader
from annotate.importers.names import Columns
from files.errors import InputError
from files.limits import MAX_NAME_LENGTH
from files.tables import Table, fold

TRUTH = {
    **dict.fromkeys(["", "true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
# "1.000" is left out: it is one in some countries and a thousand in others.
COUNT = re.compile(r"\+?([0-9]{1,6})(?:[.,]00?)?")


def read_votes(columns: Columns, reader: BallotReader) -> Iterator[int]:
    """Fill the reader's ballots, yielding each line's number."""
    table, ballots = columns.table, reader.ballots
    picked = [columns.require(role) for role in ("image", "volunteer", "label")]
    counted_at, time_at = table.find("counted"), table.find("created_at")
    picked += [position for position in (counted_at, time_at) if position is not None]
    for line, cells in table.rows(picked):
        try:
            label = reader.label(cells[2])
            if label == DROPPED:
                ballots.left_out["dropped"] += 1
            elif (image := reader.image(cells[0])) is None:
                ballots.left_out["skipped"] += 1
            elif not 0 < len(cells[1]) <= MAX_NAME_LENGTH:
                raise InputError(f"the volunteer needs a name of 1 to {MAX_NAME_LENGTH} characters.")
            else:
                time_us = NO_TIME if time_at is None else _microseconds(cells[-1])
                if time_at is not None and cells[-1] and time_us == NO_TIME:
                    ballots.left_out["times_not_read"] += 1
                ballots.add(image, cells[1], label, counts=counted_at is None or _truth(cells[3]), time_us=time_us)
        except InputError as error:
            raise table.error(line, str(error)) from None
        yield line


def _truth(cell: str) -> bool:
    if cell.lower() not in TRUTH:
        raise InputError(f"`counted` is {cell!r}. Write true or false.")
    return TRUTH[cell.lower()]


@lru_cache(maxsize=4096)
def _microseconds(cell: str) -> int:
    """Read a time, as UTC unless it says otherwise. One that can be read two ways, as 01/02/2024 can, is none."""
    try:
        moment = datetime.fromisoformat(cell.removesuffix(" UTC"))
    except ValueError:
        try:
            year_first = cell[:4].isdigit()
            # The two defaults differ in day, month and year, so a date that lacks one is not read either.
            moment = dates.parse(cell, default=datetime(2000, 1, 1))
            if moment != dates.parse(cell, default=datetime(2001, 2, 2), dayfirst=not year_first):
                return NO_TIME
        except (ValueError, OverflowError):
            return NO_TIME
    if not 1900 < moment.year < 3000:
        return NO_TIME
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def read_tallies(columns: Columns, reader: BallotReader) -> Iterator[int]:
    """Fill the reader's tallies, yielding each line's number."""
    table, ballots = columns.table, reader.ballots
    image_at = columns.require("image")
    labels = _count_columns(table, image_at, reader)
    for line, (name, *cells) in table.rows([image_at, *labels]):
        try:
            counts = [0] * (len(ballots.classes) + 1)
            for (position, label), cell in zip(labels.items(), cells, strict=True):
                count = _count(cell, table.header[position])
                if label == DROPPED:
                    ballots.left_out["dropped"] += count
                else:
                    counts[tallies.column_of(None if label == ABSTAIN else label)] += count
            tally = tallies.encode(counts)
            if (image := reader.image(name)) is None:
                ballots.left_out["skipped"] += sum(counts)
            elif ballots.tallies.setdefault(image, tally) != tally:
                raise InputError(f"{name!r} has other counts in an earlier row. Keep one row per image.")
        except InputError as error:
            raise table.error(line, str(error)) from None
        yield line


def _count_columns(table: Table, image_at: int, reader: BallotReader) -> dict[int, int]:
    """Map each column of counts to its label. Columns of text, and those of our own export, are not counts."""
    labels = {}
    for position, header in enumerate(table.header):
        derived = fold(header) in ("", "id", "state", "votes", "total") or fold(header).endswith("_percent")
        if position == image_at or not (reader.answers.knows(header) or (not derived and _numeric(table, position))):
            continue
        table.find(header)  # Refuses a column that stands twice.
        try:
            labels[position] = reader.label(header)
        except InputError as error:
            raise table.error(table.header_line, f"the column {error}") from None
    if not any(label >= 0 for label in labels.values()):
        raise table.error(
            table.header_line,
            "a table of votes has the columns image, volunteer and label, or image and a count per class. "
            "Name other columns with --columns image=A,volunteer=B,label=C. "
            "For one label per image, use import_labels.",
        )
    return labels


def _numeric(table: Table, position: int) -> bool:
    cells = [cell for _, (cell,) in islice(table.rows([position], pad=True), 1000) if cell]
    return 2 * sum(bool(COUNT.fullmatch(cell)) for cell in cells) > len(cells)


def _count(cell: str, header: str) -> int:
    match = COUNT.fullmatch(cell or "0")
    if match is None:
        raise InputError(f"the count for {header!r} is {cell!r}. Write a whole number of votes, without separators.")
    return int(match[1])
