"""The two plain tables of votes: one row per vote, and one row per image with a count per class."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress, islice, product

import numpy as np

from annotate.classes import ABSTAIN_WORDS
from annotate.core import tallies
from annotate.importers.ballots import ABSTAIN, SKIPPED, BallotReader
from annotate.importers.names import AnswerMap, Columns
from annotate.importers.times import NO_TIME, all_microseconds
from files.errors import InputError
from files.tables import Table, as_header, fold

TRUTH = {
    **dict.fromkeys(["", "true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
# "1.000" is left out: it is one in some countries and a thousand in others.
COUNT = re.compile(r"\+?([0-9]{1,6})(?:[.,]00?)?")
SCIENTIFIC = re.compile(r"[0-9](?:[.,][0-9]{1,15})?[eE]\+?0?[0-5]")
NO_COUNT = {"", "NA", "N/A", "NAN", "-"}
SUMS = ("votes", "total")
SAMPLE = 1000  # How many cells tell what kind of column they are in.


class _Rows:
    """Some rows of a table, by column."""

    def __init__(self, table: Table, lines: Sequence[int], columns: dict[str, list[str]]) -> None:
        self._table, self._lines, self.columns = table, lines, columns

    def numbers(self, role: str, translate: Callable[[str], int], known: Mapping[str, int] | None = None) -> np.ndarray:
        """Translate a column, each different cell once, unless all are `known`. One that the table lacks is empty."""
        if role not in self.columns:
            return np.full(len(self._lines), translate(""))
        cells, numbers = self.columns[role], {}
        with suppress(KeyError):
            return np.fromiter(map((known or {}).__getitem__, cells), np.int64, len(cells))
        try:
            for cell in dict.fromkeys(cells):
                numbers[cell] = translate(cell)
        except InputError as error:
            raise self._table.error(self._lines[cells.index(cell)], str(error)) from None
        return np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))

    def keep(self, wanted: np.ndarray) -> None:
        if not wanted.all():
            flags = wanted.tolist()
            self._lines = list(compress(self._lines, flags))
            self.columns = {role: list(compress(cells, flags)) for role, cells in self.columns.items()}


def read_votes(columns: Columns, reader: BallotReader) -> Iterator[int]:
    """Fill the reader's ballots, yielding the number of the line reached."""
    table, ballots = columns.table, reader.ballots
    places = {role: columns.require(role) for role in ("image", "volunteer", "label")}
    places |= {role: place for role in ("counted", "created_at") if (place := table.find(role)) is not None}
    # Crowdcut's own export has these columns, and writes `null` only for a class of that name.
    reader.null_is_an_answer = "counted" in places and "created_at" in places
    for lines, cells in table.batches(list(places.values())):
        rows = _Rows(table, lines, dict(zip(places, cells, strict=True)))
        labels = rows.numbers("label", reader.label)
        rows.keep(answered := reader.answered(labels))
        images = rows.numbers("image", reader.image, reader.finder.by_name)
        rows.keep(known := reader.known(images))
        times = np.full(np.sum(known), NO_TIME)
        if written := rows.columns.get("created_at"):
            times = all_microseconds(written)
            ballots.left_out["times_not_read"] += int(np.sum(times == NO_TIME)) - written.count("")
        ballots.extend(
            images=images[known],
            volunteers=rows.numbers("volunteer", ballots.volunteer, ballots.volunteer_numbers),
            labels=labels[answered][known],
            counts=rows.numbers("counted", _truth),
            times_us=times,
        )
        yield lines[-1]


def _truth(cell: str) -> bool:
    if cell.lower() not in TRUTH:
        raise InputError(f"`counted` is {cell!r}. Write true or false.")
    return TRUTH[cell.lower()]


def read_tallies(columns: Columns, reader: BallotReader) -> Iterator[int]:
    """Fill the reader's tallies, yielding each line's number."""
    table, ballots = columns.table, reader.ballots
    image_at = columns.require("image")
    reader.null_is_an_answer = True
    labels = _count_columns(table, image_at, reader)
    for line, (name, *cells) in table.rows([image_at, *labels]):
        try:
            counts = [0] * (len(ballots.classes) + 1)
            for (position, label), cell in zip(labels.items(), cells, strict=True):
                count = _count(cell, table.header[position])
                if label < ABSTAIN:
                    ballots.left_out["dropped"] += count
                else:
                    counts[tallies.column_of(None if label == ABSTAIN else label)] += count
            tally = tallies.encode(counts)
            if (image := reader.image(name)) == SKIPPED:
                ballots.left_out["skipped"] += sum(counts)
            elif ballots.tallies.setdefault(image, tally) != tally:
                raise InputError(f"{name!r} has other counts in an earlier row. Keep one row per image.")
        except InputError as error:
            raise table.error(line, str(error)) from None
        yield line


def _count_columns(table: Table, image_at: int, reader: BallotReader) -> dict[int, int]:
    """Map each column of counts to its label. Text, sums and what our own export derives are not counts."""
    answers = reader.answers
    headers = {position: header for position, header in enumerate(table.header) if position != image_at}
    numeric = {
        position: header
        for position, header in headers.items()
        if answers.knows(header) or (not _is_derived(header) and _numeric(table, position))
    }
    labels = {}
    for position, header in numeric.items():
        if fold(header) in SUMS and not answers.knows(header) and _is_sum(table, position, numeric, answers):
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
    if ignored := [header for position, header in headers.items() if header and position not in labels]:
        reader.remarks["ignored_columns"] = ignored
    return labels


def _is_derived(header: str) -> bool:
    return fold(header) in ("", "id", "state") or fold(header).endswith("_percent")


def _is_sum(table: Table, position: int, numeric: dict[int, str], answers: AnswerMap) -> bool:
    """A sum may or may not take in the abstentions, the dropped columns, and another column named like a sum."""
    others = {other: header for other, header in numeric.items() if other != position}
    optional = [
        {other for other, header in others.items() if as_header(header) in ABSTAIN_WORDS},
        {other for other, header in others.items() if answers.drops(header)},
        {other for other, header in others.items() if fold(header) in SUMS},
    ]
    ways = [set(others).difference(*left_out) for left_out in product(*[(set(), columns) for columns in optional])]
    for _, (total, *cells) in islice(table.rows([position, *others], pad=True), SAMPLE):
        with suppress(InputError):  # The row is refused when it is read.
            counts = {other: _count(cell, "") for other, cell in zip(others, cells, strict=True)}
            if total.upper() not in NO_COUNT:
                ways = [way for way in ways if sum(counts[other] for other in way) == _count(total, "")]
    return bool(ways)


def _numeric(table: Table, position: int) -> bool:
    filled = (cell for _, (cell,) in table.rows([position], pad=True) if cell.upper() not in NO_COUNT)
    cells = list(islice(filled, SAMPLE))
    return 2 * sum(bool(COUNT.fullmatch(cell) or SCIENTIFIC.fullmatch(cell)) for cell in cells) > len(cells)


def _count(cell: str, header: str) -> int:
    if match := COUNT.fullmatch(cell):
        return int(match[1])
    if cell.upper() in NO_COUNT:
        return 0
    if SCIENTIFIC.fullmatch(cell) and (number := float(cell.replace(",", "."))).is_integer():
        return int(number)
    raise InputError(f"the count for {header!r} is {cell!r}. Write a whole number of votes, without separators.")
